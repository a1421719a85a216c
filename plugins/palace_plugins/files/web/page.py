"""Walks a page's tags, and adds its blocks of text to an extract."""

import re
from collections import defaultdict

from bs4 import BeautifulSoup, Tag
from bs4.element import CData, PageElement, PreformattedString

from palace_plugins.files.grid import Grid
from palace_plugins.files.notation import hidden, struck
from palace_plugins.files.numerals import numeral
from palace_plugins.files.outline import READINGS, Extract, Outline
from palace_plugins.files.web.formulas import formulas
from palace_plugins.files.web.layout import UNSEEN, Layout
from palace_plugins.files.web.looks import Look, Looks

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *_HEADINGS, "address", "article", "aside", "blockquote", "body", "caption", "center", "details", "div",
    "dl", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "main", "nav", "ol", "p",
    "pre", "section", "summary", "table", "textarea", "ul",
}  # fmt: skip
_SEPARATORS = {
    **dict.fromkeys(("br", "li", "tr", "dt", "dd", "option", "legend"), "\n"),
    **dict.fromkeys(("button", "label", "select", "text"), " "),
    **dict.fromkeys(("td", "th"), " | "),
}
_SPACE = re.compile(r"[ \t\n\f]+")
_ROW_START = re.compile(r"\s+\| ")
_DROP_CAP = re.compile(r"drop.?cap|first.?letter", re.I)
_SWITCH = re.compile(r"toggle|menu|nav|drawer|sidebar|dropdown", re.I)
_UNSHOWN_INPUTS = ("hidden", "password", "file", "image", "color", "range", "submit", "reset", "button")
_MOST_LOOKS = 8
_ALL_ROWS = 65534


class Page:
    def __init__(self, soup: BeautifulSoup, extract: Extract, outline: Outline, styles: str = "") -> None:
        self._soup, self._extract, self._outline = soup, extract, outline
        self._layout, self._formulas = Layout(soup), formulas(soup)
        self._looks = Looks(styles, "".join(str(sheet.string or "") for sheet in soup.find_all("style")))
        self._pieces: list[str] = []
        self._open_looks: list[tuple[Tag, Look, int]] = []
        self._counts: dict[int, int] = {}
        self._grids: dict[int, Grid] = defaultdict(lambda: Grid(extract))
        self._marks: dict[int, str] = {}
        self._cell_starts: dict[int, int] = {}
        self._label = self._title = self._chapter = ""
        self._line: int | None = None
        self._level = self._preformatted = self._rows = 0
        self._has_lines = self._has_begun = self._is_initial = False

    def read_file(self, title: str) -> None:
        self._title, self._has_lines, self._line = title, True, 1
        self._read()
        if not self._has_begun:
            self._extract.add(title)

    def read_chapter(self, name: str) -> None:
        """`name` heads it, unless it begins with a heading of its own."""
        self._chapter = name
        self._read()

    def _read(self) -> None:
        pending: list[tuple[PageElement, bool]] = [(self._soup, True)]
        while pending:
            node, opening = pending.pop()
            if not isinstance(node, Tag):
                if isinstance(node, CData) or not isinstance(node, PreformattedString):
                    self._write(str(node) if self._preformatted else _SPACE.sub(" ", str(node)))
            elif not opening:
                self._close(node)
            elif (text := self._in_place_of(node)) is not None:
                self._write(
                    hidden(text) if node.name in ("img", "input") and self._looks.hides(node) else text
                )
            else:
                self._open(node)
                pending += [(node, False), *((child, True) for child in reversed(node.contents))]
        self._flush()

    def _in_place_of(self, tag: Tag) -> str | None:
        """For a tag whose contents are not walked."""
        if id(tag) in self._formulas:
            text = self._formulas[id(tag)]
            return f" {text} " if text and (tag.name == "div" or tag.get("display") == "block") else text
        if tag.name in ("rt", "rtc"):
            self._extract.left_out[READINGS] += 1
            return ""
        if tag.name == "input":
            return _shown_in(tag)
        if tag.name == "img":
            alt = str(tag.get("alt", "")).strip()
            return alt if len(alt) == 1 and alt.isupper() else f" {alt} " * bool(alt)
        is_permalink = tag.name == "a" and len(tag.contents) == 1 and tag.string in ("¶", "#")
        return "" if tag.name in UNSEEN or id(tag) in self._layout.menus or is_permalink else None

    def _write(self, text: str) -> None:
        if text.strip():
            text, self._label, self._is_initial = self._label + text, "", False
        self._pieces.append("" if self._is_initial else text)

    def _open(self, tag: Tag) -> None:
        if tag.name == "tr" and self._grids[id(tag.parent)].next_row() and id(tag) in self._layout.short_rows:
            self._layout.data_rows.add(id(tag))
        if grid := self._grid_of(tag):
            self._pieces += [f" | {text}" for text in grid.covered()]
        if self._is_block(tag):
            self._flush()
            self._line = tag.sourceline if self._has_lines else None
            self._level = _HEADINGS.get(tag.name, self._level)
            self._preformatted += tag.name in ("pre", "textarea")
        else:
            self._separate(tag)
        self._rows += id(tag) in self._layout.data_rows
        if grid:
            self._cell_starts[id(tag)] = len(self._pieces)
        if tag.name == "select":
            self._marks |= _marks(tag)
        elif tag.name == "option":
            self._label += self._marks.get(id(tag), "")
        elif tag.name == "li":
            self._label = self._number(tag)
        if len(self._open_looks) < _MOST_LOOKS and (look := self._looks.of(tag)):
            is_repeated = look in (hidden, struck) and any(look is outer for _, outer, _ in self._open_looks)
            self._open_looks += [] if is_repeated else [(tag, look, len(self._pieces))]

    def _close(self, tag: Tag) -> None:
        self._rows -= id(tag) in self._layout.data_rows
        if self._open_looks and self._open_looks[-1][0] is tag:
            self._apply(*self._open_looks.pop()[1:])
        if tag.name == "option" and self._label:  # it has no text
            self._label = ""
        if grid := self._grid_of(tag):
            text = "".join(self._pieces[self._cell_starts.pop(id(tag)) :])
            grid.place(text, _integer(tag, "rowspan", 1) or _ALL_ROWS, max(_integer(tag, "colspan", 1), 1))
        elif id(tag) in self._layout.data_rows:
            last = "".join(f" | {text}" for text in self._grids[id(tag.parent)].covered())
            self._pieces.append(last.rstrip(" |"))
        if _is_drop_cap(tag):
            self._is_initial = True
        elif self._is_block(tag):
            self._flush()
            self._level = 0
            self._preformatted -= tag.name in ("pre", "textarea")
        elif tag.name in _BLOCKS or _SEPARATORS.get(tag.name) == " ":
            self._write(" ")

    def _grid_of(self, cell: Tag) -> Grid | None:
        row = cell.parent if cell.name in ("td", "th") else None
        return self._grids[id(row.parent)] if row and id(row) in self._layout.data_rows else None

    def _is_block(self, tag: Tag) -> bool:
        is_joined = self._is_initial and tag.name in ("p", "div")
        return tag.name in _BLOCKS and not self._rows and not is_joined

    def _separate(self, tag: Tag) -> None:
        separator = " " if tag.name in _BLOCKS else _SEPARATORS.get(tag.name, "")
        if separator and not (self._is_initial and tag.name in _BLOCKS):
            self._pieces.append(" " if self._rows and separator == "\n" else separator)
            self._is_initial = False

    def _apply(self, look: Look, first: int) -> None:
        text = "".join(self._pieces[first:])
        at = bar.end() if (bar := _ROW_START.match(text)) else 0  # the first bar of a row is dropped later
        self._pieces[first:] = [text[:at] + look(text[at:])]

    def _number(self, item: Tag) -> str:
        if not (items := item.parent) or items.name != "ol":
            return ""
        step = -1 if items.has_attr("reversed") else 1
        if id(items) not in self._counts:
            first = 1 if step > 0 else len(items.find_all("li", recursive=False))
            self._counts[id(items)] = _integer(items, "start", first) - step
        count = self._counts[id(items)] = _integer(item, "value", self._counts[id(items)] + step)
        return f"{numeral(count, str(items.get('type', '1')))}. "

    def _flush(self) -> None:
        for at, (tag, look, first) in reversed(list(enumerate(self._open_looks))):
            self._apply(look, first)
            self._open_looks[at] = tag, look, 0
        text, self._pieces = "".join(self._pieces), []
        if not self._preformatted:
            lines = (_SPACE.sub(" ", line).strip().removeprefix("| ") for line in text.split("\n"))
            text = "\n".join(line for line in lines if line not in ("", "|"))
        if text.strip():
            self._add(text)

    def _add(self, text: str) -> None:
        if not self._has_begun and self._title not in text:
            self._extract.add(self._title, "", line=self._line)
            self._has_begun = True
        if self._level:
            heading = self._outline.enter(self._level, text)
        elif self._has_begun:
            heading = None
        else:
            heading = self._outline.enter(1, self._chapter) if self._chapter else self._outline.path
        self._extract.add(text, heading, line=self._line)
        self._level, self._has_begun = 0, True


def _is_drop_cap(tag: Tag) -> bool:
    is_named = tag.has_attr("class") and _DROP_CAP.search(" ".join(tag.get_attribute_list("class")))
    return bool(is_named) and len((tag.string or "").strip()) == 1 and str(tag.string).strip() not in "AI"


def _shown_in(field: Tag) -> str:
    kind = str(field.get("type", "")).lower()
    if kind in ("checkbox", "radio"):  # one may only be a switch for a style
        is_switch = _SWITCH.search(f"{field.get('id')} {field.get('class')}")
        is_content = not is_switch or any(map(field.has_attr, ("name", "disabled", "checked")))
        return (" ☒ " if field.has_attr("checked") else " ☐ ") if is_content else ""
    return "" if kind in _UNSHOWN_INPUTS else f" {field.get('value', '')} "


def _marks(select: Tag) -> dict[int, str]:
    """For each option. A drop-down list that names no choice shows its first."""
    options = select.find_all("option")
    chosen = {id(option) for option in options if option.has_attr("selected")}
    if not chosen and not select.has_attr("multiple") and _integer(select, "size", 1) < 2:
        chosen = set(map(id, options[:1]))
    return {id(option): "☒ " if id(option) in chosen else "☐ " for option in options}


def _integer(tag: Tag, name: str, default: int) -> int:
    given = str(tag.get(name, "")).strip()
    return int(given) if len(given) < 10 and given.removeprefix("-").isdecimal() else default
