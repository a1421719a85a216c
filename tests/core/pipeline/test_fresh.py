"""A search can first take in what has changed, and says so if it could not."""

import json
import shutil
import threading
import time

import pytest

from contents import all_text, drawers, files_holding
from palace_core import Palace, hookimpl
from repositories import git
from talk import claude_code_log

FILES = {"tides.md": "High water is at noon.", "fees.md": "Ten a night."}


@pytest.fixture
def shop(palace, project):
    root = project(FILES)
    time.sleep(0.06)  # so that its files have stamps
    palace.mine(root)
    return root


def test_an_edit_a_new_file_and_a_deletion_are_seen_at_once(cli, shop):
    (shop / "tides.md").write_text("High water is at dusk.")
    (shop / "buoys.md").write_text("Buoys are red at dusk.")
    (shop / "fees.md").unlink()
    assert "dusk" not in cli("search", "dusk", "--json")[1]

    code, out, err = cli("search", "dusk night", "--fresh", "--json")

    assert (code, {hit["source"] for hit in json.loads(out)}) == (0, {"tides.md", "buoys.md"})
    assert "out of date" not in err
    (shop / "tides.md").write_text("High water is at dawn.")
    assert "dawn" in cli("recall", "high water", "--fresh")[1]


def test_one_process_sees_each_of_many_edits_in_a_row(palace, shop):
    for number in range(8):
        (shop / "fees.md").write_text(f"{number} a night.")
        assert palace.refresh() == []
        assert f"{number} a night." in all_text(palace)


def test_only_the_searched_wing_is_looked_at(palace, shop, project):
    palace.mine(blog := project(FILES | {"post.md": "Hello."}, "blog"))
    for root in (shop, blog):
        (root / "fees.md").write_text("Twelve a night.")

    palace.refresh("blog")

    assert {each.wing for each in drawers(palace) if "Twelve" in each.text} == {"blog"}


def test_a_new_commit_is_seen(palace, shop):
    for command in (["init", "-q"], ["add", "."], ["commit", "-q", "-m", "Open the harbour"]):
        git(shop, *command)
    palace.mine(shop, "history")
    time.sleep(0.06)
    palace.refresh()

    git(shop, "commit", "-q", "--allow-empty", "-m", "Dredge the channel")

    assert palace.refresh("shop") == []
    assert "Dredge the channel" in all_text(palace)


def test_out_of_time_it_says_so_and_goes_on(make_palace, project):
    go = threading.Event()

    class Slow:
        @hookimpl
        def palace_enrich(self, document):
            assert "dusk" not in document.text or go.wait(60)

    palace, root = make_palace([Slow()], fresh_seconds=0.05), project(FILES)
    palace.mine(root)
    (root / "tides.md").write_text("High water is at dusk.")

    (late,) = palace.refresh()
    assert (late.path, "takes more than 0.05 s" in late.reason) == (str(root), True)
    assert "noon" in palace.search("high water")[0].text

    go.set()
    assert palace.refresh(seconds=60) == []
    assert "dusk" in all_text(palace)


def test_what_cannot_be_read_is_named_and_the_search_goes_on(cli, shop):
    (shop / "bad.pdf").write_bytes(b"%PDF-1.4 and no more")
    code, out, err = cli("search", "noon", "--fresh")
    assert (code, "noon" in out, "bad.pdf may be out of date" in err) == (0, True, True)

    shutil.rmtree(shop)
    code, out, err = cli("search", "noon", "--fresh")
    assert (code, "noon" in out, f"{shop} may be out of date: no such file" in err) == (0, True, True)


def test_with_no_time_it_only_looks(palace, shop):
    assert palace.refresh(seconds=0) == []
    (shop / "fees.md").write_text("Twelve a night.")

    assert [each.reason for each in palace.refresh(seconds=0)] == ["it has changed since it was mined"]
    assert "Twelve" not in all_text(palace)


def test_a_search_never_files_anew_without_the_plugin_that_filed(make_palace, project):
    class Loft:
        @hookimpl
        def palace_classify_room(self):
            return "loft"

    palace, root = make_palace([Loft()]), project(FILES)
    palace.mine(root)
    (root / "fees.md").write_text("Twelve a night.")

    with Palace(palace.path) as without:
        (stale,) = without.refresh()

    assert 'the plugin "Loft"' in stale.reason
    assert {drawer.room for drawer in drawers(palace)} == {"loft"}


def test_a_long_lived_palace_follows_the_config_and_plugins_that_others_mine_with(make_palace, project):
    key = "ghp_" + "aB3dE5fG7hJ9kL1mN3pQ5rS7tU9vW1xY3zA5"
    server, root = make_palace(mask_secrets=False), project(FILES | {"keys.md": f"Deploy with {key}."})
    plugin = server.path / "plugins/loft.py"
    plugin.parent.mkdir()
    code = "from palace_core import hookimpl\n@hookimpl\ndef palace_classify_room(): return '{}'"
    plugin.write_text(code.format("loft"))
    server.mine(root)

    for change in (
        lambda p: p.configure("mask_secrets", True),
        lambda p: plugin.write_text(code.format("cellar")),
    ):
        with Palace(server.path) as other:
            change(other)
            other.sync()
            rooms = {drawer.room for drawer in drawers(other)}
        (root / "fees.md").write_text(f"{rooms} a night.")

        assert server.refresh() == []
        assert key not in all_text(server)
        assert {drawer.room for drawer in drawers(server)} == rooms


def test_after_an_upgrade_a_running_process_files_nothing(palace, shop, monkeypatch):
    monkeypatch.setattr("palace_core.host.plugins._IMPORTED_AT", 0)
    assert palace.refresh() == []
    (shop / "fees.md").write_text("Twelve a night.")

    assert "upgraded" in palace.refresh()[0].reason
    assert "Twelve" not in all_text(palace)


def test_a_restore_is_followed_by_the_edits_made_since(palace, shop, tmp_path):
    palace.forget("tides.md")
    palace.backup(tmp_path / "backup")
    (shop / "fees.md").write_text("Twelve a night.")
    time.sleep(0.06)
    palace.refresh()
    with Palace(palace.path) as other:
        other.restore(tmp_path / "backup", force=True)

    palace.refresh()

    assert "Twelve" in all_text(palace)


def test_a_wing_s_first_transcript_is_seen(palace, project):
    palace.mine(project(FILES, "harbour"))
    elsewhere = claude_code_log("a", ["Write a post."]).replace("dev/harbour", "dev/blog")
    palace.mine(logs := project({"a.jsonl": elsewhere}, "logs"), "convos")
    (logs / "b.jsonl").write_text(claude_code_log("b", ["Plan the dredging."]))

    palace.refresh("harbour")

    assert palace.search("dredging", wing="harbour")


def test_what_a_search_finds_excluded_is_erased_from_the_disk(palace, shop):
    (shop / "palace.json").write_text('{"exclude": ["tides.md"]}')

    palace.refresh()

    assert files_holding(palace, "noon") == []
