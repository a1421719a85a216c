"""What the codes of a PDF's font stand for, and how wide they are."""

import re
import unicodedata

from pypdf._codecs import adobe_glyphs
from pypdf.generic import DictionaryObject
from pypdf.generic._font import Font

from palace_plugins.files.symbol_fonts import UNKNOWN, as_drawn

NEGATION = "\u0338"
_DROPS = (
    (0x0F, 0.81),
    (0x11, 1.11),
    (0x1F, 1.41),
    (0x2F, 1.71),
    (0x57, 0.78),
    (0x67, 0.95),
    (0x10FFFF, 1.11),
)
_FOLDED = re.compile("[\ufb00-\ufb06\ufb1d-\ufdff\ufe70-\ufefc]")  # ligatures, and Arabic's joined shapes
_NO_CHARACTER = re.compile("[\0-\x08\x0e-\x1f\x7f-\x9f\ud800-\uf8ff\ufffd-\uffff]")
_NUMBERED = re.compile(r"/[aC](\d{1,3})")
_NAMED_PART = re.compile(r"(?:uni|u)([0-9A-F]{4,5})|([A-Za-z])")
# TeX's bitmap fonts name their glyphs by number, and keep these below the space.
_TEX_CODES = dict(enumerate(["ff", "fi", "fl", "ffi", "ffl"], 11)) | dict(
    enumerate(["ff", "fi", "fl", "ffi", "ffl"], 27)
)
_TEX_SIZES = re.compile(r"/(\w+?)(?:[bB]igg?|display|text|wide(?:r|st)?)")
_TEX_NAMES = {
    "parenleft": "(", "parenright": ")", "bracketleft": "[", "bracketright": "]", "braceleft": "{",
    "braceright": "}", "summation": "∑", "product": "∏", "integral": "∫", "radical": "√", "union": "⋃",
    "intersection": "⋂",
}  # fmt: skip


class Typeface:
    def __init__(self, resource: DictionaryObject) -> None:
        self._font = font = Font.from_font_resource(resource)
        encoding = str(resource.get("/Encoding", "")) if font.sub_type == "Type0" else ""
        self.is_vertical = encoding.endswith("-V") or encoding == "/V"
        self.is_simple = isinstance(font.encoding, dict)
        self._has_own_codes = _has_own_codes(resource, font, encoding)
        # The widths of a font whose codes are characters are listed by glyph, which pypdf cannot tell.
        self._has_widths = self.is_simple or encoding.startswith("/Identity") or not encoding.startswith("/")
        self._widths = font.character_widths if font.interpretable else _type3_widths(resource)
        self.em = _type3_em(resource, self._widths)
        """The height of its letters at size 1."""
        self.hangs = "CMEX" in font.name or "MathExtension" in font.name
        """It has TeX's large signs, which hang from the point where they are drawn."""
        self._known: dict[str, tuple[str, float]] = {}

    def codes(self, data: bytes) -> str:
        return self._font.decode(data)

    def glyph(self, code: str) -> tuple[str, float]:
        """Its text, and its width at size 1."""
        if code not in self._known:
            text = _FOLDED.sub(lambda found: unicodedata.normalize("NFKC", found[0]), self._text(code))
            if "\uf000" <= text <= "\uf0ff":
                text = as_drawn(text, self._font.name)
            text = " " if text.isspace() else _NO_CHARACTER.sub(UNKNOWN, text)
            width = self._width(code)
            self._known[code] = NEGATION if text == "⁄" and not width else text, width
        return self._known[code]

    def drop(self, code: str) -> float:
        """From where a hanging sign is drawn down to the baseline of its formula, in ems."""
        is_tall_integral = code in "IZ"
        return 1.36 if is_tall_integral else next(drop for last, drop in _DROPS if ord(code) <= last)

    def _text(self, code: str) -> str:
        font = self._font
        if code == "\0" and re.search("CMB?SY|MathSymbols", font.name):
            return "−"  # fontTools leaves code 0 out of a font's own encoding
        if code in font.character_map:
            return str(font.character_map[code])
        if "dings" in font.name and self.is_simple:
            return as_drawn(code, font.name)
        if self._has_own_codes:
            return " " if self.is_simple and code == " " else UNKNOWN
        text = font.encoding.get(ord(code), code) if isinstance(font.encoding, dict) else code
        return _by_name(text, ord(code)) if len(text) > 1 and text.startswith("/") else text

    def _width(self, code: str) -> float:
        if self._has_widths:
            return float(self._widths.get(code, self._widths.get("default", 500))) / 1000
        return 1.0 if unicodedata.east_asian_width(code) in "WFA" else 0.5


def _has_own_codes(resource: DictionaryObject, font: Font, encoding: str) -> bool:
    """Whether a code is only a glyph's place in the font. Read as a character, that is noise."""
    if font.sub_type == "Type0":
        if not encoding.startswith("/Identity") and encoding.startswith("/"):
            return font.encoding == "utf-16-be" and not encoding.startswith("/Uni")
        return not _maps_to_itself(resource)
    is_subset = font.sub_type == "TrueType" and "/Encoding" not in resource and "+" in font.name
    return is_subset and "/FirstChar" in resource and int(str(resource["/FirstChar"])) < 32


def _maps_to_itself(resource: DictionaryObject) -> bool:
    mapping = resource.get("/ToUnicode")
    return mapping is not None and str(mapping.get_object()).startswith("/Identity")


def _by_name(name: str, code: int) -> str:
    """For a glyph name outside Adobe's list: `f_i`, `a.sc`, `a65`, `summationdisplay`."""
    if (numbered := _NUMBERED.fullmatch(name)) and int(numbered[1]) == code:
        return chr(code) if 32 <= code < 127 or code >= 192 else _TEX_CODES.get(code, UNKNOWN)
    if (sized := _TEX_SIZES.fullmatch(name)) and sized[1] in _TEX_NAMES:
        return _TEX_NAMES[sized[1]]
    parts = []
    for part in name[1:].partition(".")[0].split("_"):
        found = _NAMED_PART.fullmatch(part)
        parts.append(
            adobe_glyphs.get(f"/{part}") or (chr(int(found[1], 16)) if found and found[1] else UNKNOWN)
        )
    return "".join(parts)


def _type3_scale(resource: DictionaryObject) -> float:
    return abs(float(resource.get("/FontMatrix", [0.001])[0]))


def _type3_widths(resource: DictionaryObject) -> dict[str, float]:
    listed, scale = resource.get("/Widths"), 1000 * _type3_scale(resource)
    widths = enumerate(listed.get_object() if listed else [], int(resource.get("/FirstChar", 0)))
    return {chr(code): float(width.get_object()) * scale for code, width in widths}


def _type3_em(resource: DictionaryObject, widths: dict[str, float]) -> float:
    """A bitmap font may be drawn at size 1 in units of its own, so its size is told by its widths."""
    usual = sorted(width for width in widths.values() if width > 0)
    if resource.get("/Subtype") != "/Type3" or not usual:
        return 1.0
    middle = usual[len(usual) // 2] / 1000
    return 1.0 if 0.2 <= middle <= 1.3 else 2 * middle
