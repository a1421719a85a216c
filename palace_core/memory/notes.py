"""What people and agents write straight into the palace: notes and diaries."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from palace_core.catalog import corrections, documents
from palace_core.catalog.database import Db
from palace_core.catalog.documents import Record
from palace_core.config import WingConfig, parse_config
from palace_core.entry import BytesEntry
from palace_core.errors import PalaceError, UsageError, log
from palace_core.model import Document, StoredDocument, iso
from palace_core.parts import Parts
from palace_core.pipeline.chains import require_chains
from palace_core.pipeline.filer import Arrival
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


def write(
    parts: Parts, notes: Iterable[Note], *, revive: bool = True, exact_rooms: bool = False
) -> tuple[list[str], MineReport]:
    """Store notes. Return their documents' ids, and how many were new.

    Unless `exact_rooms`, a room that was renamed or merged away stands for the one that it became.
    """
    return _write(parts, ((note_id(note), note) for note in notes), revive, exact_rooms)


def write_back(parts: Parts, exported: Iterable[StoredDocument]) -> MineReport:
    """Notes that another palace held keep their ids, on which their moves and citations hang."""
    return _write(parts, ((each.id, _as_note(each)) for each in exported), False, True)[1]


def _as_note(stored: StoredDocument) -> Note:
    content, first = stored.content, stored.drawers[0]
    return Note(
        text=content.text,
        wing=stored.wing,
        room=first.room if len({drawer.room for drawer in stored.drawers}) == 1 else None,
        hall=first.hall if len({drawer.hall for drawer in stored.drawers}) == 1 else None,
        source=content.source,
        author=content.meta.get("author", ""),
        date=content.date,
        topic=content.meta.get("topic", "") if stored.kind == "diary" else None,
    )


def _write(
    parts: Parts, notes: Iterable[tuple[str, Note]], revive: bool, exact_rooms: bool
) -> tuple[list[str], MineReport]:
    require_chains(parts)
    report, ids = MineReport(), []
    filer = parts.filer(WingConfig(mask_secrets=parts.config.mask_secrets), "direct", _WHOLE, report)
    for key, note in notes:
        if not note.text.strip() or len(note.text) > MAX_NOTE_CHARACTERS:
            raise UsageError(
                f"a note needs 1 to {MAX_NOTE_CHARACTERS:,} characters. Mine longer text from a file."
            )
        wing, room = place_name(note.wing), note.room and place_name(note.room)
        with parts.catalog.read() as db:
            if room and not exact_rooms and (now := corrections.room_now(db, wing, room)) != room:
                report._warn(f'the room "{room}" of "{wing}" is now "{now}", so the note is there.')
                room = now
            spellings = (key, key if exact_rooms else note_id(note.model_copy(update={"room": room})))
            known = next(filter(None, (documents.record(db, each) for each in spellings)), None)
        ids.append(known.id if known else key)
        if known:
            report.unchanged += 1
            continue
        record = Record(key, "note" if note.topic is None else "diary", wing, True, path=slug(note.author))
        placed = (room, note.hall and place_name(note.hall))
        filer.add(record, _document(note), Arrival(placed=placed, revive=revive))
        filer.flush_if_full()
    filer.flush()
    if report.failures:
        raise PalaceError(report.failures[0].reason)
    if report.added:
        parts.catch_up(report, embed=not filer.embedder_down)
    for warning in report.warnings:
        log.warning("%s", warning)
    return ids, report


def _document(note: Note) -> Document:
    is_diary = note.topic is not None
    return Document(
        text=note.text,
        source=note.source or (f"diary/{note.author}" if is_diary else "note"),
        date=note.date or datetime.now(UTC),
        tags=(note.author, note.topic or "") if is_diary else (),
        extracted=True,
        format="note",
        meta={"author": note.author, **({"topic": note.topic or ""} if is_diary else {})},
    )


def agent(parts: Parts, name: str, focus: str | None = None) -> Agent:
    """An agent's config, which is written when it first appears or its focus changes."""
    parts.check_format()
    file = _agent_file(parts, name)
    found = (
        _read(file) if file.is_file() else Agent(name=file.stem, wing=f"wing_{file.stem.replace('-', '_')}")
    )
    if focus is not None or not file.is_file():
        found = found.model_copy(update={} if focus is None else {"focus": focus})
        _save_agent(parts, file, found)
    return found


def adopt_agent(parts: Parts, given: Agent) -> None:
    """One that has a focus here already is left as it is."""
    file = _agent_file(parts, given.name)
    if not file.is_file() or (given.focus and not _read(file).focus):
        _save_agent(parts, file, given)


def adopt_identity(file: Path, text: str) -> bool:
    """Return whether the file gained anything. What it says already stays, and comes first."""
    held = read_text(file) if file.is_file() else ""
    if text.strip() in held:
        return False
    file.with_suffix(".new").write_text(f"{held.rstrip()}\n{text}" if held.strip() else text, "utf-8")
    file.with_suffix(".new").replace(file)
    return True


def read_text(file: Path) -> str:
    return BytesEntry(file.name, file.read_bytes()).read_text()


def _agent_file(parts: Parts, name: str) -> Path:
    if not (key := slug(name)):
        raise UsageError("an agent's name needs a letter or a digit.")
    return parts.catalog.folder / "agents" / f"{key}.json"


def _save_agent(parts: Parts, file: Path, saved: Agent) -> None:
    parts.catalog.create()
    with parts.catalog.lock("catalog"):
        file.parent.mkdir(mode=0o700, exist_ok=True)
        file.with_suffix(".new").write_text(saved.model_dump_json(indent=2) + "\n", "utf-8")
        file.with_suffix(".new").replace(file)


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
