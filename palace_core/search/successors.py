"""A drawer that the user superseded comes after the note that took its place."""

from collections.abc import Iterator, Sequence

from palace_core.api.model import Hit
from palace_core.catalog import candidates, points
from palace_core.catalog.documents import drawer_fields
from palace_core.catalog.filters import Filter
from palace_core.catalog.sql import Db
from palace_core.search.query import Query

_STEP = 0.0001


def successors_first(db: Db, hits: Sequence[Hit], query: Query, where: Filter) -> list[Hit]:
    """The note comes in even if it has no word of the query, as long as it passes the filter."""
    found, ordered = {hit.id: hit for hit in hits}, dict[str, Hit]()
    for hit in hits:
        later = [note for note in _successors(db, hit, query) if candidates.passing(db, [note.id], where, 1)]
        for steps, note in reversed(list(enumerate(later, 1))):
            ordered.setdefault(note.id, _above(hit, found.get(note.id, note), steps))
        ordered.setdefault(hit.id, hit)
    return list(ordered.values())


def _successors(db: Db, hit: Hit, query: Query) -> Iterator[Hit]:
    seen = {hit.id}
    while hit.superseded_by and hit.superseded_by not in seen:
        seen.add(hit.superseded_by)
        (row,) = points.of_drawers(db, [hit.superseded_by])
        hit = Hit(**drawer_fields(row), score=0, highlights=query.highlights(row["text"], ""), weak=True)
        yield hit


def _above(old: Hit, note: Hit, steps: int) -> Hit:
    score = round(old.score + steps * _STEP, 4)
    shares = old.explanation and {**(note.explanation or {}), "supersedes": round(score - note.score, 4)}
    return note.model_copy(update={"score": score, "explanation": shares, "weak": note.weak and old.weak})
