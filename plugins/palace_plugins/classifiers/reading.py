"""A document as sentences, each with what the network makes of it."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from palace_core import Chunk, Document, Point, Vectors
from palace_plugins.classifiers import phrases
from palace_plugins.classifiers.network import AROUND, Setting, network
from palace_plugins.classifiers.sentences import sentences

_BATCH = 400
_ASKS = re.compile(r"(?:[?？][!?？\"'”)）*\s]*|[吗嗎][\s。]*)$")
_NO_PROSE = re.compile(
    r"^(?:@\S+ ?)*<?\w+://\S+$|^\[[\w ]+: .*\]$|^Changed: |^\w{1,12}[:：] ?[\d./-]+$|^[<{}]"
    r"|[{};=]$|=>|\w\(\) ?\{|\S+ = \S+\(",
    re.DOTALL,
)
# What the history of a repository adds to a commit's message, and what git's users do.
_TRAILERS = re.compile(r"\n\n(?:Changed: |[A-Z][\w-]+-[bB]y: |\(cherry picked from )")


class Tags(NamedTuple):
    """The chance of each tag of `training/rubric.md`."""

    decision: float
    offer: float
    acceptance: float
    change: float
    problem: float
    milestone: float
    preference: float
    instruction: float
    advice: float
    discovery: float
    event: float
    alone: float


class Sentence(NamedTuple):
    text: str
    start: int
    part: int
    """The number of its turn, or of its section."""
    tags: Tags

    @property
    def asks(self) -> bool:
        return bool(_ASKS.search(self.text[-12:]))

    @property
    def is_prose(self) -> bool:
        """Not a bare link, a line of code outside a fence, or a parser's note of a file."""
        return not _NO_PROSE.search(self.text[:300])

    def point(self, kind: str, strength: float, **more: float | None) -> Point:
        given = {"kind": kind, "strength": min(strength, 1), "alone": self.tags.alone, **more}
        return Point.model_validate({"start": self.start, "end": self.start + len(self.text), **given})


class _Unread(NamedTuple):
    document: int
    text: str
    start: int
    part: int
    setting: Setting
    vector: Vectors | None


def is_commit(document: Document) -> bool:
    return document.format == "history"


def read(
    documents: Sequence[Document], helpful: Mapping[int, Sequence[Chunk]] | None = None
) -> Iterator[tuple[int, Sentence]]:
    """Each with the number of its document. They are judged a batch at a time, however long a document is.

    `helpful` has, by a document's identity, those of its chunks whose vectors are to be read, in order.
    """
    unread = (
        each
        for number, document in enumerate(documents)
        for each in _unread(number, document, (helpful or {}).get(id(document), ()))
    )
    for before, batch, after in _with_margins(unread):
        seen = [*before, *batch, *after]
        chances = network().chances(
            *zip(*((s.text, s.setting, s.document, s.vector) for s in seen), strict=True)
        )
        for each, row in zip(batch, chances[len(before) :].tolist(), strict=False):
            row[-1] = phrases.independence(each.text, row[-1])
            yield each.document, Sentence(each.text, each.start, each.part, Tags(*row))


def _with_margins(unread: Iterable[_Unread]) -> Iterator[tuple[list[_Unread], list[_Unread], list[_Unread]]]:
    waiting, before = iter(unread), list[_Unread]()
    batch = list(islice(waiting, _BATCH))
    while batch:
        following = list(islice(waiting, _BATCH))
        yield before, batch, following[: max(AROUND)]
        before, batch = batch[min(AROUND) :], following


def _unread(number: int, document: Document, chunks: Sequence[Chunk]) -> Iterator[_Unread]:
    text, turns, commit = document.text, document.turns, is_commit(document)
    starts = sorted(section.start for section in document.sections)
    bounds, last = [0, *starts, len(text)], None
    for part, (start, end) in enumerate(pairwise(bounds), -1):
        turn = turns[part] if 0 <= part < len(turns) else None
        if turn and turn.role == "tool":
            continue
        if turn and turn.speaker and text.startswith(f"{turn.speaker}: ", start):
            start += len(turn.speaker) + 2
        if commit and (trailer := _TRAILERS.search(text, start, end)):
            end = trailer.start()
        for at, (first, stop) in enumerate(sentences(text, start, end, typed=bool(turn))):
            is_other = bool(turn and last and last.speaker != turn.speaker and not at)
            setting = Setting(bool(turn and turn.role == "assistant"), not turn, commit, not at, is_other)
            yield _Unread(number, text[first:stop], first, part, setting, _vector_at(first, chunks))
            last = turn


def _vector_at(offset: int, chunks: Sequence[Chunk]) -> Vectors | None:
    at = bisect_right(chunks, offset, key=lambda chunk: chunk.start) - 1
    return chunks[at].vector if at >= 0 and offset < chunks[at].start + len(chunks[at].text) else None
