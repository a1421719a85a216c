import pytest

from palace_core import Chunk, Document, WingConfig
from palace_core.testing import MinerConformance
from palace_plugins.miners.convos.channels import Channels
from palace_plugins.miners.projects.folders import Folders
from repositories import committed

FILES = {
    "billing/terms.md": "We decided to bill on Mondays.\n\nI prefer short invoices.\n",
    "app.py": "x = 1\n",
}


class TestBuiltInModes(MinerConformance):
    @pytest.fixture(params=["projects", "convos", "general", "history"])
    def mode(self, request):
        return request.param

    @pytest.fixture
    def source(self, mode, project, slack):
        return (
            slack([("ana", 0, "Hello."), ("ben", 1, "你好。")])
            if mode == "convos"
            else committed(project(FILES))
        )


def test_a_modes_option_reaches_that_mode_alone(make_palace, project):
    def drawers(mode, **settings):
        palace = make_palace(settings=settings)
        palace.mine(
            project({"a.md": "".join(f"Paragraph {n} has a few words in it.\n\n" for n in range(40))}), mode
        )
        return len(palace.drawers())

    small = {"projects": {"drawer_tokens": 30}}
    assert drawers("projects", **small) > 2 * drawers("projects")
    assert drawers("general", **small) == drawers("general") > drawers("general", general={"pack": True})


@pytest.mark.parametrize(
    ("project", "path", "room"),
    [
        ("shop", "README.md", "general"),
        ("shop", "billing/tax/vat.py", "billing"),
        ("shop", "Release Notes/1.md", "release-notes"),
        ("shop", "文档/安装.md", "文档"),
        ("shop", ".github/workflows/ci.yml", "github"),
        ("shop", "src/shop/auth/login.py", "auth"),
        ("shop", "packages/cart/src/index.ts", "cart"),
        ("shop", "src/main.py", "src"),
        ("shop", "src/shop/models.py", "shop"),
        ("shop", "src/main/java/com/acme/shop/orders/Order.java", "orders"),
        ("shop", "src/test/java/com/acme/shop/OrderTest.java", "test"),
        ("Django-5.1.4", "django/db/models/query.py", "db"),
        ("python-web-shop", "web_shop/cart/views.py", "cart"),
        ("shop", "core/models.py", "core"),
    ],
)
def test_a_files_room_is_its_first_telling_folder(project, path, room):
    chunk = Chunk(text="", document=Document(source=path))
    assert Folders().palace_classify_room(chunk, WingConfig(wing=project)).name == room


def test_a_channel_names_the_room():
    chunk = Chunk(text="", document=Document(source="acme/#Dev Ops/2024-01-02", channel="Dev Ops"))
    assert Channels().palace_classify_room(chunk).name == "dev-ops"
    assert Folders().palace_classify_room(chunk, WingConfig()) is None


def test_a_notes_source_is_not_taken_for_a_path(palace):
    assert palace.add("The office is upstairs.", "shop", source="https://example.com/a/b").room == "general"


def test_a_subfolders_own_subfolders_are_its_rooms_until_the_whole_is_mined(palace, make_palace, project):
    files = {
        "docs/api/a.md": "Orders.",
        "docs/guide/b.md": "Start.",
        "docs/c.md": "Index.",
        "auth/d.md": "Keys.",
    }
    root = committed(project(files))

    def rooms(of):
        return {drawer.source: drawer.room for drawer in of.drawers()}

    palace.mine(root / "docs")

    assert set(rooms(palace).values()) == {"api", "guide", "docs"}

    palace.mine(root)
    palace.mine(root / "docs")
    (whole := make_palace()).mine(root)
    assert rooms(palace) == rooms(whole) and set(rooms(whole).values()) == {"docs", "auth"}
