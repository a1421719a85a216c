"""Merges what two exports say of one conversation, with the same result in either order."""

from collections.abc import Iterable
from datetime import datetime

from palace_core.catalog import documents
from palace_core.catalog.database import Db
from palace_core.catalog.documents import HeldTurn, Record
from palace_core.model import Document
from palace_core.text import digest


def merged(db: Db, new: Record, document: Document, old: Record | None) -> tuple[Document, list[HeldTurn]]:
    """A snapshot together with what the palace holds of it. Any other document is taken as it is."""
    turns = held(document, digest(new.location, new.path))
    if not old or new.kind != "snapshot":
        return document, turns
    turns = merged_turns(documents.held_turns(db, new.id), turns)
    stored = documents.header(db, new.id).model_copy(
        update={"text": "" if turns else documents.text(db, new.id)}
    )
    return merged_header(stored, document, (old.location, old.path) == (new.location, new.path)), turns


def held(document: Document, origin: str) -> list[HeldTurn]:
    """A document's turns, each with an order and an id of its own."""
    turns: dict[str, HeldTurn] = {}
    for index, turn in enumerate(document.turns):
        key = turn.id
        if key in turns and turns[key].turn.text != turn.text:
            key = f"{key}#{index}"  # a parser's ids clash, which must not cost a message
        numbered = turn.model_copy(update={"id": key, "order": turn.order or (float(index),)})
        turns.setdefault(
            key, HeldTurn(numbered, f"{_moment(turn.edited)} {_moment(document.updated)}", origin)
        )
    return list(turns.values())


def merged_turns(old: Iterable[HeldTurn], new: Iterable[HeldTurn]) -> list[HeldTurn]:
    turns = {version.turn.id: version for version in old}
    for version in new:
        rival = turns.get(version.turn.id)
        # With nothing to tell their ages, a file that was rewritten is newer than it was before.
        rewritten = rival is not None and (rival.age, rival.origin) == (version.age, version.origin)
        if rival is None or rewritten or _rank(version) > _rank(rival):
            turns[version.turn.id] = version
    return list(turns.values())


def merged_header(old: Document, new: Document, rewritten: bool) -> Document:
    """The newer one's title and text, and the earlier of their dates."""
    if rewritten and old.updated == new.updated:
        winner = new
    else:
        winner = max(
            new, old, key=lambda d: (_moment(d.updated), len(d.text), d.text, d.title, d.source, d.wing)
        )
    return winner.model_copy(update={"date": min(filter(None, (old.date, new.date)), default=None)})


def _rank(version: HeldTurn) -> tuple[str, int, str]:
    return version.age, len(version.turn.text), version.turn.model_dump_json()


def _moment(time: datetime | None) -> str:
    return time.isoformat(timespec="microseconds") if time else "0"
