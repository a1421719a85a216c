"""Merges what two exports say of one conversation, with the same result in either order."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from palace_core.catalog.documents import HeldTurn
from palace_core.model import Document, Section, Turn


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


def spoken(turn: Turn) -> str:
    return f"{turn.speaker}: {turn.text}" if turn.speaker else turn.text


def rendered(document: Document, turns: Sequence[Turn]) -> Document:
    """The conversation as text, with a section for each turn."""
    lines, sections, start = [spoken(turn) + "\n" for turn in turns], [], 0
    for line in lines:
        sections.append(Section(start=start))
        start += len(line)
    return document.model_copy(
        update={"turns": tuple(turns), "text": "".join(lines), "sections": tuple(sections)}
    )


def _rank(version: HeldTurn) -> tuple[str, int, str]:
    return version.age, len(version.turn.text), version.turn.model_dump_json()


def _moment(time: datetime | None) -> str:
    return time.isoformat(timespec="microseconds") if time else "0"
