import pytest

from palace_core import PalaceError

CONFIG = """
wing: 灯笼
rooms:
- name: documentation
  keywords: [docs]
- {name: billing, description: Money, keywords: [invoice, 发票, no], colour: red}
- name: 404
  keywords:
- name: user_guide
- name: general
  keywords: []
exclude_patterns: ["*.log", "drafts/"]
"""
FILES = {
    "Docs/billing/a.md": ("An invoice.", "documentation"),
    "src/billing/b.md": ("Plain words.", "billing"),
    "User-Guide/c.md": ("Plain words again.", "user_guide"),
    "page_404.md": ("An invoice is missing.", "404"),
    "d.md": ("周一寄出发票。", "billing"),
    "e.md": ("Say no.", "billing"),
    "f.md": ("In general, plain words.", "general"),
    "run.log": ("Left out.", None),
    "drafts/g.md": ("Left out too.", None),
}


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("mempalace.yaml", "utf-8"), ("MemPalace.yml", "utf-16"), ("mempal.yaml", "utf-8-sig")],
)
def test_mining_honours_the_projects_rooms(palace, tmp_path, name, encoding):
    (tmp_path / name).write_text(CONFIG, encoding, newline="\r\n")
    for path, (text, _) in FILES.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text, "utf-8")
    palace.mine(tmp_path)
    rooms = {drawer.source: drawer.room for drawer in palace.drawers(wing="灯笼")}
    assert {path: rooms.get(path) for path in FILES} == {path: room for path, (_, room) in FILES.items()}


BOMB = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40))


@pytest.mark.parametrize(
    "text",
    [
        "rooms: [",
        "- a list",
        "rooms: [{keywords: [a]}]",
        "wing: !!python/name:os.name",
        "[" * 5000,
        BOMB,
        "#" * 2**21,
    ],
    ids=range(7),
)
def test_a_broken_config_is_named_and_palace_json_overrules_it(palace, tmp_path, text):
    (tmp_path / "mempalace.yaml").write_text(text)
    (tmp_path / "a.md").write_text("Plain words.")
    with pytest.raises(PalaceError, match=r"^mempalace\.yaml cannot be read \([^\n]+\)\. Mend it"):
        palace.mine(tmp_path)
    (tmp_path / "palace.json").write_text('{"wing": "ours", "include": ["*.md"]}')
    palace.mine(tmp_path)
    assert list(palace.status().wings) == ["ours"]
