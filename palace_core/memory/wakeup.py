"""The few lines that an agent reads first. Fewer lines are better than filler."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from palace_core.api.results import Fact, WakeUp
from palace_core.catalog import facts, lookup, points
from palace_core.catalog.filters import Filter
from palace_core.catalog.sql import Db
from palace_core.catalog.terms import folded
from palace_core.memory import aaak
from palace_core.memory.decisions import ROOM, Settled, settled
from palace_core.memory.said import Said, one_line, said_in, telling_terms, whole

_HEADINGS = {
    "ID": "",
    "PROJECT": "Project:",
    "RULE": "Standing instructions:",
    "FACT": "Facts:",
    "DEC": "Decisions:",
    "PREF": "Preferences:",
    "NOTE": "Notes:",
    "LAST": "Last conversation:",
}
_LOOKED_AT, _OFFERED, _LONGEST, _ID = 200, 30, 280, 6
_CLEAR, _SURE, _SAME_MATTER = 0.5, 0.5, 0.6
_A_SETTING = re.compile(r'"?[\w-]+"? ?[:=]')
_SPEAKS_OF_SELF = re.compile(r"\b(?:I|[Mm]y)\b|我(?![们們])")


class _Line(NamedTuple):
    label: str
    text: str
    said: Said | None = None


def wake_up(
    db: Db, count: Callable[[str], int], identity: str, wing: str | None, tokens: int, shorthand: bool
) -> WakeUp:
    current, ended = _facts(db, wing)
    joint = "→" if shorthand else " "
    queues = [
        _instructions(db, wing),
        [
            _Line("FACT", joint.join([f.subject, f.predicate.replace("_", " "), f.object]))
            for f in current[:_OFFERED]
        ],
        *(_distinct(lines, current, ended) for lines in (_decisions(db, wing), *_notes_and_likes(db, wing))),
    ]
    # The kinds take turns, so that none crowds out the others. The identity goes first, up to half.
    in_turn = [line for line in chain(*zip_longest(*queues)) if line]
    first, own = len(queues), _identity(identity)
    rest = [*_project(db, wing), *in_turn[:first], *_last(db, wing), *in_turn[first:], *own]
    lines: list[_Line] = []
    for line, budget in [*((line, tokens // 2) for line in own), *((line, tokens) for line in rest)]:
        if (
            all(line.text != other.text for other in lines)
            and count(_rendered([*lines, line], shorthand)) <= budget
        ):
            lines.append(line)
    text = _rendered(lines, shorthand)
    quoted = (line.said for label in _HEADINGS for line in lines if line.label == label and line.said)
    return WakeUp(text=text, tokens=count(text), quotes=tuple(said.quote() for said in quoted))


def _identity(text: str) -> list[_Line]:
    parts = re.split(r"\n|(?<=[.!?])\s+(?=[A-Z])|(?<=[。！？])", text)
    return [_Line("ID", part.strip()) for part in parts if part.strip()]


def _newest(db: Db, wing: str | None, *kinds: str) -> list[Said]:
    rows = points.holding(db, Filter(wing, points=kinds), _LOOKED_AT)
    found = said_in(db, (row for row in rows if not row["superseded_by"]), kinds)
    return sorted(
        (said for said in found if len(said.text) <= _LONGEST), key=lambda said: said.order, reverse=True
    )


def _project(db: Db, wing: str | None) -> Iterator[_Line]:
    """Where there are several projects, only what each is."""
    found = sorted(
        _newest(db, wing, "purpose", "build", "test"), key=lambda s: (s.point.strength, -len(s.text), s.key)
    )
    best = {(said.row["wing"], said.point.kind): said for said in found}
    wings = sorted({name for name, _ in best})
    for name in wings[:3]:
        openings = (
            {"purpose": f"{name}: "}
            if len(wings) > 1
            else {"purpose": "", "build": "Build: ", "test": "Test: "}
        )
        for kind, opening in openings.items():
            if said := best.get((name, kind)):
                where = (
                    f" in {said.row['source']}" if kind != "purpose" and _A_SETTING.match(said.text) else ""
                )
                yield _Line("PROJECT", opening.replace(":", f"{where}:") + said.line, said)


def _last(db: Db, wing: str | None) -> Iterator[_Line]:
    for row in points.holding(db, Filter(wing, points=("request",)), 1):
        rows = points.around(db, row["document"], row["position"], row["position"] + _LOOKED_AT * 10)
        request, *outcome = said_in(db, rows, ("request", "outcome"))
        title = one_line(row["title"])
        if title and title.rstrip("….")[:40] not in request.line and request.line[:40] not in title:
            yield _Line("LAST", " ".join(filter(None, [request.date[:10], title])))
        for said in (request, *outcome):
            if len(said.text) <= _LONGEST:
                yield _Line("LAST", f"{said.speaker}: {said.line}".removeprefix(": "), said)


def _instructions(db: Db, wing: str | None) -> list[_Line]:
    clear = (said for said in _newest(db, wing, "instruction") if said.point.alone >= _CLEAR)
    return _distinct((_Line("RULE", said.line, said) for said in clear), (), ())


def _decisions(db: Db, wing: str | None) -> Iterator[_Line]:
    """In a team's chat, what one member decided alone comes last."""

    def is_personal(each: Settled) -> bool:
        said = each.said
        return "channel" in said.labels and not each.acceptances and bool(_SPEAKS_OF_SELF.match(said.text))

    for each in sorted(settled(db, wing, _LOOKED_AT), key=is_personal):
        said = each.said
        is_clear = said.point.alone >= _CLEAR or said.row["kind"] == "note"
        if each.is_sure and is_clear and not each.replaced_by and len(said.text) <= _LONGEST:
            yield _line("DEC", said)


def _notes_and_likes(db: Db, wing: str | None) -> tuple[list[_Line], list[_Line]]:
    """What a team's members like is not the user's preference."""
    notes, likes = list[_Line](), list[_Line]()
    for row in points.written(db, Filter(wing), _LOOKED_AT):
        found = sorted(
            said_in(db, [row], ("decision", "preference", "fact")), key=lambda said: -said.point.alone
        )
        kinds, said = {each.point.kind for each in found}, whole(row, "fact")
        said = said if len(said.text) <= _LONGEST else next(iter(found), said)
        if not (
            row["superseded_by"] or row["room"] == ROOM or "decision" in kinds or len(said.text) > _LONGEST
        ):
            is_liked = "preference" in kinds or row["room"] == "preferences"
            (likes if is_liked else notes).append(_line("PREF" if is_liked else "NOTE", said))
    for said in _newest(db, wing, "preference"):
        is_own = said.row["room"] == "preferences" or (
            said.point.role == "user" and "channel" not in said.labels
        )
        if is_own and said.point.alone >= _CLEAR and said.point.strength >= _SURE:
            likes.append(_line("PREF", said))
    return likes, notes


def _line(label: str, said: Said) -> _Line:
    needs_name = said.speaker and _SPEAKS_OF_SELF.search(said.text)
    return _Line(label, f"{said.speaker}: {said.line}" if needs_name else said.line, said)


def _distinct(lines: Iterable[_Line], current: Sequence[Fact], ended: Sequence[Fact]) -> list[_Line]:
    """Of two on one matter, the later is taken."""
    chosen: list[_Line] = []
    for line in lines:
        if (said := line.said) and len(chosen) < _OFFERED and not _is_outdated(said, current, ended):
            rivals = (other.said for other in chosen if other.said)
            chosen += [] if any(said.overlap(other) >= _SAME_MATTER for other in rivals) else [line]
    return chosen


def _facts(db: Db, wing: str | None) -> tuple[list[Fact], list[Fact]]:
    """Those that hold, the wing's own first, and those that ended lately. None is about another wing."""
    own = folded(wing or "")
    others = {folded(name) for name, _ in lookup.rooms(db)} - {own} if wing else set()

    def names(fact: Fact) -> set[str]:
        return {folded(fact.subject), folded(fact.object)}

    told = (fact for fact in facts.latest_told(db, wing, 2 * _OFFERED) if fact.current)
    ours = [fact for fact in told if own in names(fact) or fact.drawer or names(fact).isdisjoint(others)]
    return sorted(ours, key=lambda fact: own not in names(fact)), facts.latest_ended(db, _OFFERED)


def _is_outdated(said: Said, current: Sequence[Fact], ended: Sequence[Fact]) -> bool:
    """It is cited by a fact that has ended, or names that fact's object and nothing that replaced it."""

    def is_named(name: str) -> bool:
        return bool(wanted := telling_terms(name)) and wanted <= said.terms

    for fact in ended:
        now = (f.object for f in current if (f.subject, f.predicate) == (fact.subject, fact.predicate))
        if fact.drawer == said.row["id"] or (is_named(fact.object) and not any(map(is_named, now))):
            return True
    return False


def _rendered(lines: Sequence[_Line], shorthand: bool) -> str:
    rows = []
    for label, heading in _HEADINGS.items():
        if texts := [_cited(line, shorthand) for line in lines if line.label == label]:
            plain = [heading, *(f"- {text}" for text in texts)] if heading else [" ".join(texts)]
            rows += [aaak.field(label, texts)] if shorthand else plain
    return "\n".join(rows)


def _cited(line: _Line, shorthand: bool) -> str:
    """A note is its own source."""
    if not line.said or line.said.row["kind"] == "note":
        return line.text
    drawer = line.said.row["id"][:_ID]
    return f"{line.text.rstrip('.。')}@{drawer}" if shorthand else f"{line.text} [{drawer}]"
