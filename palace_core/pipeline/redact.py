"""Takes out of a document what must not be stored: secrets, and passages that were forgotten.

A forgotten passage is known by the hashes of its runs of words. So it stays out when the text around
it is edited, or it is wrapped or cut differently, although the palace no longer holds it.
"""

import hashlib
import json
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from palace_core.catalog.database import Catalog, Db
from palace_core.catalog.documents import HeldTurn, Record
from palace_core.model import Document, Section, Turn
from palace_core.pipeline.secrets import Edit, secret_edits
from palace_core.text import UNSPACED, merged_spans

_WORD = re.compile(f"[^\\W{UNSPACED}]+|\\S")
_RUN_WORDS = 12
_MARK_BYTES = 8
WHOLE_TURN = 0
ANY_DOCUMENT = ""


def passage_marks(text: str) -> tuple[int, bytes]:
    """The length of the runs that a passage is known by, and their hashes."""
    words = _WORD.findall(text)
    size = max(min(len(words), _RUN_WORDS), 1)
    return size, b"".join(_mark(words[at : at + size]) for at in range(len(words) - size + 1))


@dataclass
class Redactor:
    """For one document."""

    masks_secrets: bool
    forgotten: dict[str, list[tuple[int, bytes]]] = field(default_factory=dict)
    """By turn id, which is empty for a document without turns."""
    secrets: int = 0

    @classmethod
    def load(cls, db: Db, document: str, turns: Sequence[Turn], masks_secrets: bool) -> "Redactor":
        rows = db.execute(
            "SELECT turn, size, marks FROM forgotten_passages"
            " WHERE document = ? OR (document = ? AND turn IN (SELECT value FROM json_each(?)))",
            (document, ANY_DOCUMENT, json.dumps([turn.id for turn in turns if turn.shared])),
        )
        forgotten = defaultdict(list)
        for turn, *passage in rows:
            forgotten[turn].append(tuple(passage))
        return cls(masks_secrets, forgotten)

    def redacted(self, document: Document, turns: Sequence[HeldTurn]) -> tuple[Document, list[HeldTurn]]:
        text, sections = document.text, document.sections
        for find in (self._secrets, self._forgotten):
            if edits := find(text):
                text, sections = _edited(text, edits), _shifted(sections, edits)
        kept = [held._replace(turn=self.turn(held.turn)) for held in turns]
        bare = document.model_copy(
            update={"title": self._masked(document.title), "source": self._masked(document.source)}
        )
        if self.secrets or self.forgotten:
            before = "\n".join([document.text, *(held.turn.text for held in turns)])
            after = "\n".join([text, *(held.turn.text for held in kept)])
            names = {document.title, *document.tags, *document.meta.values(), *(s.heading for s in sections)}
            gone = {name for name in names if lost(name, before, after)}
            sections = tuple(
                s.model_copy(update={"heading": ""}) if s.heading in gone else s for s in sections
            )
            bare = _without(gone | ({bare.title} if document.title in gone else set()), bare)
        return bare.model_copy(update={"text": text, "sections": sections}), kept

    def turn(self, turn: Turn) -> Turn:
        if any(size == WHOLE_TURN for size, _ in self.forgotten.get(turn.id, ())):
            return turn.model_copy(update={"text": "", "meta": {}})
        text = _edited(turn.text, self._secrets(turn.text))
        text = _edited(text, self._forgotten(text, turn.id))
        if text == turn.text:
            return turn
        return turn.model_copy(
            update={"text": text, "meta": {k: self._masked(v) for k, v in turn.meta.items()}}
        )

    def _masked(self, text: str) -> str:
        return masked(text) if self.masks_secrets else text

    def _secrets(self, text: str) -> list[Edit]:
        edits = secret_edits(text) if self.masks_secrets else []
        self.secrets += len(edits)
        return edits

    def _forgotten(self, text: str, turn: str = "") -> list[Edit]:
        marks: dict[int, set[bytes]] = defaultdict(set)
        for size, blob in self.forgotten.get(turn, ()):
            marks[size].update(blob[at : at + _MARK_BYTES] for at in range(0, len(blob), _MARK_BYTES))
        found = list(_WORD.finditer(text)) if marks else []
        words, spans = [word[0] for word in found], []
        for size, known in marks.items():
            for at in range(len(words) - size + 1):
                start, end = found[at].start(), found[at + size - 1].end()
                # A few words might stand in any sentence, so they count only as lines of their own.
                if _mark(words[at : at + size]) in known and (
                    size == _RUN_WORDS or turn or _whole_lines(text, start, end)
                ):
                    spans.append((start, end))
        return [(start, end, "\n" * text.count("\n", start, end)) for start, end in merged_spans(spans)]


def masked(text: str) -> str:
    return _edited(text, secret_edits(text))


def lost(name: str, before: str, after: str) -> bool:
    """Whether a title or heading copies words that were taken out of the text. It must then go too."""
    return any(part not in after and part in before for part in name.rstrip("….").split(" > "))


def _without(gone: set[str], document: Document) -> Document:
    left: dict[str, object] = {
        "tags": tuple(tag for tag in document.tags if tag not in gone),
        "meta": {key: text for key, text in document.meta.items() if text not in gone},
    }
    if document.title in gone:
        left |= {
            "title": "",
            "source": document.source.replace(document.title, "") if document.id else document.source,
        }
    return document.model_copy(update=left)


def inherit_forgotten(catalog: Catalog, new: Record) -> None:
    """A file that was renamed has a new id. Its bytes tell which passages were forgotten from it."""
    inherited = (
        "SELECT DISTINCT ?1, '', p.size, p.marks FROM forgotten_passages p CROSS JOIN documents o"
        " ON o.id = p.document"
        " WHERE (o.project, o.digest, p.turn) = (?2, ?3, '') AND NOT EXISTS (SELECT 1 FROM documents"
        " WHERE id = ?1)"
    )
    with catalog.read() as db:
        rows = [tuple(row) for row in db.execute(inherited, (new.id, new.project, new.digest))]
    if rows:
        with catalog.write() as db:
            db.executemany("INSERT INTO forgotten_passages VALUES (?, ?, ?, ?)", rows)


def _shifted(sections: Sequence[Section], edits: Sequence[Edit]) -> tuple[Section, ...]:
    ends = [end for _, end, _ in edits]
    shifts = [0, *accumulate(len(new) - (end - start) for start, end, new in edits)]
    moved = []
    for section in sections:
        passed = bisect_right(ends, section.start)
        start = min(section.start, edits[passed][0]) if passed < len(edits) else section.start
        moved.append(section.model_copy(update={"start": start + shifts[passed]}))
    return tuple(moved)


def _mark(words: Sequence[str]) -> bytes:
    return hashlib.blake2b("\0".join(words).encode(), digest_size=_MARK_BYTES).digest()


def _whole_lines(text: str, start: int, end: int) -> bool:
    return not (
        text[max(start - 200, 0) : start].rpartition("\n")[2] + text[end : end + 200].partition("\n")[0]
    ).strip()


def _edited(text: str, edits: Sequence[Edit]) -> str:
    parts, done = [], 0
    for start, end, new in edits:
        parts += [text[done:start], new]
        done = end
    return "".join([*parts, text[done:]])
