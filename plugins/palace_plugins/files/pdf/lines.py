"""Gathers a page's glyphs into lines. They stay in the order of drawing, which is how columns are told."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from palace_plugins.files.pdf.fonts import NEGATION
from palace_plugins.files.pdf.glyphs import Glyph

_ACCENTS = dict(
    zip(
        "`´ˊˋ^ˆ~˜¯ˉ˘˙¨˚˝ˇ¸˛",
        "\u0300\u0301\u0301\u0300\u0302\u0302\u0303\u0303\u0304\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)
_DOTTED = {"ı": "i", "ȷ": "j"}
_BAND = 8
_LOOKS_BACK = 40


@dataclass
class Run:
    """Glyphs of one size that follow each other on one baseline."""

    glyphs: list[Glyph]
    start: float
    end: float
    baseline: float
    size: float
    angle: int

    @classmethod
    def of(cls, glyph: Glyph) -> "Run":
        return cls([glyph], glyph.start, glyph.end, glyph.baseline, glyph.size, glyph.angle)

    @property
    def text(self) -> str:
        return "".join(glyph.text for glyph in self.glyphs)

    def is_level_with(self, other: "Run") -> bool:
        """On its baseline, or raised or lowered from it."""
        large, small = (self, other) if self.size >= other.size else (other, self)
        below, above = (-0.6, 0.75) if small.size < 0.9 * large.size else (-0.52, 0.52)
        return self.angle == other.angle and below < (small.baseline - large.baseline) / large.size < above

    def overlap(self, other: "Run") -> float:
        """Negative for a gap."""
        return min(self.end, other.end) - max(self.start, other.start)


@dataclass
class Line:
    main: Run
    """Its longest run, which sets its baseline and size."""
    runs: list[Run] = field(default_factory=list)

    def add(self, run: Run) -> None:
        self.runs.append(run)
        is_script = run.size < 0.85 * self.main.size and len(run.glyphs) < 12
        was_script = self.main.size < 0.85 * run.size and len(self.main.glyphs) < 12
        if was_script or (not is_script and len(run.glyphs) > len(self.main.glyphs)):
            self.main = run

    def has_room_for(self, run: Run) -> bool:
        """Only a raised and a lowered piece may stand one above the other."""
        for other in self.runs[-_LOOKS_BACK:]:
            if other.overlap(run) > 0.6 * min(run.size, other.size) and not _is_underline(run, other):
                small = max(run.size, other.size) < 0.9 * self.main.size
                if not small or abs(run.baseline - other.baseline) < 0.3 * run.size:
                    return False
        return True


def lines_of(glyphs: list[Glyph]) -> list[Line]:
    lines: list[Line] = []
    bands: dict[int, list[tuple[Run, Line]]] = defaultdict(list)
    for run in _runs(_composed(glyphs)):
        band, reach = int(run.baseline // _BAND), 1 + min(int(run.size // _BAND), 8)
        near = [pair for at in range(band - reach, band + reach + 1) for pair in bands[at][-_LOOKS_BACK:]]
        if any(_is_copy(run, other) for other, _ in near):
            continue
        touched = (line for other, line in near if _touches(run, other))
        last = lines[-1:] if lines and _goes_on(lines[-1], run) else []
        line = next((line for line in (*last, *touched) if line.has_room_for(run)), None)
        if line is None:
            lines.append(line := Line(run))
        line.add(run)
        bands[band].append((run, line))
    for line in lines:
        line.runs.sort(key=lambda run: run.start)
    return lines


def _goes_on(line: Line, run: Run) -> bool:
    last = line.runs[-1]
    is_nested_script = run.size < last.size and _touches(run, last)
    return is_nested_script or run.is_level_with(line.main)


def _touches(run: Run, other: Run) -> bool:
    size = max(run.size, other.size)
    return -0.4 * size < run.overlap(other) < 0.3 * size and run.is_level_with(other)


def _is_underline(*runs: Run) -> bool:
    return any(not run.text.strip("_. …") for run in runs)


def _is_copy(run: Run, other: Run) -> bool:
    """Bold type and shadows are made by drawing the same thing again, a little to one side."""
    near = min(0.15 * run.size, 0.4 * (run.end - run.start))
    is_there = abs(run.start - other.start) < near and abs(run.baseline - other.baseline) < 0.15 * run.size
    return is_there and run.text == other.text


def _runs(glyphs: Iterable[Glyph]) -> Iterator[Run]:
    run = None
    for glyph in glyphs:
        size = glyph.size
        if not size > 0.01 or abs(glyph.baseline) > 1e9:
            continue
        if (
            run
            and glyph.angle == run.angle
            and abs(glyph.baseline - run.baseline) < 0.06 * size
            and abs(size - run.size) < 0.05 * size
            and glyph.start - run.end < size
            and (glyph.start >= run.glyphs[-1].start or glyph.end - glyph.start < 0.01 * size)
        ):
            run.glyphs.append(glyph)
            run.end = run.end if glyph.text == " " else max(run.end, glyph.end)
        elif glyph.text == " ":
            if run:
                run.glyphs.append(glyph._replace(start=run.end, end=run.end))
        else:
            if run:
                yield run
            run = Run.of(glyph)
    if run:
        yield run


def _composed(glyphs: list[Glyph]) -> list[Glyph]:
    """Makes one of an accent and the letter that it is printed over, and of a letter printed twice."""
    done: list[Glyph] = []
    for glyph in glyphs:
        last = done[-1] if done else None
        if last and last.text == NEGATION:
            done[-1] = glyph._replace(text=unicodedata.normalize("NFC", glyph.text + NEGATION))
        elif last is None or glyph.start > last.end - 0.1 * last.size or last.end == last.start:
            done.append(glyph)
        elif accented := _accented(glyph, last) or _accented(last, glyph):
            done[-1] = accented
        elif not (glyph.text == last.text and _is_copy(Run.of(glyph), Run.of(last))):
            done.append(glyph)
    return done


def _accented(letter: Glyph, accent: Glyph) -> Glyph | None:
    if accent.text not in _ACCENTS or letter.text in _ACCENTS or not letter.text[0].isalpha():
        return None
    middle, margin = (accent.start + accent.end) / 2, 0.1 * letter.size
    if (
        not letter.start < middle < letter.end + margin
        or abs(accent.baseline - letter.baseline) > 0.6 * letter.size
    ):
        return None
    base = _DOTTED.get(letter.text, letter.text)
    return letter._replace(text=unicodedata.normalize("NFC", base + _ACCENTS[accent.text]))
