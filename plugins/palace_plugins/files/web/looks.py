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
_FONT = re.compile(r"font-family\s*:([^;,]{1,40})", re.I)
_CLASS_ALONE = re.compile(r"(?:span)?\.([\w-]+)")


class Looks:
    def __init__(self, *sheets: str) -> None:
        self._by_class = {name: look for sheet in sheets for name, look in _by_class(sheet).items()}

    def of(self, tag: Tag) -> Look | None:
        if tag.name in _BY_TAG or tag.name not in ("span", "font", "a", "i", "small"):
            return _BY_TAG.get(tag.name)
        style, classes = str(tag.get("style", "")), tag.get_attribute_list("class")
        named = _FONT.search(style)
        if is_symbol_font(font := str(tag.get("face") or (named[1] if named else ""))):
            return partial(as_drawn, font=font)
        if tag.get("role") == "doc-noteref" or tag.get("epub:type") == "noteref":
            return notation.raised
        if "msupsub" in classes:  # KaTeX without MathML; it gives a subscript a second row
            return notation.lowered if tag.find(class_="vlist-t2") else notation.raised
        return _by_style(style) or next(filter(None, map(self._by_class.get, classes)), None)


def _by_style(style: str) -> Look | None:
    return next((look for rule, look in _BY_STYLE.items() if rule.search(style)), None) if style else None


@lru_cache(maxsize=4)
def _by_class(sheet: str) -> dict[str, Look]:
    """Google Docs and e-book tools style by a class alone."""
    found: dict[str, Look] = {}
    for rule in sheet.split("}"):
        selectors, _, style = rule.rpartition("{")
        if look := _by_style(style):
            named = (
                _CLASS_ALONE.fullmatch(each.strip()) for each in selectors.rpartition("*/")[2].split(",")
            )
            found |= {name[1]: look for name in named if name}
    return found
