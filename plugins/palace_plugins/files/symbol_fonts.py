"""The characters that Symbol and Wingdings draw. Files hold only their codes, such as `m` for μ."""

UNKNOWN = "▯"
"""Stands for what is drawn and cannot be named, so that its neighbours do not run together."""

_SYMBOL_LOW = (
    " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼"
)
_SYMBOL_HIGH = (
    "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪▯⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭"
)
_TABLES = {
    "symbol": dict(enumerate(_SYMBOL_LOW, 0x20)) | dict(enumerate(_SYMBOL_HIGH, 0xA0)),
    "wingdings": {
        0x20: " ", 0x22: "✂", 0x28: "☎", 0x2A: "✉", 0x43: "👍", 0x44: "👎", 0x45: "☜", 0x46: "☞", 0x4A: "☺",
        0x4B: "😐", 0x4C: "☹", 0x6C: "●", 0x6D: "❍", 0x6E: "■", 0x6F: "☐", 0x70: "☐", 0x71: "❑", 0x72: "❒",
        0x75: "◆", 0x76: "❖", 0x77: "◆", 0x78: "☒", 0x9F: "•", 0xA1: "○", 0xA4: "◉", 0xA7: "▪", 0xA8: "☐",
        0xAB: "★", 0xB2: "✧", 0xD7: "⮘", 0xD8: "➢", 0xDF: "←", 0xE0: "→", 0xE1: "↑", 0xE2: "↓", 0xE7: "←",
        0xE8: "→", 0xE9: "↑", 0xEA: "↓", 0xEF: "⇦", 0xF0: "⇨", 0xF1: "⇧", 0xF2: "⇩", 0xF3: "⬄", 0xFB: "✗",
        0xFC: "✓", 0xFD: "☒", 0xFE: "☑",
    } | dict(enumerate("⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿", 0x80)),
    "wingdings2": {0x20: " ", 0x4F: "✗", 0x50: "✓", 0x51: "☒", 0x52: "☑", 0x53: "☒", 0x54: "☒", 0xA3: "☐"}
    | dict(enumerate("⓪①②③④⑤⑥⑦⑧⑨⑩", 0x69)),
    "wingdings3": {0x20: " "},
    "webdings": {0x20: " ", 0x61: "✓", 0x72: "✗"},
}  # fmt: skip
_PRIVATE_USE = 0xF000


def is_symbol_font(font: str) -> bool:
    return _family(font) in _TABLES


def as_drawn(text: str, font: str) -> str:
    """A code is stored bare, or moved into Unicode's private area."""
    if not (table := _TABLES.get(_family(font))):
        return text
    codes = ((ord(c) - _PRIVATE_USE if ord(c) >> 8 == 0xF0 else ord(c), c) for c in text)
    return "".join(table.get(code, UNKNOWN) if 0x20 <= code <= 0xFF else c for code, c in codes)


def _family(font: str) -> str:
    """`ABCDEF+SymbolMT` is Symbol, and `Segoe UI Symbol` is not."""
    name = font.rpartition("+")[2].lower().replace(" ", "").strip("/'\"")
    return name.partition("-")[0].partition(",")[0].removesuffix("mt")
