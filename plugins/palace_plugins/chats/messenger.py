"""What Discord's and Telegram's exports share: a file of chats, each with its messages in a row.

A message lies in the day on which it was written, even a reply: its parent may be missing from an export,
and a message that changed its document from one export to the next would be stored twice.
"""

import re
from abc import abstractmethod
from collections.abc import Iterator
from datetime import datetime
from typing import Any, Protocol

from palace_core import Document, Entry, Failure, PalaceError, Parsed, Skip, Turn
from palace_plugins.chats.fields import Record, Tally, record
from palace_plugins.chats.parser import SURE, ExportParser
from palace_plugins.chats.stream import Chats, Damaged, preview

_HELD_TURNS = 5000
_NUMBER = re.compile(r"-?\d{1,30}", re.ASCII)


class Chat(Protocol):
    def turn(self, message: Record) -> Turn | None:
        """None for what it counted as left out."""

    def head(self, day: str) -> Document:
        """The document for the turns of that day, as yet without them."""


def place(time: datetime, key: str) -> tuple[float, ...]:
    """By time, then by id. That comes in halves, since a float would round one of Discord's."""
    return (time.timestamp(), *map(float, divmod(int(key) if _NUMBER.fullmatch(key) else 0, 2**32)))


def link(label: str, address: str) -> str:
    return f"{label} ({address})" if label and address and label != address else label or address


class MessengerParser(ExportParser):
    defers = True
    marks: tuple[bytes, ...]
    """An export has one of these near its start. They spare other files a look as JSON."""
    header: tuple[str, ...]
    within: tuple[str, ...] = ()
    """With `header`, as `Chats` takes them."""

    @abstractmethod
    def _is_export(self, top: Record) -> bool: ...

    @abstractmethod
    def _chat(self, fields: Record, tally: Tally) -> Chat: ...

    def _confidence(self, entry: Entry) -> float:
        if entry.is_dir or entry.is_archive or b"{" not in entry.head_bytes[:256]:
            return 0.0
        head = entry.head_bytes.replace(b"\0", b"")
        first = preview(entry)[:1] if any(mark in head for mark in self.marks) else []
        return SURE if first and self._is_export(record(first[0])) else 0.0

    def _is_main_part(self, entry: Entry) -> bool:
        return bool(self._confidence(entry))

    def _named_like_export(self, entry: Entry) -> bool:
        return False

    def _side_file(self, entry: Entry) -> str | None:
        return None  # downloaded files are for the parsers of their own formats

    def _read(self, entry: Entry) -> Iterator[Parsed]:
        tally, chats, found = Tally(), Chats(entry, self.header, self.within), False
        days: _Days | None = None
        try:
            for fields, messages in chats:
                days = _Days(self._chat(fields, tally), tally)
                for number, message in enumerate(messages, 1):
                    found = True
                    try:
                        yield from days.add(message)
                    except PalaceError as error:
                        yield Failure(path=entry.path, reason=f"message {number}{days.where}: {error}")
                yield from days.documents()
        except Exception as error:  # zips fail in many ways, and what was read must not be lost
            yield from days.documents() if days else ()
            yield Failure(path=entry.path, reason=str(error) or type(error).__name__)
        else:
            if not found:
                yield Skip(path=entry.path, reason=f"{self.service} export: it holds no messages")
        for key in chats.beside:
            tally.add("account details under", key)
        yield from tally.skips(entry.path)


class _Days:
    """Gathers one chat's turns into documents, and lets go of them before they are many."""

    def __init__(self, chat: Chat, tally: Tally) -> None:
        self._chat, self._tally = chat, tally
        self._held: dict[str | None, tuple[Document, dict[str, Turn]]] = {}
        self._head, self._day, self._count = Document(), "", 0

    @property
    def where(self) -> str:
        return f" of {channel}" if (channel := self._chat.head("").channel) else ""

    def add(self, message: Any) -> Iterator[Document]:
        if isinstance(message, Damaged):
            raise PalaceError(f"{message.reason}; mend it, or export the chat again")
        if not isinstance(message, dict):
            self._tally.add("an array item that is no message")
        elif (turn := self._chat.turn(message)) and turn.time:
            if (day := turn.time.date().isoformat()) != self._day:
                self._head, self._day = self._chat.head(day), day
            if self._count >= _HELD_TURNS and self._head.id not in self._held:
                yield from self.documents()
            self._keep(turn)

    def _keep(self, turn: Turn) -> None:
        _, turns = self._held.setdefault(self._head.id, (self._head, {}))
        if other := turns.get(turn.id):
            self._tally.add("a second copy of a message")
            turn = max(other, turn, key=lambda t: (t.edited.timestamp() if t.edited else 0, len(t.text)))
        turns[turn.id] = turn
        self._count += 1

    def documents(self) -> Iterator[Document]:
        held, self._held, self._count = self._held, {}, 0
        for head, by_id in held.values():
            turns = tuple(sorted(by_id.values(), key=lambda turn: turn.order))
            times = [time for turn in turns for time in (turn.time, turn.edited) if time]
            yield head.model_copy(
                update={"turns": turns, "date": head.date or min(times), "updated": max(times)}
            )
