"""A sheet's rows as text. Each names its columns, so that it can be read alone."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise, tee, zip_longest
from typing import NamedTuple

from palace_plugins.files.column_names import LONGEST_NAME, heads, is_name
from palace_plugins.files.outline import Extract

_PERIOD = re.compile(r"(?:19|20)\d\d(?:[-/.]\d\d?){0,2}")
_ROWS_TO_JUDGE = 20
_WIDEST_SPAN = 100
_FEWEST_CHARACTERS, _CHARACTERS_A_CHANCE, _MOST_CHARACTERS = 150, 200, 600


class Row(NamedTuple):
    line: int
    cells: dict[int, str]
    """By column, and none of them blank."""
    after_gap: bool = True
    """False where a leap in `line` is only a cell of several lines."""
    is_marked: bool | None = None
    """As a header, such as by bold type. None where the format cannot say."""


class Span(NamedTuple):
    """Merged cells."""

    top: int
    left: int
    bottom: int
    right: int


def with_spans_filled(rows: Iterable[Row], spans: Iterable[Span]) -> Iterator[Row]:
    """A merged cell belongs to each of its rows. Near the top, it may head each of its columns too."""
    starting = defaultdict(list)
    for span in spans:
        starting[span.top].append(span)
    carried: dict[int, tuple[int, str]] = {}
    for count, row in enumerate(rows):
        carried = {column: held for column, held in carried.items() if held[0] >= row.line}
        cells = {column: text for column, (_, text) in carried.items()} | row.cells
        for span in (span for span in starting.get(row.line, ()) if span.left in row.cells):
            text = row.cells[span.left]
            if span.bottom > span.top and len(text) < 4 * LONGEST_NAME:
                carried[span.left] = span.bottom, text
            if count < _ROWS_TO_JUDGE // 2 and len(row.cells) > 1 and is_name(text):
                cells = (
                    dict.fromkeys(range(span.left, min(span.right + 1, span.left + _WIDEST_SPAN)), text)
                    | cells
                )
        yield row._replace(cells=dict(sorted(cells.items())))


def add_rows(extract: Extract, heading: str, rows: Iterable[Row]) -> None:
    """A section has a few rows. Where one ends depends on the rows themselves, so an edit moves few."""
    held: list[str] = []
    first = size = 0
    for line, text in _lines(iter(rows)):
        may_start = zlib.crc32(text.encode(errors="replace")) % _CHARACTERS_A_CHANCE < len(text)
        if held and (size + len(text) > _MOST_CHARACTERS or (size > _FEWEST_CHARACTERS and may_start)):
            extract.add("\n".join(held), heading, line=first)
            held, size = [], 0
        first, size = first if held else line, size + len(text)
        held.append(text)
    extract.add("\n".join(held), heading, line=first)


def _lines(rows: Iterator[Row]) -> Iterator[tuple[int, str]]:
    top = list(islice(rows, _ROWS_TO_JUDGE))
    header = _header(top)
    names: dict[int, str] = {}
    current, following = tee(chain(top, rows))
    previous = None
    for row, below in zip_longest(current, islice(following, 1, None)):
        if row in header or (previous and below and _starts_a_table(row, previous, below)):
            names = _names(header if row in header else [row])
            yield row.line, _plain(row)
        else:
            yield (
                row.line,
                " | ".join(_named(names.get(column, ""), text) for column, text in row.cells.items()),
            )
        previous = row


def _header(top: Sequence[Row]) -> list[Row]:
    """The first row that is about as wide as the table; and the next, if it subdivides that."""
    widest = max((len(row.cells) for row in top), default=0)
    at = next((at for at, row in enumerate(top) if 2 * len(row.cells) > widest), len(top))
    if widest < 2 or at + 1 >= len(top) or not _are_names(top[at]):
        return []
    row, below = top[at], top[at + 1]
    is_wide = any(left == right for left, right in pairwise(row.cells.values()))
    if is_wide and _are_names(below) and at + 2 < len(top):
        return [row, below]
    body = top[at + 1 :]
    is_marked = row.is_marked and not all(each.is_marked for each in body)
    has_periods = sum(bool(_PERIOD.fullmatch(text)) for text in row.cells.values()) > 1
    if is_marked or has_periods or heads(row.cells, [each.cells for each in body], row.is_marked is not None):
        return [row]
    return []


def _starts_a_table(row: Row, previous: Row, below: Row) -> bool:
    """After a blank row or a title, names stand above values."""
    is_apart = (row.after_gap and row.line > previous.line + 1) or len(previous.cells) == 1
    has_values = any(column in row.cells and not is_name(text) for column, text in below.cells.items())
    return is_apart and len(row.cells) > 1 and has_values and all(map(is_name, row.cells.values()))


def _are_names(row: Row) -> bool:
    """Years and months can head columns too, if they run on."""
    values = [text for text in row.cells.values() if not is_name(text)]
    if len(values) > 1 and all(map(_PERIOD.fullmatch, values)):
        return len(set(values)) == len(values) and values in (sorted(values), sorted(values, reverse=True))
    return not values or 4 * len(values) < len(row.cells) - 2


def _names(header: Sequence[Row]) -> dict[int, str]:
    columns = {column for row in header for column in row.cells}
    tiers = {
        column: dict.fromkeys(row.cells[column] for row in header if column in row.cells)
        for column in columns
    }
    return {
        column: " ".join(" ".join(names).split())[:LONGEST_NAME].rstrip(":：")
        for column, names in tiers.items()
    }


def _plain(row: Row) -> str:
    return " | ".join(_named("", text) for text in row.cells.values())


def _named(name: str, text: str) -> str:
    text = " ".join(line.strip() for line in text.splitlines() if line.strip())
    return f"{name}: {text}" if name else text


def has_names(rows: Iterable[Row]) -> bool:
    return bool(_header(list(islice(rows, _ROWS_TO_JUDGE))))
