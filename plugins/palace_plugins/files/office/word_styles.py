"""What a Word paragraph or run inherits from its style, and the numbers that Word works out for lists."""

import re
from collections import defaultdict
from xml.etree.ElementTree import Element

from palace_plugins.files.numerals import numeral
from palace_plugins.files.office.package import number, value_of

_HEADING = re.compile(r"heading ?([1-9])|title", re.I)
_COUNTING = {
    "lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "decimalZero": "01",
    "ordinal": "1st", "chineseCounting": "一", "chineseCountingThousand": "一", "japaneseCounting": "一",
    "taiwaneseCounting": "一", "taiwaneseCountingThousand": "一", "ideographDigital": "一",
    "chineseLegalSimplified": "壹", "ideographLegalTraditional": "壹", "ideographTraditional": "甲",
    "ideographZodiac": "子", "decimalEnclosedCircle": "①", "decimalEnclosedCircleChinese": "①",
    "aiueoFullWidth": "ア", "aiueo": "ア", "irohaFullWidth": "イ", "iroha": "イ", "ganada": "가",
    "russianLower": "а", "russianUpper": "А",
}  # fmt: skip
_PLACEHOLDER = re.compile(r"%([1-9])")
_MAX_ANCESTORS = 20


class Styles:
    def __init__(self, root: Element) -> None:
        self._styles = {style.get("styleId", ""): style for style in root.iter("style")}
        self._found: dict[tuple[str, str], Element | None] = {}

    def lineage(self, style_id: str) -> list[Element]:
        found: list[Element] = []
        while style_id in self._styles and len(found) < _MAX_ANCESTORS:
            found.append(self._styles[style_id])
            style_id = value_of(found[-1], "basedOn")
        return found

    def inherited(self, style_id: str, path: str) -> Element | None:
        if (style_id, path) not in self._found:
            each = (style.find(path) for style in self.lineage(style_id))
            self._found[style_id, path] = next((found for found in each if found is not None), None)
        return self._found[style_id, path]

    def of_paragraph(self, paragraph: Element, name: str) -> str:
        own = paragraph.find(f"pPr/{name}")
        found = self.inherited(value_of(paragraph, "pPr/pStyle"), f"pPr/{name}") if own is None else own
        return "" if found is None else found.get("val", "")

    def of_run(self, settings: Element | None, name: str) -> Element | None:
        own = None if settings is None else settings.find(name)
        return self.inherited(value_of(settings, "rStyle"), f"rPr/{name}") if own is None else own

    def heading_level(self, paragraph: Element) -> int | None:
        """0 for the title. Word translates a style's id, but its name is always English."""
        if outline := self.of_paragraph(paragraph, "outlineLvl"):
            return number(outline) + 1 if outline != "9" else None
        style_id = value_of(paragraph, "pPr/pStyle")
        names = (style_id, *(value_of(style, "name") for style in self.lineage(style_id)))
        return next((int(found[1] or 0) for found in map(_HEADING.fullmatch, names) if found), None)


class Numbering:
    """Counts the paragraphs of lists, so it must see them in order."""

    def __init__(self, root: Element, styles: Styles) -> None:
        self._styles = styles
        self._lists = {each.get("numId"): each for each in root.findall("num")}
        self._kinds = {each.get("abstractNumId", ""): each for each in root.findall("abstractNum")}
        self._by_style = {value_of(kind, "styleLink"): key for key, kind in self._kinds.items()}
        # Lists of one kind go on from each other, unless one says where it starts.
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)
        self._restarted: set[tuple[str, int]] = set()

    def label(self, paragraph: Element) -> str:
        list_id = self._styles.of_paragraph(paragraph, "numPr/numId")
        if list_id not in self._lists:
            return ""
        kind, levels, starts = self._definition(self._lists[list_id])
        depth = number(self._styles.of_paragraph(paragraph, "numPr/ilvl"), _depth_by_style(paragraph, levels))
        if depth not in levels:
            return ""
        counts = self._counts[kind]
        if depth in starts and (list_id, depth) not in self._restarted:
            self._restarted.add((list_id, depth))
            counts.pop(depth, None)
        for above in (above for above in levels if above <= depth):
            start = starts.get(above, number(value_of(levels[above], "start")))
            counts[above] = counts[above] + (above == depth) if above in counts else start
        for below in [below for below in counts if below > depth]:
            if depth < number(value_of(levels.get(below), "lvlRestart"), below):
                del counts[below]
        return _written(levels, depth, counts)

    def _definition(self, own: Element) -> tuple[str, dict[int, Element], dict[int, int]]:
        key = value_of(own, "abstractNumId")
        if style := value_of(self._kinds.get(key), "numStyleLink"):
            key = self._by_style.get(style, key)
        defined = (*self._kinds.get(key, Element("")).findall("lvl"), *own.findall("lvlOverride/lvl"))
        starts = {
            number(override.get("ilvl")): number(start)
            for override in own.findall("lvlOverride")
            if (start := value_of(override, "startOverride"))
        }
        return key, {number(level.get("ilvl")): level for level in defined}, starts


def _depth_by_style(paragraph: Element, levels: dict[int, Element]) -> int:
    style = value_of(paragraph, "pPr/pStyle")
    return next((depth for depth, level in levels.items() if style and value_of(level, "pStyle") == style), 0)


def _written(levels: dict[int, Element], depth: int, counts: dict[int, int]) -> str:
    level = levels[depth]
    if value_of(level, ".//numFmt") == "bullet":
        return "• " if value_of(level, "lvlText").strip() else ""

    def count(found: re.Match[str]) -> str:
        at = int(found[1]) - 1
        style = value_of(levels.get(at), ".//numFmt")
        first = "1" if level.find("isLgl") is not None else _COUNTING.get(style, "1")
        return numeral(counts[at], first) if at in counts and style != "none" else ""

    label = _PLACEHOLDER.sub(count, value_of(level, "lvlText")[:200])
    is_tight = value_of(level, "suff") == "nothing" and not label[-1:].isdigit()
    return label + " " * bool(label and not is_tight)
