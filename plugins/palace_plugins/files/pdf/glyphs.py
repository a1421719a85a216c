"""Follows a page's drawing operators, to learn where each character lands.

pypdf's own extraction gives the characters without their places, and the places carry meaning.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pypdf import PageObject
from pypdf.generic import (
    ContentStream,
    DictionaryObject,
    StreamObject,
    TextStringObject,
    create_string_object,
)

from palace_plugins.files.pdf.fonts import Typeface
from palace_plugins.files.symbol_fonts import UNKNOWN

Matrix = tuple[float, float, float, float, float, float]
IDENTITY: Matrix = (1, 0, 0, 1, 0, 0)
_MAX_FORM_DEPTH = 30
_THICKEST_RULE = 1.6


class Glyph(NamedTuple):
    """Measured along its own line, whichever way that runs on the page."""

    text: str
    start: float
    end: float
    baseline: float
    size: float
    angle: int


class Rule(NamedTuple):
    """A level line."""

    start: float
    end: float
    y: float


@dataclass
class Drawing:
    glyphs: list[Glyph] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    pictured: float = 0
    """The area of its pictures. A scan may come in strips."""
    invisible: int = 0
    """How many of its glyphs leave no ink, as in the text layer of a scan."""
    curves: int = 0


@dataclass
class _State:
    matrix: Matrix = IDENTITY
    font: Typeface | None = None
    size: float = 0
    spacing: float = 0
    word_spacing: float = 0
    scale: float = 100
    leading: float = 0
    rise: float = 0
    mode: float = 0


_PATH = {b"c", b"m", b"l", b"re", b"n", b"S", b"s", b"f", b"F", b"f*", b"B", b"B*", b"b", b"b*"}
_SETTERS = {
    b"Tc": "spacing",
    b"Tw": "word_spacing",
    b"Tz": "scale",
    b"TL": "leading",
    b"Ts": "rise",
    b"Tr": "mode",
}
_NO_INK = 3


class Painter:
    """One for a file, whose pages share their fonts."""

    def __init__(self) -> None:
        self._fonts: dict[int, tuple[object, Typeface | None]] = {}
        self._drawing = Drawing()
        self._open_forms: list[int] = []
        self._line = self._pen = IDENTITY
        self._point, self._path = (0.0, 0.0), list[Rule]()

    def draw(self, page: PageObject) -> Drawing:
        self._drawing, self._open_forms = Drawing(), []
        if (contents := page.get("/Contents")) is not None:
            self._run(contents.get_object(), inner(page, "/Resources"), _State(), page)
        return self._drawing

    def draw_form(self, form: StreamObject, page: PageObject) -> Drawing:
        self._drawing, self._open_forms = Drawing(), []
        self._place(form, {}, _State(), page)
        return self._drawing

    def _run(self, contents: Any, resources: dict[str, Any], state: _State, page: PageObject) -> None:
        saved: list[_State] = []
        marked: list[tuple[int, object]] = []
        for operands, operator in ContentStream(contents, page.pdf, "bytes").operations:
            try:
                if operator == b"q":
                    saved.append(replace(state))
                elif operator == b"Q":
                    state = saved.pop() if saved else state
                elif operator in _PATH:
                    self._trace(operator, operands, state.matrix)
                elif operator == b"cm":
                    state.matrix = _times(_matrix(operands), state.matrix)
                elif operator == b"Do":
                    self._place(inner(inner(resources, "/XObject"), operands[0]), resources, state, page)
                elif operator == b"INLINE IMAGE":
                    self._picture(state.matrix)
                elif operator in (b"BDC", b"BMC"):
                    spelling = operands[-1].get("/ActualText") if isinstance(operands[-1], dict) else None
                    marked.append((len(self._drawing.glyphs), spelling))
                elif operator == b"EMC" and marked:
                    self._respell(*marked.pop())
                elif operator[0] in b"T'\"" or operator == b"BT":
                    self._text(operator, operands, resources, state)
            except (IndexError, TypeError, ValueError):
                # A viewer passes over an operator with the wrong operands. Text that it held is reported.
                if operator in (b"Tj", b"TJ"):
                    self._drawing.glyphs.append(Glyph(UNKNOWN, 0, 0, 0, 1, 0))

    def _text(self, operator: bytes, operands: list[Any], resources: dict[str, Any], state: _State) -> None:
        if operator == b"BT":
            self._line = self._pen = IDENTITY
        elif operator == b"Tm":
            self._line = self._pen = _matrix(operands)
        elif operator in (b"Td", b"TD"):
            state.leading = -float(operands[1]) if operator == b"TD" else state.leading
            self._next_line(float(operands[0]), float(operands[1]))
        elif operator == b"Tf":
            state.font, state.size = (
                self._font(inner(inner(resources, "/Font"), operands[0])),
                float(operands[1]),
            )
        elif operator in _SETTERS:
            setattr(state, _SETTERS[operator], float(operands[0]))
        if operator == b'"':
            state.word_spacing, state.spacing = float(operands[0]), float(operands[1])
        if operator in (b"T*", b"'", b'"'):
            self._next_line(0, -state.leading)
        if operator in (b"Tj", b"TJ", b"'", b'"'):
            self._show(operands[0] if operator == b"TJ" else operands[-1:], state)

    def _next_line(self, right: float, up: float) -> None:
        self._line = self._pen = _times((1, 0, 0, 1, right, up), self._line)

    def _show(self, pieces: Iterable[Any], state: _State) -> None:
        font, size, glyphs = state.font, state.size, self._drawing.glyphs
        a, b, c, d, x, y = _times(self._pen, state.matrix)
        x, y, sign = x + c * state.rise, y + d * state.rise, math.copysign(1, size)
        vertical = font is not None and font.is_vertical
        stretch = 1 if vertical else state.scale / 100
        forward, up = ((-c, -d), (a, b)) if vertical else ((a * stretch, b * stretch), (c, d))
        unit = math.hypot(*forward) * sign
        if not unit or not size:
            return
        cos, sin = forward[0] / unit, forward[1] / unit
        height = (up[1] * cos - up[0] * sin) * size * (font.em if font else 1)
        origin, baseline = x * cos + y * sin, math.copysign(1, height) * (y * cos - x * sin)
        angle, height, at = round(math.degrees(math.atan2(sin, cos))) % 360, abs(height), 0.0
        for piece in pieces:
            if not isinstance(piece, bytes | str):
                at -= float(piece) / 1000 * size * (-1 if vertical else 1)
                continue
            data = piece.original_bytes if isinstance(piece, TextStringObject) else piece
            for code in font.codes(data) if font and isinstance(data, bytes) else " " * len(data):
                text, width = font.glyph(code) if font else (UNKNOWN, 0.5)
                end = at + (1 if vertical else width) * size
                if text:
                    level = baseline - font.drop(code) * height if font and font.hangs else baseline
                    glyphs.append(Glyph(text, origin + at * unit, origin + end * unit, level, height, angle))
                    self._drawing.invisible += state.mode == _NO_INK
                elif glyphs:  # one shape of several that make up the character before it
                    glyphs[-1] = glyphs[-1]._replace(end=max(glyphs[-1].end, origin + end * unit))
                at = (
                    end
                    + state.spacing
                    + (state.word_spacing if code == " " and font and font.is_simple else 0)
                )
        self._pen = _times((1, 0, 0, 1, 0, -at) if vertical else (1, 0, 0, 1, at * stretch, 0), self._pen)

    def _respell(self, first: int, spelling: object) -> None:
        """The file says outright what these glyphs spell."""
        if isinstance(spelling, bytes):
            spelling = _text_string(spelling)
        glyphs = self._drawing.glyphs
        if isinstance(spelling, str) and len(glyphs) > first:
            start, end = min(g.start for g in glyphs[first:]), max(g.end for g in glyphs[first:])
            whole = glyphs[first]._replace(text=" ".join(spelling.split()) or " ", start=start, end=end)
            glyphs[first:] = [whole] if spelling else glyphs[first:]

    def _font(self, resource: dict[str, Any]) -> Typeface | None:
        if id(resource) not in self._fonts:
            try:
                font = Typeface(resource) if isinstance(resource, DictionaryObject) else None
            except MemoryError:
                raise
            except Exception:  # its text is then reported as unreadable, and the other fonts' is kept
                font = None
            self._fonts[id(resource)] = resource, font
        return self._fonts[id(resource)][1]

    def _place(self, thing: Any, resources: dict[str, Any], state: _State, page: PageObject) -> None:
        if thing.get("/Subtype") == "/Image":
            self._picture(state.matrix)
        elif isinstance(thing, StreamObject) and id(thing) not in self._open_forms:
            if len(self._open_forms) > _MAX_FORM_DEPTH:
                raise RecursionError
            own = replace(state, matrix=_times(_matrix(listed(thing, "/Matrix") or IDENTITY), state.matrix))
            self._open_forms.append(id(thing))
            self._run(thing, inner(thing, "/Resources") or resources, own, page)
            self._open_forms.pop()

    def _trace(self, operator: bytes, operands: list[Any], matrix: Matrix) -> None:
        if operator == b"c":
            self._drawing.curves += 1
        elif operands:
            x, y, *size = map(float, operands)
            before, self._point = self._point, (x, y)
            if operator != b"m":
                self._path += _rule((x + size[0], y + size[1]) if size else before, (x, y), matrix)
        else:
            self._drawing.rules += self._path if operator != b"n" else []  # `n` only clips
            self._path = []

    def _picture(self, matrix: Matrix) -> None:
        self._drawing.rules += _rule((0, 0), (1, 1), matrix)  # dvips draws a rule as a picture of one dot
        self._drawing.pictured += abs(matrix[0] * matrix[3] - matrix[1] * matrix[2])


def inner(holder: dict[str, Any], key: str) -> dict[str, Any]:
    """The dictionary under a key, or an empty one."""
    found = holder[key] if key in holder else None  # noqa: SIM401  (only [] follows a reference)
    return found if isinstance(found, dict) else {}


def listed(holder: dict[str, Any], key: str) -> list[Any]:
    found = holder[key] if key in holder else None  # noqa: SIM401
    return [item.get_object() for item in found] if isinstance(found, list) else []


def _rule(corner: tuple[float, float], opposite: tuple[float, float], matrix: Matrix) -> list[Rule]:
    a, b, c, d, e, f = matrix
    (x1, y1), (x2, y2) = ((x * a + y * c + e, x * b + y * d + f) for x, y in (corner, opposite))
    is_rule = abs(y1 - y2) < _THICKEST_RULE and abs(x1 - x2) > 2
    return [Rule(min(x1, x2), max(x1, x2), (y1 + y2) / 2)] if is_rule else []


def _text_string(data: bytes) -> str:
    found = create_string_object(bytes(data))
    return found if isinstance(found, str) else UNKNOWN


def _matrix(numbers: Iterable[Any]) -> Matrix:
    a, b, c, d, e, f = map(float, numbers)
    return a, b, c, d, e, f


def _times(first: Matrix, then: Matrix) -> Matrix:
    a, b, c, d, e, f = first
    g, h, i, j, k, m = then
    return a * g + b * i, a * h + b * j, c * g + d * i, c * h + d * j, e * g + f * i + k, e * h + f * j + m
