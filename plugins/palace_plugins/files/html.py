"""Web pages as a reader sees them: without scripts, styles and menus."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from palace_core import Entry, Parsed, Skip
from palace_plugins.files.dates import date_in_path, stated_date
from palace_plugins.files.outline import Extract, Outline

if TYPE_CHECKING:
    from bs4 import BeautifulSoup, Tag

_UNSEEN = {"script", "style", "template", "title", "rp"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *_HEADINGS, "address", "article", "aside", "blockquote", "body", "caption", "center", "details", "div",
    "dl", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "main", "nav", "ol", "p",
    "pre", "section", "summary", "table", "textarea", "ul",
}  # fmt: skip
_SEPARATORS = {
    **dict.fromkeys(("br", "li", "tr", "dt", "dd", "option", "legend"), "\n"),
    **dict.fromkeys(("button", "label", "text", "rt"), " "),
    **dict.fromkeys(("td", "th"), " | "),
}
_MENU_ROLES = {"navigation", "menu", "menubar"}
_MENU_NAME = re.compile(
    r"(?<![a-z])(?:(?:top|main|side)?(?:nav|menu)(?:bar|igation)?|breadcrumbs?|sidebar)\b"
)
_SPACE = re.compile(r"[ \t\n\f]+")
_DATE_NAMES = {"article:published_time", "date", "dc.date", "dcterms.created"}


class HtmlParser:
    kind = "files"

    def sniff(self, entry: Entry) -> float:
        if entry.is_dir or entry.suffix not in (".html", ".htm", ".xhtml", ""):
            return 0.0
        is_page = entry.suffix or entry.head[:200].lstrip().lower().startswith(("<!doctype html", "<html"))
        return 0.5 if is_page else 0.0

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        from palace_plugins.files.soup import parse_html

        soup = parse_html(entry.read_text())
        page = _Page(" ".join(soup.title.get_text().split()) if soup.title else "")
        page.read(soup)
        if not page.extract:
            yield Skip(path=entry.path, reason="a web page with no text outside scripts and menus")
            return
        stated = (
            stated_date(str(meta.get("content")))
            for meta in soup.find_all("meta")
            if str(meta.get("property") or meta.get("name")).lower() in _DATE_NAMES
        )
        date = next(filter(None, stated), None) or date_in_path(entry.path)
        yield page.extract.document(page.title or page.outline.title, date=date)


def _menus(soup: "BeautifulSoup") -> set[int]:
    """The ids of the tags to leave out. A name alone proves nothing: a café has a menu too."""
    from bs4 import Tag

    menus: set[int] = set()
    plain: dict[int, int] = defaultdict(int)
    linked: dict[int, int] = defaultdict(int)
    holds_content: set[int] = set()
    for node in reversed(list(soup.descendants)):
        own, parent = id(node), id(node.parent)
        if not isinstance(node, Tag):
            plain[parent] += len(str(node).strip())
            continue
        if node.name in _UNSEEN:
            continue
        if node.name == "a" and node.has_attr("href"):
            plain[own], linked[own] = 0, plain[own] + linked[own]
        if own in holds_content or node.name in ("main", "article", "h1"):
            holds_content.add(parent)
        elif node.name == "nav" or node.get("role") in _MENU_ROLES:
            if plain[own] < max(200, linked[own]):  # or else it was never closed
                menus.add(own)
        elif linked[own] > 3 * plain[own] and plain[own] < 80 and _is_named_as_menu(node):
            menus.add(own)
        plain[parent] += plain[own]
        linked[parent] += linked[own]
    return menus


def _is_named_as_menu(tag: "Tag") -> bool:
    names = " ".join([*tag.get_attribute_list("class"), str(tag.get("id", ""))]).lower()
    return tag.name in ("header", "footer", "menu") or (tag.name != "body" and bool(_MENU_NAME.search(names)))


class _Page:
    def __init__(self, title: str) -> None:
        self.title = title
        self.extract = Extract()
        self.outline = Outline()
        self._pieces: list[str] = []
        self._line: int | None = 1
        self._level = 0
        self._preformatted = 0

    def read(self, soup: "BeautifulSoup") -> None:
        from bs4.element import CData, PageElement, PreformattedString, Tag

        menus = _menus(soup)
        pending: list[tuple[PageElement, bool]] = [(soup, True)]
        while pending:
            node, opening = pending.pop()
            if not isinstance(node, Tag):
                if isinstance(node, CData) or not isinstance(node, PreformattedString):
                    self._pieces.append(str(node) if self._preformatted else _SPACE.sub(" ", str(node)))
            elif not opening:
                self._close(node)
            elif node.name not in _UNSEEN and id(node) not in menus and not _is_permalink(node):
                self._open(node)
                pending += [(node, False), *((child, True) for child in reversed(node.contents))]
        self._flush()
        if not self.extract:
            self.extract.add(self.title)

    def _open(self, tag: "Tag") -> None:
        if tag.name in _BLOCKS:
            self._flush()
            self._line = tag.sourceline
            self._level = _HEADINGS.get(tag.name, self._level)
            self._preformatted += tag.name in ("pre", "textarea")
        elif tag.name == "img" and tag.get("alt"):
            self._pieces.append(f" {tag['alt']} ")
        else:
            self._pieces.append(_SEPARATORS.get(tag.name, ""))

    def _close(self, tag: "Tag") -> None:
        if tag.name in _BLOCKS:
            self._flush()
            self._level = 0
            self._preformatted -= tag.name in ("pre", "textarea")
        elif _SEPARATORS.get(tag.name) == " ":
            self._pieces.append(" ")

    def _flush(self) -> None:
        text = "".join(self._pieces)
        self._pieces = []
        if not self._preformatted:
            lines = (_SPACE.sub(" ", line).strip().removeprefix("| ") for line in text.split("\n"))
            text = "\n".join(line for line in lines if line not in ("", "|"))
        if not text.strip():
            return
        if not self.extract and self.title not in text:
            self.extract.add(self.title, "", line=self._line)
        if self._level:
            self.extract.add(text, self.outline.enter(self._level, text), line=self._line)
            self._level = 0
        else:
            self.extract.add(text, None if self.extract else "", line=self._line)


def _is_permalink(tag: "Tag") -> bool:
    return tag.name == "a" and len(tag.contents) == 1 and tag.string in ("¶", "#")
