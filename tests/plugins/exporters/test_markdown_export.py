import json
import re

import pytest
import yaml
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from palace_plugins.exporters.inert import prose

HEADINGS = {f"h{level}" for level in range(1, 7)}
FORMATTING = {"p", "a", "em", "strong", "code", "pre", "hr", "br", "ul", "ol", "li", "blockquote", *HEADINGS}
TABLES = {"table", "thead", "tbody", "tr", "th", "td"}
HOSTILE = [
    "<script>alert(1)</script>",
    "a <img src=x onerror=alert(1)> \\<b> \\\\<i> <!-- hidden -->",
    "![p](https://example.org/p.png) \\\\![q][r]\n\n[r]: https://example.org/q.png",
    "[a](javascript:alert(1)) [b]( JaVa&#115;cript:x) [c](<data:text/html,x>) <javascript:x>",
    "> [a]\n>\n> [a]:\n> vbscript:x",
    "| a | b |\n| - | - |\n| `x | <script>y</script>` |",
    "[a](`x) <script>y</script> `",
    "- ```\n<script>y</script>\n```",
    "\x1b]0;owned\x07 \x9b31m \u202e\n```\n\x1b[2J\n```",
]


def rendered(text, tables=True):
    """As a viewer that trusts its input shows it."""
    viewer = MarkdownIt("commonmark", {"html": True})
    viewer.validateLink = lambda url: True
    return BeautifulSoup((viewer.enable("table") if tables else viewer).render(text), "html.parser")


def assert_inert(text):
    assert not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f\u202e]", text)
    for page in (rendered(text), rendered(text, tables=False)):
        assert {tag.name for tag in page.find_all()} <= FORMATTING | TABLES
        assert not [
            a for a in page.find_all("a") if re.match(r"(?i)\s*(javascript|vbscript|data):", a["href"])
        ]


def exported(palace, folder):
    palace.export("markdown", folder)
    return {page.name: page.read_text("utf-8") for page in folder.rglob("*.md")}


@pytest.mark.parametrize("text", HOSTILE)
def test_markup_and_escapes_stay_text_wherever_they_stand(palace, tmp_path, text):
    chat = {"uuid": "c", "name": text, "chat_messages": [{"sender": "human", "text": text}]}
    files = {
        "conversations.json": json.dumps([chat]),
        "note.md": f"---\ntags: [{json.dumps(text)}]\nby: {json.dumps(text)}\n---\n# {text}\n\n{text}\n",
        "code.py": f"x = 1\n# ```\n'''{text}'''\n",
        "general/2024-06-01.json": json.dumps(
            [{"type": "message", "ts": "1717243200.1", "username": text, "text": "Hi"}]
        ),
    }
    for name, content in files.items():
        (file := tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content, "utf-8")
    palace.mine(tmp_path / "source", "general")
    palace.add(text, wing=text, room=text)
    palace.facts.add(text, "says", text)

    pages = exported(palace, tmp_path / "vault")

    assert len(pages) >= 6
    for page in pages.values():
        assert_inert(page)
    assert text in [
        yaml.safe_load(p.split("---\n")[1]).get("title") for p in pages.values() if p[:3] == "---"
    ]


def test_html_is_shown_as_it_was_written():
    text = "Use <b>C:\\<dir></b> if a<b."
    assert rendered(prose(text)).get_text().strip() == text


def test_formatting_links_and_code_are_left_as_they_are():
    text = (
        "# A *b*\n\n> 1 < 2 & `<div>`, ``a ` <b>\nc`` [d](https://e.org/f) [g](../h.md#i) <https://e.org>\n\n"
        "- x\n  ```html\n  <script>![a](javascript:b)</script>\n  ```\n\ntext\n\n    <p>\n\n"
        "| a |\n| - |\n| `<T>` |\n\n[1]: https://e.org\n"
    )
    assert prose(text + "\n<br>") == text + "\n&lt;br>"


def test_a_turn_that_opens_with_a_code_block_keeps_it(palace, tmp_path):
    turns = [{"sender": "human", "text": "```html\n<p>x</p>\n```"}, {"sender": "assistant", "text": "A <p>."}]
    (file := tmp_path / "conversations.json").write_text(json.dumps([{"uuid": "c", "chat_messages": turns}]))
    palace.mine(file, "convos")
    [page] = map(rendered, exported(palace, tmp_path / "vault").values())
    assert [code.get_text() for code in page.find_all("pre")] == ["<p>x</p>\n"]


PIECES = [
    *"`\\\n[]()<>!|: ",
    "```",
    "\n\n",
    "    ",
    "> ",
    "- ",
    "\n|-|-|\n",
    "<b>",
    "](",
    "![",
    "]:",
    "javascript:",
    "&#106;",
]


@given(st.lists(st.sampled_from(PIECES + HOSTILE), max_size=14).map("".join))
def test_no_text_becomes_active(text):
    assert_inert(prose(text))
