"""Asks the plugins for a document's points, and hands each to the drawer that it starts in."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import accumulate

from palace_core.api.errors import PalaceError, log
from palace_core.api.model import Document
from palace_core.api.points import Point
from palace_core.api.protocols import Miner
from palace_core.catalog import documents, points
from palace_core.catalog.database import Catalog
from palace_core.catalog.documents import DrawerRow
from palace_core.catalog.points import HeldPoint
from palace_core.host.blame import blamed
from palace_core.host.hooks import Hooks
from palace_core.host.plugins import Plugins
from palace_core.pipeline.parts import to_file

_CAUGHT_UP_AT_ONCE = 20_000


def points_in(document: Document, mode: str, hooks: Hooks) -> list[Point] | None:
    doing = f"to find the points of {document.source}"
    answer, hook = hooks.first("palace_find_points", doing, document=document, mode=mode)
    if hook is None:
        return None
    with blamed(hook.plugin, doing):
        return [checked(point, 0, len(document.text)) for point in answer]


def checked(point: object, start: int, end: int) -> Point:
    if not isinstance(point, Point):
        raise TypeError(f"it gave {type(point).__name__}, not a Point")
    if not start <= point.start < point.end <= end:
        raise ValueError("a point must lie in the text that it was given")
    return point


def with_points(
    rows: Sequence[DrawerRow], document: Document, found: Iterable[Point] | None
) -> list[DrawerRow]:
    if found is None or not rows:
        return [row._replace(points="") for row in rows]
    starts = list(accumulate((len(row.text) for row in rows[:-1]), initial=0))
    turn_starts = [section.start for section in document.sections] if document.turns else []

    def place(offset: int) -> tuple[int, int]:
        at = max(bisect_right(starts, offset) - 1, 0)
        return at, offset - starts[at]

    held: list[list[HeldPoint]] = [[] for _ in rows]
    for point in sorted(found, key=lambda point: (point.start, point.kind)):
        at, start = place(point.start)
        end = start + point.end - point.start
        turn = document.turns[bisect_right(turn_starts, point.start) - 1] if turn_starts else None
        speaker, speakers = " ".join(turn.speaker.split()) if turn else "", rows[at].speakers.split("\n")
        other, its_start = (None, 0) if point.about is None else place(point.about)
        held[at].append(
            HeldPoint(
                point.kind,
                start,
                end,
                round(point.strength, 2),
                round(point.alone, 2),
                speaker=speakers.index(speaker) if speaker in speakers else None,
                role=turn.role if turn else "",
                about="" if other is None else points.key(rows[other].id, its_start),
                rest=rows[at + 1].id if end > len(rows[at].text) and at + 1 < len(rows) else "",
            )
        )
    return [row._replace(points=points.packed(its)) for row, its in zip(rows, held, strict=True)]


def catch_up(catalog: Catalog, plugins: Callable[[], Plugins], wing: str | None) -> None:
    """Find the points of what format 1 or a quick mine stored without them, newest first."""
    with catalog.read() as db:
        waiting, are_all = points.unjudged(db, wing, _CAUGHT_UP_AT_ONCE)
    judged = []
    try:
        for record in waiting:
            with catalog.read() as db:
                if not documents.record(db, record.id):
                    continue
                hooks = _hooks(plugins(), record.mode)
                is_built_in = all(hook.plugin.built_in for hook in hooks.of("palace_find_points"))
                rows, document, first, stop = to_file(db, record.id, is_built_in)
            if not document.turns and (first or stop):  # a summary cannot wait for so large a file
                are_all = False
            elif rows:
                found = points_in(document, record.mode, hooks)
                judged.append((record, with_points(rows, document, found)))
        if judged:
            with catalog.write() as db:
                for record, rows in judged:
                    points.save(db, record, rows)
    except PalaceError as error:
        log.warning("%s This summary leaves out the drawers that are not yet wholly filed.", error)
    if not are_all:
        log.warning("this summary leaves out drawers that are not yet wholly filed. `palace sync` adds them.")


def _hooks(plugins: Plugins, mode: str) -> Hooks:
    with suppress(PalaceError):
        return plugins.hooks(plugins.miner(mode))
    return plugins.hooks(Miner(reads=(), hooks=()))
