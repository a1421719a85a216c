"""The fact graph: who or what stands in which relation to what, and from when to when."""

import secrets
from collections.abc import Mapping
from typing import Literal

from palace_core.catalog import anchors, corrections, statements
from palace_core.catalog.database import Catalog, Db, mark_unscrubbed, value
from palace_core.catalog.entities import entity, key_of, make_alias, name_of
from palace_core.catalog.facts import select as _facts
from palace_core.catalog.filters import When, span
from palace_core.config import PalaceConfig
from palace_core.errors import NotFoundError, UsageError
from palace_core.model import now
from palace_core.pipeline.secrets import masked, masked_value
from palace_core.results import Fact, FactChange, FactStats
from palace_core.upkeep.scrub import scrub

SINGLE_VALUED = frozenset(
    [
        "age",
        "based_in",
        "born_in",
        "born_on",
        "deadline",
        "due_on",
        "employer",
        "has_status",
        "has_title",
        "job_title",
        "led_by",
        "lives_in",
        "located_in",
        "managed_by",
        "manager",
        "married_to",
        "owned_by",
        "reports_to",
        "status",
        "timezone",
        "version",
        "works_at",
        "works_for",
        "住在",
        "居住在",
        "位于",
        "就职于",
        "任职于",
        "汇报给",
        "状态",
        "版本",
    ]
)
_HOLDS_AT = "coalesce(f.valid_from, '') <= :at AND :at < coalesce(f.valid_to, '~')"
_TRIPLE = "(f.subject, f.predicate, f.object) = (:s, :p, :o)"
Direction = Literal["both", "outgoing", "incoming"]


class FactGraph:
    """`palace.facts`. Dates are `2025-03-01`, `2025-03`, or full ISO times; all are UTC."""

    def __init__(self, catalog: Catalog, config: PalaceConfig) -> None:
        self._catalog, self._masks = catalog, config.mask_secrets
        self._single_valued = SINGLE_VALUED | {key_of(name) for name in config.single_valued}

    def add(
        self,
        subject: str,
        predicate: str,
        object: str,
        *,
        valid_from: When = None,
        valid_to: When = None,
        drawer: str | None = None,
        source: str | None = None,
        confidence: float = 1.0,
        single: bool | None = None,
        recorded_at: When = None,
        revive: bool = True,
    ) -> FactChange:
        """Record a fact. Repeating one changes nothing.

        If the predicate holds one value at a time (`lives_in`, or any with `single=True`), this ends
        the value before it. A value from the past is itself ended by the one that came next. Without
        `revive`, a fact that was forgotten raises `NotFoundError`.
        """
        with self._catalog.write() as db:
            triple = self._triple(db, subject, predicate, object, create=True)
            if not revive and statements.was_forgotten(db, (triple["s"], triple["p"], triple["o"])):
                raise NotFoundError("that fact was forgotten, and so is not recorded again.")
            single = triple["p"] in self._single_valued if single is None else single
            more = {
                "source": source and self._masked(source),
                "confidence": confidence,
                "recorded": _start(recorded_at) or now(),
            }
            return _cited(db, _add(db, triple, _start(valid_from), _start(valid_to), single, more), drawer)

    def end(self, subject: str, predicate: str, object: str, *, at: When = None) -> Fact:
        """Say that a fact stopped being true, now or at `at`. It stays in the history."""
        with self._catalog.write() as db:
            return _end(db, self._triple(db, subject, predicate, object), _start(at) or now())

    def supersede(
        self, subject: str, predicate: str, old: str, new: str, *, at: When = None, drawer: str | None = None
    ) -> FactChange:
        """End one fact and start its successor at the same instant. `drawer` is the successor's source."""
        with self._catalog.write() as db:
            ended = _end(db, self._triple(db, subject, predicate, old), _start(at) or now())
            triple = self._triple(db, subject, predicate, new, create=True)
            more = {"source": None, "confidence": 1.0, "recorded": now()}
            change = _cited(db, _add(db, triple, ended.valid_to, None, False, more), drawer)
            return change.model_copy(update={"closed": (ended,)})

    def query(self, name: str, *, as_of: When = None, direction: Direction = "both") -> list[Fact]:
        """An entity's facts: all of them, or those true at `as_of` (for a day, at its end)."""
        sides = {
            "outgoing": "f.subject = :e",
            "incoming": "f.object = :e",
            "both": ":e IN (f.subject, f.object)",
        }
        if direction not in sides:
            raise UsageError(f'"{direction}" is not a direction. Choose from: {", ".join(sides)}.')
        with self._catalog.read() as db:
            when = f" AND {_HOLDS_AT}" if as_of else ""
            return _facts(db, sides[direction] + when, e=entity(db, name), at=span(as_of)[1] if as_of else "")

    def timeline(self, name: str | None = None) -> list[Fact]:
        """Oldest first, undated last."""
        if name:
            return self.query(name)
        with self._catalog.read() as db:
            return _facts(db, "1")

    def resolve(self, name: str) -> str | None:
        """The name that the graph knows an entity by, or None if it has never heard of it."""
        with self._catalog.read() as db:
            return name_of(db, entity(db, name))

    def alias(self, name: str, alias: str) -> None:
        """Make `alias` another name for an entity. Facts recorded under it move over."""
        with self._catalog.write() as db:
            make_alias(db, self._masked(name), self._masked(alias))

    def forget(self, fact_id: str) -> None:
        """Erase a fact that was never true, history and all. No later mine states it again."""
        with self._catalog.write() as db:
            if not statements.forget_fact(db, fact_id):
                raise NotFoundError(f'no fact has the id "{fact_id}". `palace facts timeline` lists them.')
            anchors.count_forgetting(db)
            mark_unscrubbed(db)
        scrub(self._catalog)

    def stats(self) -> FactStats:
        with self._catalog.read() as db:
            sql = f"SELECT count(*), total({_HOLDS_AT}), total(f.valid_to <= :at) FROM facts f"
            facts, current, expired = db.execute(sql, {"at": now()}).fetchone()
            return FactStats(
                entities=value(db, "SELECT count(*) FROM entities WHERE alias_of IS NULL"),
                facts=facts,
                current=int(current),
                expired=int(expired),
                predicates=[row[0] for row in db.execute("SELECT DISTINCT predicate FROM facts ORDER BY 1")],
            )

    def _triple(
        self, db: Db, subject: str, predicate: str, object: str, create: bool = False
    ) -> dict[str, str]:
        subject, predicate = self._masked(subject), self._masked(predicate)
        object = masked_value(predicate, object) if self._masks else object
        return {"s": entity(db, subject, create), "p": key_of(predicate), "o": entity(db, object, create)}

    def _masked(self, text: str) -> str:
        return masked(text) if self._masks else text


def _cited(db: Db, change: FactChange, drawer: str | None) -> FactChange:
    """A fact that was known already keeps the citation that it has."""
    if drawer and not value(db, "SELECT 1 FROM drawers WHERE id = ?", drawer):
        raise NotFoundError(f'no drawer has the id "{drawer}", so a fact cannot cite it.')
    if not drawer or change.fact.drawer:
        return change
    corrections.cite(db, change.fact.id, drawer)
    return change.model_copy(update={"fact": change.fact.model_copy(update={"drawer": drawer})})


def _add(
    db: Db,
    triple: dict[str, str],
    start: str | None,
    end: str | None,
    single: bool,
    more: Mapping[str, object],
) -> FactChange:
    if start and end and end < start:
        raise UsageError(f"a fact cannot end ({end}) before it starts ({start}).")
    for known in _facts(db, _TRIPLE, **triple):
        covers = (
            end is None and known.valid_to is None and (start is None or (known.valid_from or "") <= start)
        )
        if covers or (known.valid_from == start and (known.valid_to == end or (start and end is None))):
            return FactChange(fact=known, new=False)
    closed = []
    if single:
        at = start or now()
        rivals = _facts(db, "(f.subject, f.predicate) = (:s, :p) AND f.object != :o", **triple)
        if end is None:
            closed = [_close(db, r, at) for r in rivals if (r.valid_from or "") <= at < (r.valid_to or "~")]
            end = min((r.valid_from for r in rivals if r.valid_from and r.valid_from > at), default=None)
            start = at if rivals else start
    fact_id = secrets.token_hex(10)
    db.execute(
        "INSERT INTO facts (id, subject, predicate, object, valid_from, valid_to, recorded_at,"
        " confidence, source)"
        " VALUES (:id, :s, :p, :o, :start, :end, :recorded, :confidence, :source)",
        {"id": fact_id, "start": start, "end": end, **triple, **more},
    )
    return FactChange(fact=_facts(db, "f.id = :id", id=fact_id)[0], new=True, closed=tuple(closed))


def _end(db: Db, triple: dict[str, str], at: str) -> Fact:
    still_open = _facts(
        db, f"{_TRIPLE} AND (f.valid_to IS NULL OR f.valid_to > :at)", **triple, at=max(at, now())
    )
    if not still_open:
        current = _facts(db, "f.subject = :s AND f.valid_to IS NULL", **triple)[:10]
        hint = "; ".join(f"{f.subject} {f.predicate} {f.object}" for f in current) or "none"
        raise NotFoundError(
            f'"{" ".join(triple.values())}" is not an open fact. Open facts of that subject: {hint}.'
        )
    start = max(fact.valid_from or "" for fact in still_open)
    if at[:10] < start[:10]:
        raise UsageError(f"that fact starts at {start}, so it cannot end at {at}.")
    return [_close(db, fact, max(at, start)) for fact in still_open][-1]


def _close(db: Db, fact: Fact, at: str) -> Fact:
    db.execute("UPDATE facts SET valid_to = ?, ended_at = ? WHERE id = ?", (at, now(), fact.id))
    return _facts(db, "f.id = :id", id=fact.id)[0]


def _start(when: When) -> str | None:
    return span(when)[0] if when else None
