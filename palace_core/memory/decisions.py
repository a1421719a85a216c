"""What was decided, by whom and why, and what has since taken its place."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePosixPath

from palace_core.api.model import Drawer, Hit
from palace_core.api.points import Decision
from palace_core.catalog import points
from palace_core.catalog.corrections import BY_HAND
from palace_core.catalog.filters import Filter, span
from palace_core.catalog.lookup import as_drawers
from palace_core.catalog.sql import Db, Row
from palace_core.memory.reversals import Choice
from palace_core.memory.said import Said, replies, said_in, telling_terms, whole
from palace_core.search.query import Query
from palace_core.search.searcher import Asked, Searcher

ROOM = "decisions"
KINDS = ("decision", "proposal", "acceptance", "reversal")
MOST_READ, _RECENT = 5000, 200
STANDS_ALONE = 0.4
_SURE, _SURE_WITHOUT_A_DATE = 0.5, 0.7
_COMPARED, _HITS, _LEAST_SHARE = 50, 40, 0.5


@dataclass(eq=False)
class Settled:
    """A decision. `said` has its words: a statement, or a proposal that was accepted."""

    said: Said
    acceptances: list[Said] = field(default_factory=list)
    proposal: Said | None = None
    """If the acceptance put it better."""
    replaced_by: Said | None = None

    @property
    def order(self) -> tuple[str, str, int, int]:
        return (self.acceptances or [self.said])[0].order

    @property
    def parts(self) -> list[Said]:
        return [self.said, *self.acceptances, *filter(None, [self.proposal])]

    @property
    def is_sure(self) -> bool:
        """Enough for a summary that has room for only a few."""
        least = _SURE if self.said.date else _SURE_WITHOUT_A_DATE
        return self.said.point.strength >= least or bool(self.acceptances) or self.said.row["kind"] == "note"

    @cached_property
    def choice(self) -> Choice:
        return Choice.of(self.said.text)

    def decision(self, db: Db) -> Decision:
        said, first = self.said, self.proposal or self.said
        names = [each.speaker for each in (first, *self.acceptances)]
        reasons = (why for each in self.parts for why in replies(db, each, "reason"))
        accepted = next((each for each in self.acceptances[:1] if each.key != said.key), None)
        others = {
            "accepted": accepted,
            "asked": self.proposal or (_asked(db, said) if said.point.alone < STANDS_ALONE else None),
            "why": next(reasons, None),
            "replaced_by": self.replaced_by,
        }
        by = (
            tuple(dict.fromkeys(filter(None, names)))
            or said.labels.get("author", ())
            or said.labels.get("deciders", ())
        )
        quotes = {name: other.quote() for name, other in others.items() if other}
        return Decision.model_validate(said.fields() | quotes | {"date": self.order[0] or None, "by": by})


def settled(db: Db, wing: str | None, most: int = MOST_READ, also: Iterable[str] = ()) -> list[Settled]:
    """Newest first, the undated last: those of the newest `most` drawers that have any, and of `also`."""
    rows = [*points.holding(db, Filter(wing, points=KINDS), most), *points.of_drawers(db, also)]
    found = list(said_in(db, {row["id"]: row for row in rows}.values(), KINDS))
    made = [*_made(found), *map(Settled, _vouched_for(db, wing, most, found))]
    made += _superseded(db, made)
    reversals = [said for said in found if said.point.kind == "reversal"]
    kept = list(_in_turn(sorted(made, key=lambda each: each.order)))
    _reversed_outright(kept, reversals)
    return kept[::-1]


def decided(db: Db, searcher: Searcher, topic: str, among: Filter, limit: int) -> list[Decision]:
    if topic:
        query, place = Query.parse(topic), Filter(among.wing, among.room)
        hits = [
            hit
            for each in (place, replace(place, points=KINDS))
            for hit in searcher.search(query, each, Asked(_HITS))
        ]
        found = _about(db, among.wing, topic, hits)
    else:
        found = settled(db, among.wing)
    return [each.decision(db) for each in found_in(found, among)[: max(limit, 0)]]


def found_in(made: Iterable[Settled], among: Filter) -> list[Settled]:
    """Those of the filter's room and period."""
    first, last = span(among.since)[0] if among.since else "", span(among.until)[1] if among.until else "~"
    timely = (each for each in made if first <= each.order[0] <= last and (each.order[0] or not among.until))
    return [
        each
        for each in timely
        if not among.room or any(part.row["room"] == among.room for part in each.parts)
    ]


def _about(db: Db, wing: str | None, topic: str, hits: Sequence[Hit]) -> list[Settled]:
    """Those in the hits or in their threads, with all that they replaced or gave way to."""
    best = max((hit.score for hit in hits), default=0)
    good = [hit for hit in hits if not hit.weak and hit.score >= _LEAST_SHARE * best]
    near = [row for hit in good if hit.speakers for row in _after(db, hit)]
    everything = settled(db, wing, also=[*(hit.id for hit in good), *near])
    wanted, drawers = telling_terms(topic), {hit.id for hit in good}

    def names_it(each: Settled) -> bool:
        return 2 * len(wanted & each.said.terms) > len(wanted)

    found = {each for each in everything if names_it(each)}
    named = {part.row["id"] for each in found for part in each.parts}
    for each in everything:
        own = {part.row["id"] for part in each.parts}
        # One drawer can hold decisions on several matters.
        is_found = own & drawers and (wanted & each.said.terms or not own & named)
        if is_found or (own.intersection(near) and not own & named):
            found.add(each)
    by_key = {each.said.key: each for each in everything}
    for each in [*reversed(everything), *everything]:
        if each.replaced_by and (later := by_key.get(each.replaced_by.key)) and found & {each, later}:
            found |= {each, later}
    return [each for each in everything if each in found]


def reversed_among(db: Db, wing: str | None, hits: Sequence[Hit]) -> dict[str, str]:
    """For each that has a decision which was reversed, the drawer of what replaced it."""
    deciding = [
        said.row["id"] for said in said_in(db, points.of_drawers(db, [hit.id for hit in hits]), KINDS)
    ]
    made = settled(db, wing, _RECENT, deciding) if deciding else []
    pairs = ((each.said.row["id"], each.replaced_by.row["id"]) for each in made if each.replaced_by)
    return {old: new for old, new in pairs if old != new}


def as_filed(db: Db, wing: str | None, limit: int) -> list[Drawer]:
    """Newest first: the drawers of the room `decisions`, and dated ones in which something was settled."""
    stating = points.holding(db, Filter(wing, since="0001", points=("decision", "acceptance")), limit)
    rows = {row["id"]: row for row in (*points.in_room(db, wing, ROOM, limit), *stating)}
    newest = sorted(
        rows.values(), key=lambda row: (row["date"] or "", row["document"], row["position"]), reverse=True
    )
    return as_drawers(newest[:limit])


def _made(found: Sequence[Said]) -> Iterator[Settled]:
    accepting: dict[str, list[Said]] = defaultdict(list)
    for said in sorted(found, key=lambda said: said.order):
        if said.point.kind == "acceptance":
            accepting[said.point.about].append(said)
    stated = {said.key: said for said in found if said.point.kind == "decision"}
    offered = {said.key: said for said in found if said.point.kind == "proposal" and said.key in accepting}
    for key, said in (stated | offered).items():
        if (acceptances := accepting.get(key)) is None:
            continue
        # "Agreed, we will use Postgres" and the proposal before it are one decision.
        turn = [each for each in stated.values() if any(_goes_on(each, other) for other in acceptances)]
        best = max([said, *turn], key=lambda each: each.point.alone)
        for each in (said, *turn):
            stated.pop(each.key, None)
        yield Settled(best, acceptances, None if best is said else said)
    yield from map(Settled, stated.values())


def _goes_on(said: Said, acceptance: Said) -> bool:
    is_same_turn = (said.row["id"], said.speaker) == (acceptance.row["id"], acceptance.speaker)
    return is_same_turn and acceptance.point.start <= said.point.start <= acceptance.point.end + 1


def _vouched_for(db: Db, wing: str | None, most: int, found: Sequence[Said]) -> Iterator[Said]:
    """What the user put in the room `decisions` is one, however it is worded."""
    known = {said.row["document" if said.row["kind"] == "note" else "id"] for said in found}
    for row in points.in_room(db, wing, ROOM, most):
        is_note = row["kind"] == "note"
        if (
            row["room_by"].startswith(BY_HAND)
            and row["kind"] != "diary"
            and not (is_note and row["position"])
        ):
            yield from [] if row["document" if is_note else "id"] in known else [whole(row, "decision")]


def _superseded(db: Db, made: Sequence[Settled]) -> list[Settled]:
    """Marks those that the user replaced. Gives the notes that did, unless they are among them."""
    waiting, known, added = list(made), {each.said.row["id"]: each for each in made}, list[Settled]()
    while waiting:
        old = waiting.pop()
        for row in points.of_drawers(db, [n for part in old.parts if (n := part.row["superseded_by"])][:1]):
            if row["id"] not in known:
                known[row["id"]] = Settled(whole(row, "decision"))
                added.append(known[row["id"]])
                waiting.append(known[row["id"]])
            old.replaced_by = known[row["id"]].said
    return added


def _in_turn(oldest_first: Sequence[Settled]) -> Iterator[Settled]:
    """Each is held against those that stand when it is made. One that only repeats is left out."""
    standing: dict[tuple[str, str], list[Settled]] = defaultdict(list)
    named = {each.replaced_by.key for each in oldest_first if each.replaced_by}
    for new in oldest_first:
        keys = [(new.said.row["wing"], term) for term in sorted(new.choice.terms)]
        rivals = dict.fromkeys(
            old for key in keys for old in standing[key][-_COMPARED:] if not old.replaced_by
        )
        repeated = next((old for old in rivals if new.choice.repeats(old.choice)), None)
        if repeated and repeated.said.date and new.said.key not in named and not new.replaced_by:
            continue
        for old in rivals:
            if new.choice.replaces(old.choice) and _may_follow(new, old):
                old.replaced_by = new.said
        for key in keys:
            standing[key].append(new)
        yield new


def _may_follow(new: Settled, old: Settled) -> bool:
    """It is known to be the later. Two commits are on one matter only if they changed the same file."""
    in_one_talk = new.said.row["document"] == old.said.row["document"] and bool(new.said.speaker)
    paths = [set(each.said.labels.get("path", ())) for each in (new, old)]
    is_later = in_one_talk or "" < old.order[0] < new.order[0]
    return is_later and not (all(paths) and paths[0].isdisjoint(paths[1]))


def _reversed_outright(made: Sequence[Settled], reversals: Sequence[Said]) -> None:
    """By a record's own status, which may name the record that followed; or by a commit that quotes it."""
    by_key = {each.said.key: each for each in made}
    for said in sorted(reversals, key=lambda said: said.order):
        wing = said.row["wing"]
        if old := by_key.get(said.point.about):
            ours = (each.said for each in made if each is not old and each.said.row["wing"] == wing)
            old.replaced_by = next((new for new in ours if _names_record(said, new)), said)
        for old in () if said.point.about else made:
            if old.said.text in said.text and old.said.order < said.order and old.said.row["wing"] == wing:
                is_undone = old.replaced_by and old.replaced_by.text in said.text  # a revert of the revert
                old.replaced_by = None if is_undone else old.replaced_by or said


def _names_record(status: Said, other: Said) -> bool:
    own, its = (PurePosixPath(each.row["source"]) for each in (status, other))
    number, named = (re.search(r"\d+", text) for text in (its.name, status.text))
    same_number = bool(number and named and number[0].lstrip("0") == named[0].lstrip("0"))
    return own != its and own.parent == its.parent and (its.name in status.text or same_number)


def _asked(db: Db, said: Said) -> Said | None:
    position = said.row["position"]
    rows = points.around(db, said.row["document"], position - 2, position)
    before = [
        each
        for each in said_in(db, rows, ("question", "problem"))
        if each.order < said.order and each.row["thread"] == said.row["thread"]
    ]
    return before[-1] if before else None


def _after(db: Db, hit: Hit) -> list[str]:
    """The drawers in which what a hit raises may have been settled."""
    reach = 1 if hit.thread is None else 20
    rows = points.around(db, hit.document, hit.position + 1, hit.position + reach)
    return [
        row["id"]
        for row in rows
        if row["thread"] == hit.thread and (hit.thread is not None or _leans(db, row))
    ]


def _leans(db: Db, row: Row) -> bool:
    return any(said.point.alone < STANDS_ALONE for said in said_in(db, [row], KINDS))
