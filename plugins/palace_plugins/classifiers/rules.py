"""The `rooms` and `halls` of a project's `palace.json`, which come before every other classifier."""

import unicodedata
from collections.abc import Generator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from palace_core import Chunk, Document, PalaceError, Placement, Rule, WingConfig, hookimpl
from palace_plugins.classifiers.threads import Opening, openings

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# Scripts in which a word's edges are not marked by spaces, as Unicode's character names begin.
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "THAI", "LAO", "KHMER", "MYANMAR")
_OPENING = 1000


class Rules:
    def __init__(self) -> None:
        self._compiled = lru_cache(maxsize=16)(_RuleSet)

    @hookimpl(tryfirst=True)
    def palace_classify_room(self, chunk: Chunk, wing: WingConfig) -> Placement | None:
        return self._compiled(wing.rooms).place(chunk) if wing.rooms else None

    @hookimpl(tryfirst=True)
    def palace_classify_hall(self, chunk: Chunk, wing: WingConfig) -> Placement | None:
        return self._compiled(wing.halls).place(chunk) if wing.halls else None


class Subtopics:
    """The rules that divide a room, which must wait until the other classifiers have named it."""

    def __init__(self) -> None:
        self._compiled = lru_cache(maxsize=64)(_topics_of)
        self._last: tuple[Document, dict[str, Opening]] | None = None

    @hookimpl(wrapper=True)
    def palace_classify_room(self, chunk: Chunk, wing: WingConfig) -> Generator[None, object, object]:
        answer = yield
        room = answer.name if isinstance(answer, Placement) else answer or "general"
        if not (wing.rooms and isinstance(room, str) and (topics := self._compiled(wing.rooms, room))):
            return answer
        for text in self._opening(chunk):
            if placed := topics.by_keywords(text):
                return Placement(name=placed.name, rule=f"a topic of {room}, by the {placed.rule}")
        return answer

    def _opening(self, chunk: Chunk) -> Opening:
        if not chunk.turns:
            return (chunk.document.text[:_OPENING],)
        if not (last := self._last) or last[0] is not chunk.document:
            last = self._last = chunk.document, openings(chunk.document)
        return last[1][chunk.turns[0].id]


def _topics_of(rules: Sequence[Rule], room: str) -> "_RuleSet | None":
    own = [rule.model_copy(update={"divides": None}) for rule in rules if rule.divides == room]
    return _RuleSet(own) if own else None


class _RuleSet:
    """The first rule whose paths match wins; failing that, the first with the most keywords."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        rules = [rule for rule in rules if not rule.divides]
        self._paths = [(rule, _patterns(rule)) for rule in rules if rule.paths]
        self._keywords = [(rule, [fold(word) for word in rule.keywords]) for rule in rules if rule.keywords]
        self._by_path = lru_cache(maxsize=16)(self._match_path)
        self.by_keywords = lru_cache(maxsize=16)(self._match_keywords)

    def place(self, chunk: Chunk) -> Placement | None:
        return self._by_path(_names(chunk.document)) or self._match_keywords(chunk.text)

    def _match_path(self, names: tuple[str, ...]) -> Placement | None:
        for rule, patterns in self._paths:
            verdicts = [(name, patterns.check_file(name)) for name in names]
            if any(verdict.include is False for _, verdict in verdicts):
                continue
            for name, verdict in verdicts:
                if verdict.index is not None:
                    pattern = _lines(rule)[verdict.index]
                    return Placement(name=rule.name, rule=f'{name} matches "{pattern}" in palace.json')
        return None

    def _match_keywords(self, text: str) -> Placement | None:
        if not self._keywords:
            return None
        folded = fold(text)
        matches = [(rule, [w for w in words if _mentions(folded, w)]) for rule, words in self._keywords]
        rule, found = max(matches, key=lambda match: len(match[1]))
        if not found:
            return None
        return Placement(name=rule.name, rule="keywords in palace.json: " + ", ".join(found))


def _names(document: Document) -> tuple[str, ...]:
    if document.channel:
        return (document.channel, "#" + document.channel, document.source)
    about = document.labels.get("path") if document.id else None  # a commit's first is its main file
    return (about[0] if about else document.source,)


def _lines(rule: Rule) -> list[str]:
    return [line for line in rule.paths if line.strip()]


def _patterns(rule: Rule) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    # In a .gitignore "#" opens a comment, but here it is how people write a channel.
    lines = ["\\" + line if line.startswith("#") else line for line in _lines(rule)]
    try:
        return GitIgnoreSpec.from_lines(lines)
    except ValueError as error:
        raise PalaceError(
            f'palace.json: the rule "{rule.name}" has a bad path ({error}). Write it as in a .gitignore.'
        ) from None


def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())


def _mentions(text: str, word: str) -> bool:
    """Whether `word` stands in `text` without running on into a longer word."""
    start = text.find(word) if word else -1
    while start >= 0:
        end = start + len(word)
        if not (_joined(text[start - 1 : start], word[0]) or _joined(word[-1], text[end : end + 1])):
            return True
        start = text.find(word, start + 1)
    return False


def _joined(*neighbours: str) -> bool:
    return all(
        c and unicodedata.category(c)[0] in "LNM" and not unicodedata.name(c, "").startswith(_UNSPACED)
        for c in neighbours
    )
