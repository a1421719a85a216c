"""What people and agents write straight into the palace: notes and diaries."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from palace_core.catalog import documents
from palace_core.catalog.database import Db
from palace_core.catalog.documents import Record
from palace_core.config import WingConfig, parse_config
from palace_core.errors import PalaceError, UsageError, log
from palace_core.model import Document, iso
from palace_core.parts import Parts
from palace_core.pipeline.chains import require_chains
from palace_core.pipeline.redact import masked
from palace_core.pipeline.report import MineReport
from palace_core.protocols import Miner
from palace_core.results import Agent, DiaryEntry, Note
from palace_core.text import digest, place_name, slug

MAX_NOTE_CHARACTERS = 1_000_000
DIARY_ROOM = "diary"
_WHOLE = Miner(reads=(), drawer_tokens=1000)


def note_id(note: Note) -> str:
    """The same words in the same place are one note. A diary may say the same on two days."""
    when = iso(note.date) if note.date and note.topic is not None else ""
    return digest("note", note.wing, note.room or "", note.source, note.text, when)


def write(parts: Parts, notes: Iterable[Note]) -> tuple[list[str], MineReport]:
    """Store notes. Return their documents' ids, and how many were new."""
    require_chains(parts)
    report, ids = MineReport(), []
    filer = parts.filer(WingConfig(mask_secrets=parts.config.mask_secrets), "direct", _WHOLE, report)
    for note in notes:
        if not note.text.strip() or len(note.text) > MAX_NOTE_CHARACTERS:
            raise UsageError(
                f"a note needs 1 to {MAX_NOTE_CHARACTERS:,} characters. Mine longer text from a file."
            )
        ids.append(note_id(note))
        with parts.catalog.read() as db:
            known = documents.record(db, ids[-1])
        if known:
            report.unchanged += 1
            continue
        is_diary = note.topic is not None
        meta = {"author": note.author, **({"topic": masked(note.topic or "")} if is_diary else {})}
        document = Document(
            text=note.text,
            source=note.source or (f"diary/{note.author}" if is_diary else "note"),
            date=note.date or datetime.now(UTC),
            tags=(note.author, meta["topic"]) if is_diary else (),
            extracted=True,
            format="note",
            meta=meta,
        )
        record = Record(
            ids[-1], "diary" if is_diary else "note", place_name(note.wing), True, path=slug(note.author)
        )
        filer.add(
            record,
            document,
            placed=(note.room and place_name(note.room), note.hall and place_name(note.hall)),
        )
        filer.flush_if_full()
    filer.flush()
    if report.failures:
        raise PalaceError(report.failures[0].reason)
    if report.added:
        parts.catch_up(report, embed=not filer.embedder_down)
    for warning in report.warnings:
        log.warning("%s", warning)
    return ids, report


def agent(parts: Parts, name: str, focus: str | None = None) -> Agent:
    """An agent's config, which is written when it first appears or its focus changes."""
    if not (key := slug(name)):
        raise UsageError("an agent's name needs a letter or a digit.")
    parts.check_format()
    file = parts.catalog.folder / "agents" / f"{key}.json"
    found = _read(file) if file.is_file() else Agent(name=key, wing=f"wing_{key.replace('-', '_')}")
    if focus is not None or not file.is_file():
        found = found.model_copy(update={} if focus is None else {"focus": focus})
        parts.catalog.create()
        with parts.catalog.lock("catalog"):
            file.parent.mkdir(mode=0o700, exist_ok=True)
            file.with_suffix(".new").write_text(found.model_dump_json(indent=2) + "\n", "utf-8")
            file.with_suffix(".new").replace(file)
    return found


def agents(parts: Parts) -> list[Agent]:
    return [_read(file) for file in sorted((parts.catalog.folder / "agents").glob("*.json"))]


def write_diary(parts: Parts, name: str, text: str, topic: str, wing: str | None) -> DiaryEntry:
    writer = agent(parts, name)
    entry = Note(
        text=text, wing=wing or writer.wing, room=DIARY_ROOM, author=name, topic=topic, date=datetime.now(UTC)
    )
    (document,), _ = write(parts, [entry])
    with parts.catalog.read() as db:
        return _entries(db, "id = ?", document)[0]


def read_diary(parts: Parts, name: str) -> list[DiaryEntry]:
    with parts.catalog.read() as db:
        entries = _entries(
            db, "kind = 'diary' AND project = '' AND path = ? ORDER BY revision DESC", slug(name)
        )
    return sorted(entries, key=lambda entry: entry.date, reverse=True)


def _entries(db: Db, where: str, parameter: str) -> list[DiaryEntry]:
    return [
        DiaryEntry(
            id=entry.drawers[0].id,
            agent=record.path,
            topic=entry.content.meta["topic"],
            date=entry.drawers[0].date or "",
            text=entry.content.text,
        )
        for record in documents.records(db, where, parameter)
        for entry in [documents.stored(db, record)]
    ]


def _read(file: Path) -> Agent:
    return parse_config(Agent, file.read_bytes(), str(file))
