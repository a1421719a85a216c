"""Formulas in a page. KaTeX, MathJax and Wikipedia write each several times, and a reader sees it once."""

import re
from xml.etree.ElementTree import Element

from bs4 import BeautifulSoup, Tag

from palace_plugins.files import mathml, notation

_WRAPPER = re.compile(
    r"katex(?:-mathml|-display)?|MathJax(?:_(?:Display|SVG|CHTML|SVG_Display))?|MJX_Assistive_MathML"
    r"|MJXc-display|mjx-(?:container|assistive-mml|chtml)|mwe-math-(?:element|mathml-\w+)"
)
_MAX_WRAPPERS, _MAX_DEPTH = 5, 100


def formulas(soup: BeautifulSoup) -> dict[int, str]:
    """By the id of a tag, the text that takes the place of all that it holds."""
    found: dict[int, str] = {}
    for tag in soup.find_all(("math", "m:math", "mml:math")):
        text = notation.finished(mathml.linear(_element(tag))).strip() or str(tag.get("alttext", ""))
        found[id(_outermost(tag))] = " ".join(text.split())
        found |= {id(copy): "" for copy in _hidden_copies(tag)}
    for source in soup.find_all("script", type=re.compile("^math/(?:tex|asciimath)")):
        drawn = source.find_previous_siblings(True, limit=2)
        copies = [tag for tag in drawn if _classes(tag).startswith(("MathJax", "mjx-chtml", "MJXc"))]
        found |= dict.fromkeys(map(id, copies), "") | {id(source): " ".join(str(source.string or "").split())}
    return found


def _outermost(tag: Tag) -> Tag:
    for _ in range(_MAX_WRAPPERS):
        holder = tag.parent
        if not holder or not any(map(_WRAPPER.fullmatch, (holder.name, *holder.get_attribute_list("class")))):
            break
        tag = holder
    return tag


def _hidden_copies(tag: Tag) -> list[Tag]:
    """A picture of the formula, which is kept from screen readers, stands right beside it."""
    holders = (tag, tag.parent) if tag.parent and len(tag.parent.contents) == 1 else (tag,)
    beside = (each for holder in holders for each in (holder.previous_sibling, holder.next_sibling))
    return [each for each in beside if isinstance(each, Tag) and each.get("aria-hidden") == "true"]


def _classes(tag: Tag) -> str:
    return " ".join(tag.get_attribute_list("class"))


def _element(tag: Tag, depth: int = 0) -> Element:
    element = Element(tag.name.rpartition(":")[2], {key: str(value) for key, value in tag.attrs.items()})
    children = tag.find_all(True, recursive=False) if depth < _MAX_DEPTH else []
    element.text = (
        "".join(map(str, tag.find_all(string=True, recursive=False))) if children else tag.get_text(" ")
    )
    element.extend(_element(child, depth + 1) for child in children)
    return element
