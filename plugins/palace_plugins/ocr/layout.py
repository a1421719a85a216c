"""Puts recognised lines in reading order: prose column by column, a table row by row."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

_CJK = re.compile(r"[\u2e80-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef]")
_PAUSE = re.compile(r"[,.;] \w|[，。；、].")
_LIST_MARK = re.compile(r"[•·●○■▪◆*-]|[(（]?(?:\d{1,2}|[一二三四五六七八九十]{1,3})[.、)）](?!\d)")
_COMPOUND = re.compile(r"\b(?=([a-z]{1,40}-[a-z]{1,40}))")
_HALF_WORD = re.compile(r"[^\W\d_]{2,40}-$")


@dataclass(frozen=True)
class Line:
    text: str
    left: float
    right: float
    middle: float
    height: float


_Row = list[Line]
_Span = tuple[float, float]


def page_text(lines: Sequence[Line]) -> str:
    """Distances are judged in `unit`, the usual height of a line."""
    unit = median(line.height for line in lines)
    compounds = set(_COMPOUND.findall(" ".join(line.text for line in lines).lower()))
    paragraphs = (paragraph for rows in _columns(lines, unit) for paragraph in _paragraphs(rows))
    return "\n".join(_joined(paragraph, compounds) for paragraph in paragraphs)


def _rows(lines: Sequence[Line]) -> list[_Row]:
    rows: list[_Row] = []
    for line in sorted(lines, key=lambda line: line.middle):
        if rows and line.middle - rows[-1][0].middle < min(line.height, rows[-1][0].height) / 2:
            rows[-1].append(line)
        else:
            rows.append([line])
    return [sorted(row, key=lambda line: line.left) for row in rows]


def _columns(lines: Sequence[Line], unit: float) -> Iterator[list[_Row]]:
    """Runs of rows, each to be read from top to bottom."""
    across: list[Line] = []
    for block, spans in _blocks(_rows(lines), unit):
        parts = [[line for line in block if left <= line.left <= right] for left, right in spans]
        columns = parts[:1]
        for before, part in pairwise(parts):
            columns.append(part if _are_columns(before, part, unit) else columns.pop() + part)
        if len(columns) == 1:
            across += block
        else:
            yield from (_rows(column) for column in (across, *columns) if column)
            across = []
    if across:
        yield _rows(across)


def _blocks(rows: Sequence[_Row], unit: float) -> Iterator[tuple[list[Line], list[_Span]]]:
    """Neighbouring rows that a gutter runs through, with the stretches that they cover."""
    block: list[Line] = []
    spans: list[_Span] = []
    for row in rows:
        own = [(line.left, line.right) for line in row]
        together = _covered([*spans, *own], unit)
        if block and (len(together) < 2 or row[0].middle - block[-1].middle > 3 * unit):
            yield block, spans
            block, together = [], _covered(own, unit)
        block += row
        spans = together
    yield block, spans


def _covered(spans: Sequence[_Span], unit: float) -> list[_Span]:
    merged: list[_Span] = []
    for left, right in sorted(spans):
        if merged and left - merged[-1][1] < unit / 4:
            merged[-1] = (merged[-1][0], max(right, merged[-1][1]))
        else:
            merged.append((left, right))
    return merged


def _are_columns(first: Sequence[Line], second: Sequence[Line], unit: float) -> bool:
    narrow, wide = sorted([_width(first), _width(second)])
    return narrow > max(6 * unit, wide / 2) and (_is_prose(first) or _is_prose(second))


def _width(lines: Sequence[Line]) -> float:
    return max(line.right for line in lines) - min(line.left for line in lines)


def _is_prose(lines: Sequence[Line]) -> bool:
    """Unlike a table's cells, its lines fill their column, and sentences pause within them."""
    width = _width(lines)
    full = sum(line.right - line.left > 0.8 * width for line in lines)
    paused = sum(bool(_PAUSE.search(line.text)) for line in lines)
    return len(lines) >= 3 and full >= 0.5 * len(lines) and paused >= 0.2 * len(lines)


def _paragraphs(rows: Sequence[_Row]) -> Iterator[list[_Row]]:
    steps = [below[0].middle - above[0].middle for above, below in pairwise(rows)]
    usual = sorted(steps)[len(steps) // 4] if steps else 0
    paragraph = [rows[0]]
    for step, row in zip(steps, rows[1:], strict=True):
        if step > min(1.35 * usual, 2.5 * row[0].height):
            yield paragraph
            paragraph = []
        paragraph.append(row)
    yield paragraph


def _joined(rows: Sequence[_Row], compounds: set[str]) -> str:
    edge = max(row[-1].right for row in rows)
    pieces = []
    for row, below in pairwise(rows):
        text = _row_text(row)
        wraps = len(row) == len(below) == 1 and _wraps(row[0], below[0], edge)
        pieces.append(_continued(text, below[0].text, compounds) if wraps else f"{text}\n")
    return "".join(pieces) + _row_text(rows[-1]) + "\n"


def _row_text(row: _Row) -> str:
    gaps = (
        "\t" if after.left - before.right > 1.5 * before.height else " " for before, after in pairwise(row)
    )
    return row[0].text + "".join(gap + line.text for gap, line in zip(gaps, row[1:], strict=True))


def _wraps(line: Line, below: Line, edge: float) -> bool:
    is_full = line.right > edge - 1.5 * line.height and line.right - line.left > 8 * line.height
    indent = 3 if _LIST_MARK.match(line.text) else 0.8
    return is_full and below.left < line.left + indent * line.height and not _LIST_MARK.match(below.text)


def _continued(text: str, following: str, compounds: set[str]) -> str:
    """A wrapped line, with what stands between it and the next."""
    if (half := _HALF_WORD.search(text[-41:])) and following[0].islower():
        rest = re.split(r"\W", following, maxsplit=1)[0]
        return text if (half[0] + rest).lower() in compounds else text[:-1]
    is_chinese = _CJK.match(text[-1]) or _CJK.match(following[0])
    return text if is_chinese and text[-1] != "：" else f"{text}\n"
