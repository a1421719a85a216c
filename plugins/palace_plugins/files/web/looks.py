"""The looks of inline text that carry meaning, whether a tag or a style gives them."""

import re
from collections.abc import Callable
from functools import lru_cache, partial

from bs4 import Tag

from palace_plugins.files import notation
from palace_plugins.files.symbol_fonts import as_drawn, is_symbol_font

Look = Callable[[str], str]
_BY_TAG: dict[str, Look] = {
    "sup": notation.raised,
    "sub": notation.lowered,
    **dict.fromkeys(("s", "del", "strike"), notation.struck),
}
_BY_STYLE: dict[re.Pattern[str], Look] = {
    re.compile(r"vertical-align\s*:\s*super", re.I): notation.raised,
    re.compile(r"vertical-align\s*:\s*sub", re.I): notation.lowered,
    re.compile(r"text-decoration(?:-line)?\s*:[\w ]{0,30}line-through", re.I): notation.struck,
}
_HIDES = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.I)
_SHOWS = re.compile(r"(?<![\w-])(?:display\s*:\s*+(?!none)|visibility\s*:\s*visible)", re.I)
_CLASS = re.compile(r"\.([\w-]+)")
_FONT = re.compile(r"font-family\s*:([^;,]{1,40})", re.I)
_CLASS_ALONE = re.compile(r"(?:span)?\.([\w-]+)")


class Looks:
    def __init__(self, *sheets: str) -> None:
        self._by_class = {name: look for sheet in sheets for name, look in _by_class(sheet).items()}
        self._hiding = _hiding_classes("\n".join(sheets))

    def hides(self, tag: Tag) -> bool:
        style = str(tag.get("style", ""))
        is_hidden = tag.has_attr("hidden") or not self._hiding.isdisjoint(tag.get_attribute_list("class"))
        if not (_HIDES.search(style) or (is_hidden and not _SHOWS.search(style))):
            return False
        # A page may hide until its script has run, and MathML behind a picture of the same formula.
        return tag.name not in ("html", "body") and not tag.find("math", recursive=False)

    def of(self, tag: Tag) -> Look | None:
        # A row's look goes to each of its cells, so that the bars between them stay outside it.
        row = tag.parent if tag.name in ("td", "th") and tag.parent and tag.parent.name == "tr" else None
        return None if tag.name == "tr" else self._own(tag) or (self._own(row) if row else None)

    def _own(self, tag: Tag) -> Look | None:
        if not tag.attrs:
            return _BY_TAG.get(tag.name)
        if self.hides(tag):
            return notation.hidden
        style, classes = str(tag.get("style", "")), tag.get_attribute_list("class")
        styled = _by_style(style) or next(filter(None, map(self._by_class.get, classes)), None)
        if tag.name not in ("span", "font", "a", "i", "small"):
            return _BY_TAG.get(tag.name, styled if styled is notation.struck else None)
        named = _FONT.search(style)
        if is_symbol_font(font := str(tag.get("face") or (named[1] if named else ""))):
            return partial(as_drawn, font=font)
        if tag.get("role") == "doc-noteref" or tag.get("epub:type") == "noteref":
            return notation.raised
        if "msupsub" in classes:  # KaTeX without MathML; it gives a subscript a second row
            return notation.lowered if tag.find(class_="vlist-t2") else notation.raised
        return styled


def _by_style(style: str) -> Look | None:
    return next((look for rule, look in _BY_STYLE.items() if rule.search(style)), None) if style else None


@lru_cache(maxsize=4)
def _by_class(sheet: str) -> dict[str, Look]:
    """Google Docs and e-book tools style by a class alone."""
    found: dict[str, Look] = {}
    for rule in sheet.split("}"):
        selectors, _, style = rule.rpartition("{")
        if look := _by_style(style):
            found |= dict.fromkeys(_lone_classes(selectors), look)
    return found


@lru_cache(maxsize=4)
def _hiding_classes(sheet: str) -> frozenset[str]:
    """Those that hide on every screen, and that no other rule shows again."""
    hiding, showing, depth = set[str](), set[str](), 0
    for rule in sheet.split("}"):
        selectors, _, style = rule.rpartition("{")
        depth = max(depth + rule.count("{") - 1, 0)
        if _SHOWS.search(style):
            showing.update(_CLASS.findall(selectors))
        elif not depth and _HIDES.search(style):
            hiding.update(_lone_classes(selectors))
    return frozenset(hiding - showing)


def _lone_classes(selectors: str) -> list[str]:
    named = (_CLASS_ALONE.fullmatch(each.strip()) for each in selectors.rpartition("*/")[2].split(","))
    return [name[1] for name in named if name]
