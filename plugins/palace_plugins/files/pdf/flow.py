"""Lines into paragraphs. The end of a line is the typesetter's, and may fall inside a word."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from palace_plugins.files.notation import finished
from palace_plugins.files.pdf.lines import Line
from palace_plugins.files.pdf.spelling import CJK, spelt
from palace_plugins.files.symbol_fonts import UNKNOWN

_HAS_CJK = re.compile(f"[{CJK}]")
_READING = re.compile("[\u3041-\u312f ]+")
_LIST_ITEM = re.compile(
    r"[•●○◆■▪➢①-⑳]|[-*] |\d+[.、．)）](?!\d)|\d+(?:\.\d+)+ |[(（][\d一二三四五六七八九十]+[)）]"
    r"|[一二三四五六七八九十]+、|第[\d一二三四五六七八九十百]+[章节節条條]"
)
_FIRST_WORD = re.compile(f"[^\\s{CJK}]*")
_UNKNOWNS = re.compile(f"{UNKNOWN}(?: ?{UNKNOWN})+")
_ONLY_UNKNOWN = re.compile(f"[^\\w{UNKNOWN}]*{UNKNOWN}\\W*")
_SHORTEST_WRAPPED = 10


class _Row(NamedTuple):
    text: str
    start: float
    end: float
    baseline: float
    size: float
    angle: int
    has_columns: bool

    def drop_to(self, below: "_Row") -> float | None:
        """In lines of its own size, if that one stands under it."""
        drop = (self.baseline - below.baseline) / self.size
        shared = min(self.end, below.end) - max(self.start, below.start)
        return drop if self.angle == below.angle and shared > 0 and drop > 0 else None


def flowed(lines: Sequence[Line]) -> tuple[str, int]:
    """A page's text, and how many readings above Japanese or Chinese words were left out."""
    rows = [row for row in map(_row, lines) if row.text and not _ONLY_UNKNOWN.fullmatch(row.text)]
    bases = [row for row in rows if _HAS_CJK.search(row.text)][:200]
    kept = [row for row in rows if not (_READING.fullmatch(row.text) and _is_reading(row, bases))]
    return "\n\n".join(map(_paragraph, _paragraphs(kept))), len(rows) - len(kept)


def _row(line: Line) -> _Row:
    runs, main = line.runs, line.main
    has_columns = any(right.start - left.end > 1.5 * main.size for left, right in pairwise(runs))
    text = _UNKNOWNS.sub(UNKNOWN, finished(spelt(line)))
    return _Row(
        text, runs[0].start, max(r.end for r in runs), main.baseline, main.size, main.angle, has_columns
    )


def _is_reading(row: _Row, bases: Sequence[_Row]) -> bool:
    drops = ((base, row.drop_to(base)) for base in bases if row.size < 0.65 * base.size)
    return any(drop and drop * row.size < 1.3 * base.size for base, drop in drops)


def _paragraphs(rows: Sequence[_Row]) -> Iterator[list[_Row]]:
    drops = [above.drop_to(below) for above, below in pairwise(rows)]
    common = Counter(round(drop, 1) for drop in drops if drop and 0.9 < drop < 2.6).most_common(1)
    leading = max(common[0][0] if common else 0, 1.15)
    block = list(rows[:1])
    for (above, below), drop in zip(pairwise(rows), drops, strict=True):
        same_size = abs(above.size - below.size) < 0.12 * above.size
        # A broken word goes on at the top of the next column too.
        goes_on = drop < 1.25 * leading if drop else _runs_on(above, below)
        if not (same_size and goes_on):
            yield block
            block = []
        block.append(below)
    if block:
        yield block


def _runs_on(above: _Row, below: _Row) -> bool:
    is_next_column = below.start > above.end and below.baseline > above.baseline + 3 * above.size
    is_broken = above.text.endswith(("-", "\u00ad", "‐")) and below.text[0].islower()
    return is_broken or (is_next_column and bool(_HAS_CJK.match(above.text[-1])) and above.text[-1].isalpha())


def _paragraph(rows: list[_Row]) -> str:
    pieces = [rows[0].text]
    for at, (above, below) in enumerate(pairwise(rows)):
        near = (
            row for row in rows[max(at - 6, 0) : at + 8] if row.start < above.end and row.end > above.start
        )
        margin = max((row.end for row in near), default=above.end)
        pieces += ["" if _is_wrapped_cjk(above, below, margin) else "\n", below.text]
    return "".join(pieces)


def _is_wrapped_cjk(above: _Row, below: _Row, margin: float) -> bool:
    """The line is full, and what follows neither is indented nor starts an item."""
    if not _HAS_CJK.search(above.text[-1] + below.text[0]) or above.has_columns or below.has_columns:
        return False
    if above.text[-1] in "。！？：" or _LIST_ITEM.match(below.text):
        return False
    word = _FIRST_WORD.match(below.text)
    slack = (2.1 + 0.55 * len(word[0] if word else "")) * above.size
    is_indented = below.start > above.start + 1.5 * above.size and below.start < above.end
    is_hanging = bool(_LIST_ITEM.match(above.text))
    is_full = margin - above.end < slack and above.end - above.start >= _SHORTEST_WRAPPED * above.size - 1
    return is_full and (is_hanging or not is_indented)
