"""The text of one line: its spaces, what is raised or lowered in it, and the direction of its script."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from palace_plugins.files import notation
from palace_plugins.files.pdf.glyphs import Glyph
from palace_plugins.files.pdf.lines import Line, Run

CJK = "\u2e80-\u2fdf\u3000-\u312f\u3400-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003134f"
_IS_CJK = re.compile(f"[{CJK}]").match
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")
_LEFT_TO_RIGHT_STRETCH = re.compile(r"L(?:[LDN ]*[LD])?|D(?:N?D)*")
_RIGHT_TO_LEFT_STRETCH = re.compile(r"R(?:[RDN ]*R)?")
_NUMBER = re.compile(r"[-+−–]?\d{1,3}")
_WORD_GAP = 0.15
_LONGEST_SCRIPT = 30


def spelt(line: Line) -> str:
    if any(_RIGHT_TO_LEFT.search(run.text) for run in line.runs):
        glyphs = sorted((glyph for run in line.runs for glyph in run.glyphs), key=lambda glyph: glyph.start)
        return " ".join("".join(_in_reading_order(_spaced(glyphs))).split())
    return " ".join(_with_scripts(line.runs).split())


def _with_scripts(runs: Sequence[Run]) -> str:
    text, at = "", 0
    leading = len(runs) > 1 and runs[0].size < 0.88 * runs[1].size and _shift(runs[0], runs[1], runs[1]) > 0
    if leading:  # a footnote's number, or an isotope's
        text, at = notation.raised(_plain(runs[0])), 1
    last = runs[0] if leading else None
    while at < len(runs):
        base, scripts = runs[at], list[Run]()
        text += " " * bool(last and _is_apart(last, base))
        text, last, at = text + _plain(base), base, at + 1
        while at < len(runs) and _shift(runs[at], base, last):
            scripts.append(runs[at])
            last, at = max(last, runs[at], key=lambda run: run.end), at + 1
        if scripts:
            text += _scripts(scripts, base)
    return text


def _is_apart(left: Run, right: Run) -> bool:
    is_stacked = left.overlap(right) > 0.3 * min(left.size, right.size)
    return (is_stacked and abs(left.baseline - right.baseline) > 0.3 * right.size) or _is_word_gap(
        left.glyphs[-1], right.glyphs[0], right.start - left.end
    )


def _shift(run: Run, base: Run, neighbour: Run) -> int:
    """1 if it is raised from the base, -1 if lowered, else 0."""
    ratio, lift = run.size / base.size, (run.baseline - base.baseline) / base.size
    if run.overlap(neighbour) < -0.6 * base.size or len(run.glyphs) > _LONGEST_SCRIPT:
        return 0
    if len(base.glyphs) == 1 and ratio < 0.45:  # a drop cap
        return 0
    if ratio < 0.88:
        is_logo = run.text == "A" and run.overlap(base) > 0.2 * base.size
        is_nested = neighbour is not base and run.size < 0.88 * neighbour.size
        return 0 if is_logo else 1 if lift > 0.14 else -1 if lift < -0.07 or is_nested else 0
    is_close = run.overlap(base) > -_WORD_GAP * base.size and run.start > base.start
    is_shifted = ratio < 1.05 and is_close and abs(lift) > 0.2 and _NUMBER.fullmatch(run.text.strip())
    is_return = _NUMBER.fullmatch(base.text.strip()) and len(run.glyphs) > len(base.glyphs)
    return 0 if not is_shifted or is_return else 1 if lift > 0 else -1


def _scripts(scripts: list[Run], base: Run) -> str:
    sides: dict[bool, list[Run]] = {True: [], False: []}
    for run in scripts:
        holders = (side for side, held in sides.items() if held and _is_nested(run, held[-1]))
        sides[next(holders, run.baseline > base.baseline)].append(run)
    above, below = (_with_scripts(side) if side else "" for side in sides.values())
    gap = min(run.start for run in scripts) - base.end
    before = " " * (gap > 0.2 * base.size)
    after = " " * (above.endswith(" ") or below.endswith(" "))
    return before + notation.lowered(below.strip()) + notation.raised(above.strip()) + after


def _is_nested(run: Run, holder: Run) -> bool:
    return run.size < 0.88 * holder.size and run.is_level_with(holder)


def _plain(run: Run) -> str:
    return "".join(_spaced(run.glyphs))


def _spaced(glyphs: Sequence[Glyph]) -> list[str]:
    """A gap is a space if it is wider than those between the letters of a word."""
    pairs = list(pairwise(glyphs))
    inside = [(b.start - a.end) / a.size for a, b in pairs if a.text.isalpha() and b.text.isalpha()]
    tracking = median(inside) if len(inside) > 2 else 0
    tracking = tracking if tracking > 0.02 and (tracking < 0.5 or _IS_CJK(glyphs[0].text)) else 0
    pieces = [glyphs[0].text]
    for left, right in pairs:
        gap = right.start - left.end - tracking * left.size
        if gap > 0.1 * left.size and _is_word_gap(left, right, gap):
            pieces.append(" ")
        pieces.append(right.text)
    return pieces


def _is_word_gap(left: Glyph, right: Glyph, gap: float) -> bool:
    """Chinese is stretched to fill its line, and set a little apart from Latin, with no space typed."""
    wide = bool(_IS_CJK(left.text[-1])) + bool(_IS_CJK(right.text[0]))
    return gap > (_WORD_GAP, 0.3, 0.45)[wide] * min(
        max(left.size, right.size), 1.5 * min(left.size, right.size)
    )


def _in_reading_order(pieces: list[str]) -> list[str]:
    """Hebrew and Arabic are drawn in the order that they are seen in, from the left."""
    clusters: list[str] = []
    for piece in pieces:
        is_mark = unicodedata.combining(piece[0]) and clusters
        clusters += [clusters.pop() + piece] if is_mark else [piece]
    kinds = "".join(map(_direction, clusters))
    if kinds.count("R") >= kinds.count("L"):
        return _reversed_within(clusters, kinds, _LEFT_TO_RIGHT_STRETCH)[::-1]
    clusters = _reversed_within(clusters, kinds, re.compile("(?<=R )D(?:N?D)*(?= R)"))
    return _reversed_within(clusters, kinds, _RIGHT_TO_LEFT_STRETCH)


def _reversed_within(pieces: list[str], kinds: str, stretch: re.Pattern[str]) -> list[str]:
    pieces = list(pieces)
    for found in stretch.finditer(kinds):
        pieces[found.start() : found.end()] = pieces[found.start() : found.end()][::-1]
    return pieces


def _direction(piece: str) -> str:
    kind = unicodedata.bidirectional(piece[0])
    return {"R": "R", "AL": "R", "L": "L", "EN": "D", "AN": "D", "WS": " "}.get(kind, "N")
