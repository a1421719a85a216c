"""The tools that answer from a palace's points: what was decided, what happened, and who knows."""

from collections.abc import Iterable
from typing import Any

from palace_core import Decision, Palace, Quote
from palace_plugins.mcp.arguments import Limit, place
from palace_plugins.mcp.replies import Quoting, clip, fitting

_MOST = 100


class Summary(Quoting):
    results: list[dict[str, Any]]
    more: str | None = None


def decisions(
    palace: Palace,
    topic: str | None = None,
    wing: str | None = None,
    since: str | None = None,
    limit: Limit = 10,
) -> Summary:
    """What was decided, by whom and why, newest first. One with replaced_by no longer holds."""
    found = palace.decided(topic, min(limit, _MOST) + 1, wing=place(palace, wing)[0], since=since)
    return _summary(map(_decision, found[:limit]), len(found))


def digest(palace: Palace, since: str = "7d", until: str | None = None, wing: str | None = None) -> Summary:
    """By room: decisions, problems solved, open questions, releases."""
    found = palace.digest(since, until, wing=place(palace, wing)[0], limit=3)
    if not found.rooms and found.latest:
        return Summary(results=[], more=f"Nothing notable. The newest drawer is of {found.latest[:10]}.")
    rooms = (
        _given(
            room=f"{room.wing}/{room.room}",
            decisions=list(map(_decision, room.decisions)),
            solved=[_given(**{name: _cited(part) for name, part in each}) for each in room.solved],
            open=list(map(_cited, room.open)),
            releases=list(map(_cited, room.releases)),
            left_out=room.left_out,
        )
        for room in found.rooms
    )
    return _summary(rooms, len(found.rooms))


def experts(palace: Palace, topic: str, wing: str | None = None) -> Summary:
    """Who answered on a topic, or changed that code or path."""
    found = palace.experts(topic, wing=place(palace, wing)[0])
    people = (
        _given(
            name=clip(each.name),
            answers=each.answers,
            changes=each.changes,
            evidence=list(map(_cited, each.evidence)),
        )
        for each in found
    )
    return _summary(people, len(found))


def _summary(results: Iterable[dict[str, Any]], total: int) -> Summary:
    shown = fitting(results)
    return Summary(results=shown, more="There are more: narrow the question." if len(shown) < total else None)


def _decision(found: Decision) -> dict[str, Any]:
    grounds = {name: _cited(getattr(found, name)) for name in ("asked", "accepted", "why", "replaced_by")}
    return _given(decision=_cited(found), by=[clip(name, 200) for name in found.by[:10]], **grounds)


def _cited(quote: Quote | None) -> str | None:
    """With the id for get_drawer."""
    if not quote:
        return None
    origin = " ".join(
        filter(None, [quote.drawer[:8], (quote.date or "")[:10], clip(quote.speaker or quote.source, 100)])
    )
    return f"[{origin}] {clip(quote.text, 500)}"


def _given(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
