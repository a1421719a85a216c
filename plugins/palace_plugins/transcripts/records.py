"""Reads JSON lines that another program is still writing, and whose shape changes with its version."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Any, TextIO

from palace_core import Entry, PalaceError

MAX_LINE_CHARACTERS = 64 * 2**20
MAX_JSON_BYTES = 256 * 2**20
BAD_LINE = "a line that is not a JSON object, such as a half-written last one"
LONG_LINE = f"a line over the limit of {MAX_LINE_CHARACTERS >> 20} MB"
_NOT_LINES = re.compile(r"\s*+(?:\{[ \t]*[\r\n]|\[\s*\{)")
_VALUE = re.compile(r"\S")

Record = dict[str, Any]


def records(entry: Entry, left_out: Counter[str]) -> Iterator[Record]:
    """Each line's object. A bad line costs that line alone."""
    if entry.suffix != ".zst" and _NOT_LINES.match(entry.head):
        yield from _whole(entry.read_text(MAX_JSON_BYTES))
        return
    with _open(entry) as stream:
        while line := stream.readline(MAX_LINE_CHARACTERS):
            if len(line) == MAX_LINE_CHARACTERS and not line.endswith("\n"):
                left_out[LONG_LINE] += 1
                while (line := stream.readline(2**20)) and not line.endswith("\n"):
                    pass
            elif record := decoded(line):
                yield record
            elif line.strip():
                left_out[BAD_LINE] += 1


def first_records(entry: Entry) -> list[Record]:
    """For sniffing, since one pasted image makes a line longer than the head."""
    with suppress(PalaceError):
        return list(islice(records(entry, Counter()), 50))
    return []


def _whole(text: str) -> Iterator[Record]:
    """Indented objects, or an array of them, as `jq` rewrites a log."""
    decoder, end = json.JSONDecoder(strict=False), 0
    while start := _VALUE.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            raise PalaceError(
                f"not valid JSON ({error}); mend it, or mine it again once it is written"
            ) from None
        yield from map(mapping, value if isinstance(value, list) else [value])


def _open(entry: Entry) -> TextIO:
    if entry.suffix == ".zst":
        return io.TextIOWrapper(io.BufferedReader(_Zstandard(entry)), "utf-8-sig", "replace")
    return entry.open_text()


def decoded(text: str) -> Record:
    """The object in that text, or an empty one."""
    with suppress(ValueError, RecursionError):
        return mapping(json.loads(text.strip("\ufeff\0, \n"), strict=False))
    return {}


def mapping(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def blocks(content: object) -> list[Record]:
    """Content is a string, one block, or a list of both."""
    parts = content if isinstance(content, list) else [content]
    return [
        {"type": "text", "text": p} if isinstance(p, str) else p for p in parts if isinstance(p, str | dict)
    ]


def prose(content: object) -> str:
    return "\n\n".join(text for block in blocks(content) if (text := string(block.get("text"))).strip())


def moment(value: object) -> datetime | None:
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, int | float):
            return datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
        time = datetime.fromisoformat(string(value).strip())
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None


class _Zstandard(io.RawIOBase):
    """A compressed file's bytes, up to a limit on how far they expand."""

    MAX_RATIO = 1000

    def __init__(self, entry: Entry) -> None:
        import zstandard

        self._stream = zstandard.ZstdDecompressor().stream_reader(entry.open(), read_across_frames=True)
        self._damage = zstandard.ZstdError
        self._allowed = max(self.MAX_RATIO * entry.size, MAX_LINE_CHARACTERS)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = self._stream.readinto(buffer)
        except self._damage as error:
            raise PalaceError(f"not a readable .zst file ({error}); copy it again") from None
        self._allowed -= count
        if self._allowed < 0:
            raise PalaceError(f"it expands over {self.MAX_RATIO} times; if you trust it, decompress it first")
        return count

    def close(self) -> None:
        self._stream.close()  # type: ignore[no-untyped-call]
        super().close()
