"""The names that a user gave to Codex sessions: `~/.codex/session_index.jsonl`."""

from collections import Counter
from contextlib import suppress
from weakref import WeakKeyDictionary

from palace_core import Entry, PalaceError
from palace_plugins.transcripts.records import records, string

_DEPTH = 5
"""From a rollout in `sessions/YYYY/MM/DD` up to Codex's home."""


class SessionNames:
    def __init__(self) -> None:
        self._by_home: WeakKeyDictionary[Entry, dict[str, str]] = WeakKeyDictionary()

    def of(self, session: str, rollout: Entry) -> str:
        folder = rollout.above
        for _ in range(_DEPTH):
            if folder and folder.name in ("sessions", "archived_sessions") and (home := folder.above):
                if home not in self._by_home:
                    self._by_home[home] = _names(home)
                return self._by_home[home].get(session, "")
            folder = folder and folder.above
        return ""


def _names(home: Entry) -> dict[str, str]:
    """The last line about a session wins. Without the index, the first prompt is title enough."""
    with suppress(OSError, PalaceError):
        if index := home.child("session_index.jsonl"):
            lines = records(index, Counter())
            return {string(line.get("id")): string(line.get("thread_name")) for line in lines}
    return {}
