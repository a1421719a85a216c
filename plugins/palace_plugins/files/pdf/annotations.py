"""What lies on top of a page: the values of a form's fields, and comments."""

import html
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pypdf import PageObject
from pypdf.generic import StreamObject, create_string_object

from palace_plugins.files.pdf.glyphs import Glyph, Painter, inner, listed
from palace_plugins.files.pdf.lines import Line, Run

_HIDDEN, _PASSWORD, _PUSH_BUTTON = 1 << 1, 1 << 13, 1 << 16
_NO_COMMENT = {"/Link", "/Popup", "/Widget"}
_TAG = re.compile(r"<[^<>]*>")
_MAX_ANCESTORS = 20


class _Field(NamedTuple):
    value: str
    name: str
    left: float
    bottom: float
    top: float


def comments(page: PageObject) -> list[str]:
    found = []
    for note in _shown(page):
        if note.get("/Subtype") not in _NO_COMMENT:
            rich = html.unescape(_TAG.sub("", _text(note, "/RC").replace("</p>", "\n")))
            words, author = _text(note, "/Contents") or rich.strip(), _text(note, "/T")
            found += [f"{author}: {words}" if author else words] if words else []
    return found


def fill_in(lines: list[Line], page: PageObject, painter: Painter) -> None:
    """Puts each value on the line of its label. One that has no label beside it is given its field's name."""
    for field in _fields(page, painter):
        level = [line for line in lines if not line.main.angle and _is_beside(line.main, field)]
        if level and "\n" not in field.value:
            line = min(level, key=lambda line: min(_distance(run, field) for run in line.runs))
            line.runs = sorted(_parted(line.runs, field, line.main), key=lambda run: run.start)
            continue
        above = [at for at, line in enumerate(lines) if line.main.baseline > field.top - 2]
        at = min(above, key=lambda at: (lines[at].main.baseline, -at), default=len(lines) - 1) + 1
        text = f"{field.name}: {field.value}" if field.name else field.value
        runs = [_run(words, field.left, field.top - 10 * n, 9) for n, words in enumerate(text.split("\n"), 1)]
        lines[at:at] = [Line(run, [run]) for run in runs]


def _is_beside(run: Run, field: _Field) -> bool:
    return field.bottom - 0.3 * run.size <= run.baseline < field.top - 0.2 * run.size


def _distance(run: Run, field: _Field) -> float:
    return min(abs(field.left - run.end), abs(run.start - field.left))


def _parted(runs: list[Run], field: _Field, main: Run) -> Iterator[Run]:
    """The line's runs and the value. A field may lie over blanks in the middle of a run."""
    yield _run(f" {field.value} ", field.left, main.baseline, main.size)
    for run in runs:
        cut = next((at for at, g in enumerate(run.glyphs) if g.start > field.left and g.text.isalnum()), 0)
        if not cut or run.glyphs[cut - 1].text.isalnum():
            yield run
            continue
        for glyphs in (run.glyphs[:cut], run.glyphs[cut:]):
            yield Run(glyphs, glyphs[0].start, glyphs[-1].end, run.baseline, run.size, run.angle)


def _run(text: str, left: float, baseline: float, size: float) -> Run:
    return Run.of(Glyph(text or " ", left, left + 1, baseline, size, 0))


def _fields(page: PageObject, painter: Painter) -> Iterator[_Field]:
    for widget in _shown(page):
        box = listed(widget, "/Rect")
        if widget.get("/Subtype") == "/Widget" and (value := _value(widget, page, painter)):
            left, bottom, right, top = map(float, box) if len(box) == 4 else (0, 0, 0, 0)
            name = _text(_holder(widget, "/TU"), "/TU") or _text(_holder(widget, "/T"), "/T")
            yield _Field(value, name, min(left, right), min(bottom, top), max(bottom, top))


def _value(widget: dict[str, Any], page: PageObject, painter: Painter) -> str:
    kind, field = _holder(widget, "/FT").get("/FT"), _holder(widget, "/V")
    flags = _flags(_holder(widget, "/Ff"), "/Ff")
    if kind == "/Btn":
        state = _text(widget, "/AS") or _text(field, "/V")
        return "" if flags & _PUSH_BUTTON else "☐" if state in ("", "/Off") else "☒"
    if kind == "/Ch":
        pairs = (option for option in listed(_holder(widget, "/Opt"), "/Opt") if isinstance(option, list))
        shown = {_string(pair[0]): _string(pair[-1]) for pair in pairs if pair}
        chosen = [_string(value) for value in listed(field, "/V")] or [_text(field, "/V")]
        return ", ".join(shown.get(value, value) for value in chosen)
    if kind == "/Sig":
        return f"signed by {name}" if (name := _text(inner(field, "/V"), "/Name")) else ""
    if flags & _PASSWORD:
        return ""
    look = inner(inner(widget, "/AP"), "/N")
    if "/V" not in field and isinstance(look, StreamObject):  # some viewers save only how it looks
        return "".join(glyph.text for glyph in painter.draw_form(look, page).glyphs).strip()
    return _text(field, "/V")


def _shown(page: PageObject) -> Iterator[dict[str, Any]]:
    notes = (note for note in listed(page, "/Annots") if isinstance(note, dict))
    return (note for note in notes if not _flags(note, "/F") & _HIDDEN)


def _flags(holder: dict[str, Any], key: str) -> int:
    return holder[key] if key in holder and isinstance(holder[key], int) else 0


def _holder(widget: dict[str, Any], key: str) -> dict[str, Any]:
    """The widget, or the field above it that it inherits this key from."""
    for _ in range(_MAX_ANCESTORS):
        if key in widget or not widget:
            break
        widget = inner(widget, "/Parent")
    return widget


def _text(holder: dict[str, Any], key: str) -> str:
    return _string(holder[key]) if key in holder else ""


def _string(value: Any) -> str:
    value = value.get_object()
    if isinstance(value, StreamObject):
        data = value.get_data()
        value = data.decode() if data.startswith(b"<") else create_string_object(data)
    return "\n".join(value.splitlines()).strip() if isinstance(value, str) else ""
