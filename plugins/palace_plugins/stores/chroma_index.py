"""How both Chroma stores set up, write and ask a collection, so that its graph loses nothing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar
from zlib import crc32

from palace_core import StoreRecord, Vectors

T = TypeVar("T")

CONFIGURATION = {
    "hnsw": {
        "space": "cosine",
        # A record whose links are full drops the farthest, so with few an outlier loses every way to it.
        "max_neighbors": 96,
        "ef_construction": 128,
        "ef_search": 1000,
        # Writes since the last sync are replayed on every open, so the default of 1,000 is slow.
        "sync_threshold": 100,
    }
}
BATCH = 5000  # Chroma refuses more than 5,461
_OVERFETCH = 6
_NUDGE = 0.003  # moves a cosine by about 0.0002


@dataclass(frozen=True)
class Writes:
    """Stands in for Chroma's upsert, which relinks a known record's neighbours, slowly and with losses."""

    relabel: list[StoreRecord]
    delete: list[str]
    add: list[StoreRecord]


def writes(records: Sequence[StoreRecord], held: Mapping[str, Vectors | list[float]]) -> Writes:
    """`held` has the vectors of those that Chroma knows already."""
    same = {r.id for r in records if r.id in held and abs(r.vector - held[r.id]).max() < 1e-6}
    new = [record for record in records if record.id not in same]
    return Writes([r for r in records if r.id in same], [r.id for r in new if r.id in held], apart(new))


def apart(records: Sequence[StoreRecord]) -> list[StoreRecord]:
    """Nudge each repeat of a vector. Exact copies all link to each other, at a hundred times the cost."""
    import numpy as np

    seen, spread = set(), list(records)
    for at, record in enumerate(records):
        if (key := record.vector.tobytes()) in seen:
            noise = np.random.default_rng(crc32(record.id.encode())).standard_normal(len(record.vector))
            vector = record.vector + _NUDGE * noise / np.linalg.norm(noise)
            spread[at] = replace(record, vector=vector.astype(np.float32))
        seen.add(key)
    return spread


def batches(items: Sequence[T], size: int = BATCH) -> Iterator[Sequence[T]]:
    size = min(size, BATCH)
    return (items[start : start + size] for start in range(0, len(items), size))


def all_pages(page: Callable[[int, int], list[str]]) -> list[str]:
    found: list[str] = []
    while more := page(BATCH, len(found)):
        found += more
    return found


def nearest(search: Callable[..., Any], limit: int, where: Mapping[str, str]) -> list[tuple[str, float]]:
    """`search(limit, filter, with_labels)` gives Chroma's lists of ids, distances and labels."""
    if where and limit * _OVERFETCH <= BATCH:
        # Chroma lists every record that a filter keeps, which is slow when those are many. But then
        # enough of them are among the nearest of all.
        found = zip(*search(limit * _OVERFETCH, None, True), strict=True)
        kept = [(id, 1 - distance) for id, distance, labels in found if where.items() <= labels.items()]
        if len(kept) >= limit:
            return kept[:limit]
    terms = [{key: value} for key, value in where.items()]
    ids, distances, _ = search(limit, {"$and": terms} if len(terms) > 1 else dict(where) or None, False)
    return [(id, 1 - distance) for id, distance in zip(ids, distances, strict=True)]
