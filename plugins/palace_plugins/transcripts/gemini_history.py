"""Replays a Gemini CLI log. Its operations tell what the model still sees, which is less than was said."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise, takewhile

from palace_plugins.transcripts.records import Record, blocks, items, mapping, moment, prose, string

_REWOUND = "a message that was rewound"
_ACKNOWLEDGEMENT = "Gotit.Thanksfortheadditionalcontext!"
_SUMMARY = "<state_snapshot>"
_CONTEXT = "<session_context>"
_ADDED_BY_COMPRESSION = 8
"""More than the messages that a compression writes besides its copies."""


class History:
    def __init__(self, lines: Iterable[Record], left_out: Counter[str]) -> None:
        self.header: Record = {}
        self.messages: dict[str, Record] = {}
        """All that was logged and not taken back, by id."""
        self.summaries: set[str] = set()
        """A compression's summary, and the fixed reply to it."""
        self.originals: dict[str, str] = {}
        """By the id of a copy, that of the message as it was first logged."""
        self._seen: dict[str, None] = {}
        """The ids of what the model sees, in order."""
        self._left_out = left_out
        for line in lines:
            self._apply(line)
        self._finish()

    def _apply(self, line: Record) -> None:
        if "$rewindTo" in line:
            self._rewind(string(line["$rewindTo"]))
        elif "$patch" in line:
            self._patch(mapping(line["$patch"]))
        elif "$set" in line or ("content" not in line and ("sessionId" in line or "messages" in line)):
            update = mapping(line.get("$set", line))
            self.header |= update
            if "messages" in update:
                listed = map(mapping, items(update["messages"]))
                self._set({_id(message, index): message for index, message in enumerate(listed)})
        elif line.get("type") != "session_metadata":
            key = _id(line, len(self.messages))
            self.messages[key], self._seen[key] = line, None

    def _rewind(self, key: str) -> None:
        """Going back to a copy takes back its original too."""
        if key not in self._seen:
            return
        while key in self._seen:
            self._seen.popitem()
        while self.originals.get(key, key) in self.messages:
            last, _ = self.messages.popitem()
            self._seen.pop(last, None)
            self._left_out[_REWOUND] += last not in self.originals

    def _set(self, listed: dict[str, Record]) -> None:
        new = {key for key in listed if key not in self.messages}
        for key, message in listed.items():
            earlier = self.messages.get(key, {})
            shortened = len(_words(message)) < len(_words(earlier))  # to save the model's tokens
            self.messages[key] = message | {"content": earlier["content"]} if shortened else message
            self._seen[key] = None
        self._remove([key for key in self._seen if key not in listed], new)
        self._seen = dict.fromkeys(listed)

    def _patch(self, patch: Record) -> None:
        removed = dict.fromkeys(map(string, items(patch.get("removeIds"))))
        self._remove([key for key in removed if key in self._seen], set())
        keyed = [{**mapping(fields), "id": key} for key, fields in mapping(patch.get("updates")).items()]
        for update in [patch, *keyed, *map(mapping, items(patch.get("updates")))]:
            if message := self.messages.get(string(update.get("id"))):
                _amend(message, update)

    def _remove(self, keys: Sequence[str], new: set[str]) -> None:
        """Messages leave the model's view. They stay said, unless their request was cancelled or failed."""
        gone = self._spoken(keys)
        removed, ends = set(keys), set(gone)
        newest = islice(reversed(self._seen), 2 * len(keys) + len(new) + _ADDED_BY_COMPRESSION)
        after = takewhile(lambda key: key not in ends, newest)
        later = self._spoken([key for key in after if key not in removed][::-1])
        for key in keys:
            del self._seen[key]
        if not gone:
            return
        if (start := self._after_summary(later, at_removal=True)) is not None:
            self.originals |= self._copies(later[start:], gone)
        elif 2 * len(copies := self._copies(later, gone)) > len(later) or new & copies.keys():
            self.originals |= copies  # written anew with no summary, as when tool output is cut short
        elif self._is_one_request(gone, later):
            self._take_back(keys)

    def _finish(self) -> None:
        """The log may begin with a compression, or end before one has named what it removes."""
        spoken, settled = self._spoken(self._seen), set(self.summaries)
        start = self._after_summary(spoken, at_removal=False)
        if start is not None and spoken[start - 1] not in settled:
            logged_together = self.messages[spoken[start - 1]].get("timestamp")
            run = takewhile(lambda key: _is_near(self.messages[key], logged_together), spoken[start:])
            self.originals |= self._copies(list(run), spoken[:start])

    def _after_summary(self, keys: Sequence[str], *, at_removal: bool) -> int | None:
        """Note the summaries among these, and tell where the messages after the last one start."""
        start = None
        for index, (key, following) in enumerate(pairwise([*keys, ""])):
            message, reply = self.messages[key], self.messages.get(following, {})
            words = _words(message)
            acknowledged = reply.get("type") == "gemini" and _words(reply) == _ACKNOWLEDGEMENT
            # The model writes the summary, so it may put words around the tag, or forget it.
            likely = _SUMMARY in words or (at_removal and index == 0)
            bare = words.startswith(_SUMMARY) and words.endswith(_SUMMARY.replace("<", "</"))
            if message.get("type") == "user" and (bare or (acknowledged and likely)):
                self.summaries |= {key, following} if acknowledged else {key}
                start = index + 1 + acknowledged
        return start

    def _copies(self, candidates: Sequence[str], gone: Sequence[str]) -> dict[str, str]:
        """Pairs from the end, where a compression keeps its turns, and each original once."""
        by_words: dict[tuple[str, str], list[str]] = {}
        for key in gone:
            by_words.setdefault(_likeness(self.messages[key]), []).append(self.originals.get(key, key))
        return {
            key: alike.pop()
            for key in reversed(candidates)
            if (alike := by_words.get(_likeness(self.messages[key])))
        }

    def _is_one_request(self, gone: Sequence[str], later: Sequence[str]) -> bool:
        """The last prompt with what it had got so far, or a prompt that got nothing."""
        kinds = [self.messages[key]["type"] for key in gone]
        return kinds == ["user"] or (not later and "user" not in kinds[1:])

    def _take_back(self, keys: Sequence[str]) -> None:
        for key in keys:
            if self.messages[key].get("type") in ("user", "gemini") and key not in self.originals:
                del self.messages[key]
                self._left_out["a request that was cancelled or failed"] += 1

    def _spoken(self, keys: Iterable[str]) -> list[str]:
        return [key for key in keys if _is_spoken(self.messages[key])]


def _id(message: Record, index: int) -> str:
    return string(message.get("id")) or f"#{index}"


def _words(message: Record) -> str:
    """Without spaces, since a copy may be cut into other parts."""
    return "".join(
        prose([part for part in blocks(message.get("content")) if not part.get("thought")]).split()
    )


def _likeness(message: Record) -> tuple[str, str]:
    return string(message.get("type")), _words(message)


def _is_spoken(message: Record) -> bool:
    kind, words = _likeness(message)
    return kind in ("user", "gemini") and bool(words) and not words.startswith(_CONTEXT)


def _is_near(message: Record, timestamp: object) -> bool:
    time, other = moment(message.get("timestamp")), moment(timestamp)
    return not (time and other) or abs((time - other).total_seconds()) <= 1


def _amend(message: Record, update: Record) -> None:
    message |= {key: value for key, value in update.items() if key != "toolCalls"}
    calls = {string(mapping(call).get("id")): mapping(call) for call in items(message.get("toolCalls"))}
    for call in map(mapping, items(update.get("toolCalls"))):
        calls.setdefault(string(call.get("id")), {}).update(call)
    message["toolCalls"] = list(calls.values())
