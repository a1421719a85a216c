"""Lenient access to export records. No vendor documents them, so any key may be absent or odd."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from palace_core import Skip

Record = dict[str, Any]
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECONDS_FROM = 1e11


def record(value: Any) -> Record:
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def records(value: Any) -> list[Record]:
    return [item for item in listed(value) if isinstance(item, dict)]


def string(*values: Any) -> str:
    """The first of the values that is a string, and not a blank one."""
    return next((value for value in values if isinstance(value, str) and value.strip()), "")


def identifier(*values: Any) -> str:
    """Like `string`, for ids, which tools also write as numbers."""
    return string(*(str(value) if type(value) is int else value for value in values))


def moment(value: Any) -> datetime | None:
    """A time given as ISO 8601, or as seconds or milliseconds since 1970."""
    try:
        if isinstance(value, str) and not value.replace(".", "", 1).isdigit():
            time = datetime.fromisoformat(value)
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        seconds = float(value)
        return EPOCH + timedelta(seconds=seconds / 1000 if seconds > _MILLISECONDS_FROM else seconds)
    except (TypeError, ValueError, OverflowError):
        return None


def joined(pieces: Iterable[str], between: str = "\n\n") -> str:
    return between.join(piece.strip("\r\n").rstrip() for piece in pieces if piece.strip())


def file_note(name: str) -> str:
    """How a turn names an upload."""
    return f"[file: {name}]" if name else ""


def content_id(*values: Any) -> str:
    """An id for what its service gave none."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:32]


class Tally(Counter[str]):
    """Counts the messages and blocks that were left out, by reason."""

    def add(self, reason: str, kind: Any = None) -> None:
        self[reason if kind is None else f'{reason} "{string(kind)[:60]}"'] += 1

    def skips(self, path: str) -> list[Skip]:
        return [Skip(path=path, reason=why, count=count, part=True) for why, count in self.items() if count]
