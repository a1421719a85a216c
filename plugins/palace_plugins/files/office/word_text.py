"""The paragraphs and tables of one part of a Word document."""

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

from palace_plugins.files.numerals import numeral
from palace_plugins.files.office import drawings, runs
from palace_plugins.files.office.equations import equation
from palace_plugins.files.office.package import Package, number, value_of
from palace_plugins.files.office.word_styles import Numbering, Styles
from palace_plugins.files.outline import READINGS
from palace_plugins.files.symbol_fonts import UNKNOWN, as_drawn, is_symbol_font

BLOCKS = ("p", "tbl", "altChunk", "AlternateContent", "oMathPara")
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_UNSEEN = {"pPr", "rPr", "sdtPr", "del", "moveFrom"}
_SHIFTS = {"superscript": 1, "subscript": -1}
_MOST_COLUMNS = 63
_OFF = ("0", "false", "off")
_CHUNK = "a part of a Word document in another format; open it in Word and save it"

Block = tuple[str, int | None]
"""Its text, and its level if it is a heading."""


class Notes:
    """Footnotes and endnotes are numbered in the order that the text refers to them."""

    def __init__(self) -> None:
        self.numbers: dict[str, dict[str | None, int]] = {"footnote": {}, "endnote": {}}

    def mark(self, kind: str, note_id: str | None) -> str:
        known = self.numbers[kind]
        return f"[{numeral(known.setdefault(note_id, len(known) + 1), '1' if kind == 'footnote' else 'i')}]"


class WordText:
    def __init__(
        self, package: Package, part: str, styles: Styles, numbering: Numbering, notes: Notes
    ) -> None:
        self._package, self._part = package, part
        self._styles, self._numbering, self._notes = styles, numbering, notes

    def text(self, holder: Element) -> str:
        return "\n".join(text.strip("\n") for text, _ in self.blocks(holder) if text.strip())

    def blocks(self, elements: Iterable[Element]) -> Iterator[Block]:
        initial = ""
        for element in elements:
            if element.tag != "p":
                yield from self._other_blocks(element)
                continue
            text = initial + runs.joined(self._pieces(element, self._look_of_style(element)))
            frame, is_deleted = element.find("pPr/framePr"), element.find("pPr/rPr/del") is not None
            # A drop cap has a paragraph of its own, and so has what stood before a deleted paragraph mark.
            if is_deleted or (frame is not None and frame.get("dropCap", "none") != "none"):
                initial = text
                continue
            label, initial = self._numbering.label(element), ""
            yield label + text if text.strip() else "", self._styles.heading_level(element)
        yield initial, None

    def _other_blocks(self, element: Element) -> Iterator[Block]:
        if element.tag == "tbl":
            rows = (row for row in _held(element, "tr") if row.find("trPr/del") is None)
            yield runs.table(map(self._cells, rows)), None
        elif element.tag == "altChunk":
            part = self._package.target(self._part, element.get("id"))
            yield drawings.embedded(self._package, part, _CHUNK), None
        elif element.tag == "oMathPara":
            yield equation(element), None
        elif element.tag not in _UNSEEN and len(element):
            yield from self.blocks(drawings.chosen(element) if element.tag == "AlternateContent" else element)

    def _cells(self, row: Element) -> Iterator[str | None]:
        yield from [""] * min(number(value_of(row, "trPr/gridBefore")), _MOST_COLUMNS)
        for cell in _held(row, "tc"):
            merge = cell.find("tcPr/vMerge")
            yield self.text(cell) or ("" if merge is None or merge.get("val") == "restart" else None)
            yield from [""] * (min(number(value_of(cell, "tcPr/gridSpan")), _MOST_COLUMNS) - 1)

    def _pieces(self, holder: Element, look: runs.Look, font: str = "") -> Iterator[runs.Piece]:
        for child in holder:
            tag = child.tag
            if tag == "t":
                yield as_drawn(child.text or "", font) if font else child.text or "", look
            elif tag == "r":
                yield from self._pieces(child, *self._look(child.find("rPr"), look))
            elif tag == "sym":
                yield _symbol(child), look
            elif tag == "rt":
                self._package.extract.left_out[READINGS] += 1
            elif tag in _UNSEEN:
                continue
            elif (text := self._inset(child)) is not None:
                yield text, runs.PLAIN
            elif len(child):
                yield from self._pieces(
                    drawings.chosen(child) if tag == "AlternateContent" else child, look, font
                )

    def _inset(self, element: Element) -> str | None:
        """What stands in a line and is not made of runs."""
        match element.tag:
            case "oMath" | "oMathPara":
                return equation(element)
            case "footnoteReference" | "endnoteReference":
                return self._notes.mark(element.tag.removesuffix("Reference"), element.get("id"))
            case "txbxContent":
                return _apart(self.text(element))
            case "p" | "tbl":
                return _apart("\n".join(text for text, _ in self.blocks([element])))
            case "relIds" | "chart" | "OLEObject" | "txBody":
                return _apart("\n".join(drawings.texts(element, self._package, self._part)))
            case "docPr":
                return _apart(drawings.alt_text(element))
            case "textpath":
                return _apart(element.get("string", ""))
            case "checkBox":
                is_set = element.find("checked") is not None
                return (
                    "☐"
                    if value_of(element, "checked" if is_set else "default", "1" * is_set) in ("", *_OFF)
                    else "☒"
                )
            case "ddList":
                chosen = number(value_of(element, "result"))
                return "".join(
                    entry.get("val", "") for entry in element.findall("listEntry")[chosen : chosen + 1]
                )
        return _CHARACTERS.get(element.tag)

    def _look_of_style(self, paragraph: Element) -> runs.Look:
        style = value_of(paragraph, "pPr/pStyle")
        strike, vanish = (self._styles.inherited(style, f"rPr/{name}") for name in ("strike", "vanish"))
        return runs.Look(0, _is_on(strike), _is_on(vanish))

    def _look(self, settings: Element | None, around: runs.Look) -> tuple[runs.Look, str]:
        """How a run looks, and its font if that is one of symbols."""
        if settings is None:
            return around, ""
        shift, fonts, strike, double, vanish = (
            self._styles.of_run(settings, name)
            for name in ("vertAlign", "rFonts", "strike", "dstrike", "vanish")
        )
        # Some raise a number by hand, in half points.
        lift = number(value_of(settings, "position"))
        by_hand = 0 if abs(lift) < 4 or not 0 < number(value_of(settings, "sz")) <= 18 else lift // abs(lift)
        look = runs.Look(
            by_hand if shift is None else _SHIFTS.get(shift.get("val", ""), 0),
            _is_on(strike, around.struck) or _is_on(double),
            _is_on(vanish, around.hidden),
        )
        font = "" if fonts is None else fonts.get("ascii") or fonts.get("hAnsi", "")
        return look, font if font and is_symbol_font(font) else ""


def _is_on(setting: Element | None, default: bool = False) -> bool:
    return default if setting is None else setting.get("val") not in _OFF


def _held(holder: Element, tag: str) -> Iterator[Element]:
    """A table's rows or a row's cells, which a content control may wrap."""
    for child in holder:
        yield from [child] if child.tag == tag else _held(child, tag)


def _symbol(element: Element) -> str:
    code, font = int(element.get("char", "0"), 16) & 0xFFFF, element.get("font", "")
    if is_symbol_font(font):
        return as_drawn(chr(code), font)
    return chr(code) if 0x20 <= code < 0xD800 else UNKNOWN


def _apart(text: str) -> str:
    return f"\n{text}\n" if text.strip() else ""
