"""How much of a stored document is filed at once: all, a conversation's end, or a slice of a large file."""

from bisect import bisect_left, bisect_right
from itertools import accumulate, islice
from typing import NamedTuple

from palace_core.api.model import Document, Section, rendered
from palace_core.catalog import documents, ends
from palace_core.catalog.documents import DrawerRow
from palace_core.catalog.sql import Db
from palace_core.pipeline.growth import window

SLICE = 2000
"""Drawers. Judging a file whole takes twenty times its size in memory."""
_AROUND = 3


class Part(NamedTuple):
    rows: list[DrawerRow]
    document: Document
    """One that the rows tile."""
    first: int = 0
    stop: int | None = None
    """The positions whose filing is wanted; the other rows are only to be seen. None is the end."""


def to_file(db: Db, key: str, may_narrow: bool) -> Part:
    if may_narrow and ends.is_plain(db, key):
        filed = ends.filed_to(db, key)
        if not ends.count_turns(db, key):
            if (count := documents.size(db, key)[1]) > SLICE:
                return _slice(db, key, filed, filed + SLICE if filed + SLICE < count else None)
        elif filed and (found := window(db, key, filed)):
            rows, turns, first = found
            return Part(_tiling(rows), rendered(documents.header(db, key), turns), first)
    rows = documents.pieces(db, key)
    return Part(rows, documents.content(db, key, "".join(row.text for row in rows)))


def _slice(db: Db, key: str, first: int, stop: int | None) -> Part:
    """With its neighbours, and the file's opening, which says what kind of file it is."""
    header = documents.header(db, key)
    opening = list(islice(ends.forwards(db, key), _AROUND if first else 0))
    own = list(islice(ends.forwards(db, key, first - _AROUND), SLICE + 2 * _AROUND))
    lead = sum(len(row.text) for row in opening)
    sections = [*_sections(header, opening, 0), *_sections(header, own, lead)]
    text = "".join(row.text for row in (*opening, *own))
    document = header.model_copy(update={"text": text, "sections": tuple(sections)})
    return Part(_tiling([*opening, *own]), document, first, stop)


def _sections(header: Document, rows: list[DrawerRow], at: int) -> list[Section]:
    """Those that reach into these rows, as if the rows began `at` that offset."""
    if not rows:
        return []
    start, end = rows[0].start, rows[-1].start + len(rows[-1].text)
    sections = sorted(header.sections, key=lambda section: section.start)
    starts = [section.start for section in sections]
    inside = sections[max(bisect_right(starts, start) - 1, 0) : bisect_left(starts, end)]
    return [each.model_copy(update={"start": max(each.start - start, 0) + at}) for each in inside]


def _tiling(rows: list[DrawerRow]) -> list[DrawerRow]:
    starts = accumulate((len(row.text) for row in rows), initial=0)
    return [row._replace(start=start) for row, start in zip(rows, starts, strict=False)]
