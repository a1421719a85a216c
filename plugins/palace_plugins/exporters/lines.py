"""The layout of an export in JSON lines, both ways.

Every line has a drawer's keys, so a program that reads drawers need know of nothing else.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from palace_core import Document, Drawer, Fact, Memory, StoredDocument

Line = dict[str, Any]
WRITTEN = ("note", "diary")
_NO_DRAWER = Drawer(id="", text="", wing="", room="", hall="", source="", date=None, document="", position=0)
_RECORDS = {"fact": "facts", "alias": "aliases", "link": "links", "agent": "agents"}
_RIDERS = ("mined_facts", "corrections")


def lines(documents: Iterable[StoredDocument], memory: Memory, always: bool = False) -> Iterator[Line]:
    """What the user did not write rides on the last line, so a palace of mined text gives a line a drawer.

    With `always` it gets a line of its own if there is no other.
    """
    last = None
    for line in _each(documents, memory):
        if last:
            yield last
        last = line
    riders = {key: getattr(memory, key) for key in _RIDERS if getattr(memory, key)}
    if last or (always and riders):
        yield (last or dict(_NO_DRAWER) | {"record": "corrections"}) | riders


def _each(documents: Iterable[StoredDocument], memory: Memory) -> Iterator[Line]:
    for document in documents:
        about = {document.kind: document.content.meta} if document.kind in WRITTEN else {}
        yield from (dict(drawer) | about for drawer in document.drawers)
    for record, key in _RECORDS.items():
        yield from (dict(_NO_DRAWER) | {"record": record, record: each} for each in getattr(memory, key))
    if memory.identity:
        yield dict(_NO_DRAWER) | {"record": "identity", "identity": memory.identity}


@dataclass
class Reading:
    """Gathers an export, line by line. A line that is none of an export's raises ValueError."""

    mined_as_notes: bool = False
    mined: int = 0
    _notes: dict[str, list[tuple[Drawer, Line]]] = field(default_factory=lambda: defaultdict(list))
    _memory: dict[str, Any] = field(default_factory=lambda: defaultdict(list))

    def add(self, line: Line) -> None:
        record = line.get("record")
        if record == "identity":
            self._memory[record] = Memory.model_validate({record: line.get(record)}).identity
        elif record == "corrections":
            pass
        elif record:
            if record not in _RECORDS:
                raise ValueError(
                    f'its record is "{record}", and this release knows: {", ".join(_RECORDS)}, identity'
                )
            key = _RECORDS[record]
            read = getattr(Memory.model_validate({key: [line.get(record)]}), key)
            self._memory[key] += map(_checked, read) if record == "fact" else read
        else:
            self._add_drawer(line)
        if "corrections" in line:
            self._memory["corrections"] = Memory(corrections=line["corrections"]).corrections

    def _add_drawer(self, line: Line) -> None:
        drawer = Drawer.model_validate({key: line[key] for key in Drawer.model_fields if key in line})
        about = {kind: Document(meta=line[kind]).meta for kind in WRITTEN if kind in line} or _unmarked(
            drawer
        )
        about = about or ({"note": {}} if self.mined_as_notes else {})
        if about and not drawer.text:
            raise ValueError("its text is empty")
        if about:
            Document.model_validate({"date": drawer.date})
            self._notes[drawer.document].append((drawer, about))
        else:
            self.mined += 1

    def memory(self) -> Memory:
        return Memory.model_validate(self._memory)

    def notes(self) -> Iterator[StoredDocument]:
        for key, held in self._notes.items():
            drawers = sorted(
                {drawer.position: drawer for drawer, _ in held}.values(), key=lambda d: d.position
            )
            ((kind, meta), *_), first = held[0][1].items(), drawers[0]
            text = "".join(drawer.text for drawer in drawers)
            content = Document.model_validate(
                {"text": text, "source": first.source, "date": first.date, "meta": meta}
            )
            yield StoredDocument.model_validate(
                {"id": key, "wing": first.wing, "kind": kind, "content": content, "drawers": drawers}
            )


def _checked(fact: Fact) -> Fact:
    """With its times as a palace spells them, since it compares them as text."""
    if not (
        math.isfinite(fact.confidence) and all(map(str.strip, (fact.subject, fact.predicate, fact.object)))
    ):
        raise ValueError("a fact needs a subject, a predicate, an object and a confidence")
    times = {
        name: f"{Document.model_validate({'date': time}).date:%Y-%m-%dT%H:%M:%SZ}".zfill(20)
        for name in ("valid_from", "valid_to", "recorded_at", "ended_at")
        if (time := getattr(fact, name))
    }
    return fact.model_copy(update=times)


def _unmarked(drawer: Drawer) -> Line:
    """Exports of the first release did not say which drawers were notes. Most can be told by their source."""
    if drawer.line_start or drawer.speakers or drawer.page or not drawer.date:
        return {}
    if drawer.source.startswith("diary/") and "." not in drawer.source:
        return {"diary": {"author": drawer.source.removeprefix("diary/"), "topic": "general"}}
    return {"note": {}} if drawer.source == "note" else {}
