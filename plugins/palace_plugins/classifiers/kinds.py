"""What kind of memory a chunk is, by its points: its hall, and in general mode its room."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence

from palace_core import Chunk, Document, Embedder, Placement, Point, hookimpl

_HALLS = {
    **dict.fromkeys(["decision", "acceptance"], "facts"),
    **dict.fromkeys(["event", "milestone", "release", "solution"], "events"),
    **dict.fromkeys(["preference", "instruction"], "preferences"),
    "discovery": "discoveries",
    "advice": "advice",
}
_ROOMS = {
    **dict.fromkeys(["decision", "acceptance"], "decisions"),
    **dict.fromkeys(["milestone", "release", "solution"], "milestones"),
    **dict.fromkeys(["preference", "instruction"], "preferences"),
    "problem": "problems",
}
# Most finds and choices are events too, and most choices and fixes name a problem. The narrower tells more.
_NARROWNESS = {"event": 0.6, "problem": 0.7}
_LONGEST_SENTENCE = 2000
_LEAST_SHARE = 0.2


class _Prepared:
    @hookimpl
    def palace_prepare(self, chunks: Sequence[Chunk], embedder: Embedder) -> None:
        from palace_plugins.classifiers.judge import prepare

        prepare(chunks, embedder)


class Points(_Prepared):
    @hookimpl
    def palace_find_points(self, document: Document) -> list[Point] | None:
        from palace_plugins.classifiers.judge import is_prose, points_of

        return points_of(document) or ([] if is_prose(document) else None)


class Halls(_Prepared):
    @hookimpl
    def palace_classify_hall(self, chunk: Chunk) -> Placement:
        if chunk.document.language:
            return Placement(name="facts", rule="code says how things are")
        return _placed(chunk, _HALLS, "facts", 0 if chunk.turns else _LEAST_SHARE)


class Kinds(_Prepared):
    @hookimpl
    def palace_classify_room(self, chunk: Chunk) -> Placement:
        if chunk.document.language:
            return Placement(name="general", rule="code")
        return _placed(chunk, _ROOMS, "general", 0)


def _placed(chunk: Chunk, places: Mapping[str, str], default: str, least_share: float) -> Placement:
    """By its strongest point, among the places whose points make up that share of it."""
    points = _within(chunk)
    sizes: Counter[str] = Counter()
    for point in points:
        sizes[places.get(point.kind, default)] += point.end - point.start
    telling = [
        p for p in points if p.kind in places and sizes[places[p.kind]] >= least_share * len(chunk.text)
    ]
    if not telling:
        return Placement(name=default, rule="nothing of another kind" if points else "nothing notable")
    best = max(telling, key=lambda point: point.strength * _NARROWNESS.get(point.kind, 1))
    return Placement(name=places[best.kind], rule=f"{best.kind}, {best.strength:.0%} likely")


def _within(chunk: Chunk) -> list[Point]:
    from palace_plugins.classifiers.judge import points_of

    if not chunk.document.text.startswith(chunk.text, chunk.start):  # one that a caller made up
        return points_of(Document(text=chunk.text))
    points = points_of(chunk.document)
    first, last = (
        bisect_left(points, offset, key=lambda point: point.start)
        for offset in (chunk.start - _LONGEST_SENTENCE, chunk.start + len(chunk.text))
    )
    return [point for point in points[first:last] if point.end > chunk.start]
