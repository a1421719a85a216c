"""Reads a JSON array item by item, so that memory follows the largest item and not the file."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, TextIO

from pydantic_core import from_json

from palace_core import Entry, PalaceError

MAX_ITEM_CHARS = 64 * 2**20
MAX_NESTING = 10_000
MAX_DAMAGED_ITEMS = 100
_MAX_CHAT_DEPTH = 8
_READ_CHARS = 2**20
_LOOKAHEAD = 64

_DECODER = json.JSONDecoder(strict=False)
_CONTENT = re.compile(r"[^\s,\ufeff\x00\x1a]")
_MARK = re.compile(r'["\[\]{},]')
_STRING_BODY = re.compile(r'(?:[^"\\]++|\\.)*+', re.DOTALL)
_REFUSED_IN_PREVIEW = re.compile(r"[\x00-\x1f]|\\u[dD][0-9a-fA-F]{3}")
_CUT_OFF = "the file is cut off or damaged, so its end was not read; download or unzip the export again"


@dataclass(frozen=True)
class Damaged:
    """Stands in for an item that could not be read."""

    reason: str


def preview(entry: Entry) -> list[Any]:
    """The items that a JSON file begins with, the last perhaps incomplete. Empty for any other file."""
    if not entry.head_bytes.lstrip(b"\xef\xbb\xbf\xfe\xff\0 \t\r\n").startswith((b"[", b"{")):
        return []
    text = _REFUSED_IN_PREVIEW.sub(" ", entry.head)
    while text:
        try:
            value = from_json(text, allow_partial="trailing-strings")
        except ValueError:
            text = text[: len(text) // 2]  # what precedes the damage may still tell the format
        else:
            return value if isinstance(value, list) else [value]
    return []


class Items:
    """The items of a file's array, be it at the top or under the key `wrapper`.

    Any other object at the top is an item itself, so one bare conversation or one a line reads too.
    Iterating raises `PalaceError` where the rest of the file cannot be read.
    """

    def __init__(self, entry: Entry, wrapper: str = "") -> None:
        self.fields: dict[str, Any] = {}
        """The keys that stood beside `wrapper`."""
        self._entry, self._wrapper = entry, wrapper

    def __iter__(self) -> Iterator[Any]:
        with self._entry.open_text() as stream:
            reader = _Reader(stream)
            for opening in reader.openings():
                yield from reader.array() if opening == "[" else self._object(reader)

    def _object(self, reader: "_Reader") -> Iterator[Any]:
        fields: dict[str, Any] = {}
        wrapped = False
        for key in reader.names():
            if key == self._wrapper and reader.peek() == "[":
                wrapped, self.fields = True, fields
                yield from reader.array()
            else:
                fields[key] = reader.value()
        if not wrapped:
            yield next((value for value in fields.values() if isinstance(value, Damaged)), fields)


class Chats:
    """Each object with `messages`, at the top of a file or below the keys `within`, and its messages.

    Take all of a chat's messages before the next chat. They are streamed if the keys `header` precede
    them, and else held until the chat ends. Iterating raises as with `Items`.
    """

    def __init__(self, entry: Entry, header: Collection[str], within: Collection[str] = ()) -> None:
        self.beside: list[str] = []
        """The top object's other keys, if it is no chat itself."""
        self._entry, self._header, self._within = entry, header, within

    def __iter__(self) -> Iterator[tuple[dict[str, Any], Iterator[Any]]]:
        with self._entry.open_text() as stream:
            reader = _Reader(stream)
            for _ in reader.openings():
                yield from self._below(reader, 0)

    def _below(self, reader: "_Reader", depth: int) -> Iterator[tuple[dict[str, Any], Iterator[Any]]]:
        if depth > _MAX_CHAT_DEPTH:
            raise PalaceError(f"its chats are nested over {_MAX_CHAT_DEPTH} deep; export it again")
        if reader.peek() == "{":
            yield from self._object(reader, depth)
        elif reader.take("["):
            while not reader.take("]"):
                yield from self._below(reader, depth + 1)
        elif isinstance(reader.value(), Damaged):
            raise PalaceError(_CUT_OFF)

    def _object(self, reader: "_Reader", depth: int) -> Iterator[tuple[dict[str, Any], Iterator[Any]]]:
        fields: dict[str, Any] = {}
        held: list[Any] = []
        is_chat = False
        for key in reader.names():
            if key == "messages":
                is_chat = True
                if reader.peek() != "[":
                    held.append(Damaged('"messages" is not a list'))
                    reader.value()
                elif all(name in fields for name in self._header):
                    yield fields, reader.array()
                else:
                    held += reader.array()
            elif key in self._within:
                yield from self._below(reader, depth + 1)
            else:
                fields[key] = reader.value()
        if held:
            yield fields, iter(held)
        if not (depth or is_chat):
            self.beside += fields


class _Reader:
    def __init__(self, stream: TextIO) -> None:
        self._stream, self._buffer, self._at, self._damaged = stream, "", 0, 0

    def peek(self) -> str:
        """The next character that is no space or comma, or nothing at the end of the file."""
        while not (found := _CONTENT.search(self._buffer, self._at)):
            self._at = len(self._buffer)
            if not self._read_on():
                return ""
        self._at = found.start()
        return found[0]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def openings(self) -> Iterator[str]:
        """The bracket that opens each value at the top. The caller reads the value."""
        if not self.peek():
            raise PalaceError("the file is empty; download or unzip the export again")
        while opening := self.peek():
            if opening not in "[{":
                raise PalaceError("it holds text that is not JSON; download or unzip the export again")
            yield opening

    def names(self) -> Iterator[str]:
        """An object's keys. The caller reads each one's value."""
        self.take("{")
        while not self.take("}"):
            key = self.value()
            if not isinstance(key, str) or not self.take(":"):
                raise PalaceError(_CUT_OFF)
            yield key

    def array(self) -> Iterator[Any]:
        self.take("[")
        while not self.take("]"):
            yield self.value()

    def value(self) -> Any:
        if not self.peek():
            raise PalaceError(_CUT_OFF)
        if len(self._buffer) - self._at < _LOOKAHEAD:
            self._read_on()  # the first half of a number is a number too
        while True:
            try:
                value, self._at = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                at_end = error.msg.startswith("Unterminated") or error.pos > len(self._buffer) - _LOOKAHEAD
                reason = f"it is not valid JSON ({error.msg})"
            except RecursionError:
                at_end, reason = False, "it is nested too deeply"
            except ValueError:
                at_end, reason = False, "it holds a number of thousands of digits"
            else:
                return value
            if at_end and len(self._buffer) - self._at >= MAX_ITEM_CHARS:
                return self._pass_over(f"it is over the limit of {MAX_ITEM_CHARS >> 20} MB")
            if not (at_end and self._read_on()):
                return self._pass_over(reason)

    def _read_on(self) -> bool:
        """Drop what is used up and double the rest, so that trying an item again stays linear."""
        kept = len(self._buffer) - self._at
        more = self._stream.read(max(_READ_CHARS, min(kept, MAX_ITEM_CHARS - kept)))
        if more:
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    def _pass_over(self, reason: str) -> Damaged:
        """Find where a bad item ends by its brackets and quotes alone, keeping none of it."""
        self._damaged += 1
        if self._damaged > MAX_DAMAGED_ITEMS:
            raise PalaceError(f"over {MAX_DAMAGED_ITEMS} items are damaged; download the export again")
        depth = 0
        while True:
            mark = self._next_mark()
            depth += (mark in "[{") - (mark in "]}")
            if depth > MAX_NESTING:
                raise PalaceError(f"it is nested over {MAX_NESTING:,} deep; download the export again")
            if depth < 0 and mark == "]":
                self._at -= 1  # it closes the array that holds the item
            if depth <= 0:
                return Damaged(reason)

    def _next_mark(self) -> str:
        """The next bracket or comma outside a string."""
        in_string = False
        while True:
            if in_string and (body := _STRING_BODY.match(self._buffer, self._at)):
                self._at = body.end()
                if self._buffer.startswith('"', self._at):
                    self._at, in_string = self._at + 1, False
                    continue
            elif found := _MARK.search(self._buffer, self._at):
                self._at, in_string = found.end(), found[0] == '"'
                if not in_string:
                    return found[0]
                continue
            else:
                self._at = len(self._buffer)
            if not self._read_on():
                raise PalaceError(_CUT_OFF)
