"""Forgetting: the text leaves every file of the palace, and no later mine brings it back."""

import json
import sqlite3
from contextlib import suppress

from palace_core.catalog import documents, lookup, vectors
from palace_core.catalog.database import Db, value
from palace_core.catalog.documents import Record
from palace_core.catalog.filters import Filter
from palace_core.errors import NotFoundError, UnavailableError, UsageError
from palace_core.memory.facts import prune_entities
from palace_core.parts import Parts
from palace_core.pipeline.merge import spoken
from palace_core.pipeline.redact import ANY_DOCUMENT, WHOLE_TURN, Redactor, lost, passage_marks
from palace_core.results import Forgotten
from palace_core.upkeep.scrub import mark_due, scrub

# A diary entry whose source is `SOURCE#anything` quotes that conversation, and goes with it.
_QUOTING = (
    "kind = 'diary' AND instr(source, '#')"
    " AND EXISTS (SELECT 1 FROM json_each(?) WHERE substr(source, 1, length(value) + 1) = value || '#')"
)


def forget(parts: Parts, name: str | None, wing: str | None, dry_run: bool) -> Forgotten:
    if bool(name) == bool(wing):
        raise UsageError("say what to forget: the id of a drawer or document, or a wing.")
    scrub(parts.catalog)  # if an earlier forget was cut short
    with parts.catalog.read() as db:
        result = _target(db, name, wing)[0]
    if dry_run:
        return result
    with parts.catalog.write() as db:
        result, records, drawer = _target(db, name, wing)
        sources = [documents.header(db, record.id).source for record in records if record.kind == "snapshot"]
        if drawer:
            _forget_drawer(db, records[0], drawer)
        else:
            for record in records:
                _forget_document(db, record)
        for entry in documents.records(db, _QUOTING, json.dumps(sources)):
            _forget_document(db, entry)
        if result.kind == "wing":
            _forget_wing(db, result.name)
        db.execute("UPDATE facts SET drawer = NULL WHERE drawer NOT IN (SELECT id FROM drawers)")
        # The last report of a source may name a conversation by its title.
        db.executemany(
            "UPDATE sources SET report = json_remove(report, '$.skips', '$.failures') WHERE location = ?",
            {(record.location,) for record in records if record.kind == "snapshot"},
        )
        vectors.prune(db)
        mark_due(db)
    scrub(parts.catalog)
    with suppress(UnavailableError):
        # A store keeps no text, but its files can keep a deleted wing's name until they are made anew.
        parts.feed().sync(lag=0, rebuild=result.kind == "wing")
    return result


def _target(db: Db, name: str | None, wing: str | None) -> tuple[Forgotten, list[Record], sqlite3.Row | None]:
    if name:
        record, drawer = lookup.locate(db, name)
        # A note is one thought, however many drawers it fills.
        if drawer and record.kind in ("file", "snapshot"):
            return Forgotten(kind="drawer", name=drawer["id"], documents=0, drawers=1), [record], drawer
        source, drawers = db.execute(
            "SELECT source, (SELECT count(*) FROM drawers WHERE document = ?1) FROM documents WHERE id = ?1",
            (record.id,),
        ).fetchone()
        return Forgotten(kind="document", name=source, documents=1, drawers=drawers), [record], None
    wing = wing or ""
    if not (records := documents.records(db, "wing = ?", wing)):
        raise NotFoundError(lookup.unknown_place(db, Filter(wing=wing)))
    drawers = int(value(db, "SELECT total(drawers) FROM shelves WHERE wing = ?", wing))
    return Forgotten(kind="wing", name=wing, documents=len(records), drawers=drawers), records, None


def _forget_document(db: Db, record: Record) -> None:
    if record.kind in ("file", "snapshot"):
        db.execute(
            "INSERT OR REPLACE INTO forgotten_documents VALUES (?, ?, ?)",
            (record.id, record.project, record.digest or record.id),
        )
    shown = documents.content(db, record.id, "").turns
    db.execute("DELETE FROM documents WHERE id = ?", (record.id,))
    db.execute("DELETE FROM placements WHERE document = ?", (record.id,))
    shared = [turn.id for turn in shown if turn.shared]
    db.executemany(
        "INSERT INTO forgotten_passages VALUES (?, ?, ?, x'')",
        [(ANY_DOCUMENT, turn, WHOLE_TURN) for turn in shared],
    )
    _redact_copies(db, shared)


def _forget_drawer(db: Db, record: Record, drawer: sqlite3.Row) -> None:
    text, held = drawer["text"], set(json.loads(drawer["turns"]))
    turns = [version.turn for version in documents.held_turns(db, record.id) if version.turn.id in held]
    rows = [] if turns else [(record.id, "", *passage_marks(text))]
    for turn in turns:
        scope = ANY_DOCUMENT if turn.shared else record.id
        part = text.removeprefix(f"{turn.speaker}: ")
        rows.append((scope, turn.id, *((WHOLE_TURN, b"") if spoken(turn) in text else passage_marks(part))))
    db.executemany("INSERT INTO forgotten_passages VALUES (?, ?, ?, ?)", rows)
    _redact(db, record, without=drawer["id"])
    _redact_copies(db, [turn.id for turn in turns if turn.shared])


def _redact(db: Db, record: Record, without: str = "") -> None:
    """Take what was forgotten out of a stored document's turns, title and headings."""
    pieces = documents.pieces(db, record.id)
    kept = [piece for piece in pieces if piece.id != without]
    before, after = ("".join(piece.text for piece in some) for some in (pieces, kept))
    turns = documents.held_turns(db, record.id)
    document = documents.header(db, record.id).model_copy(update={"text": "" if turns else before})
    document, turns = Redactor.load(db, record.id, [held.turn for held in turns], False).redacted(
        document, turns
    )
    gone = {heading for heading in {piece.heading for piece in kept} if lost(heading, before, after)}
    documents.save(
        db,
        record,
        document,
        [piece._replace(heading="") if piece.heading in gone else piece for piece in kept],
    )
    documents.save_turns(db, record.id, turns)


def _redact_copies(db: Db, shared_turns: list[str]) -> None:
    holders = "id IN (SELECT document FROM turns WHERE shared AND id IN (SELECT value FROM json_each(?)))"
    for record in documents.records(db, holders, json.dumps(shared_turns)):
        _redact(db, record)


def _forget_wing(db: Db, wing: str) -> None:
    for table in ("statements", "facts", "renamed_rooms"):
        db.execute(f"DELETE FROM {table} WHERE wing = ?", (wing,))
    db.execute("DELETE FROM tunnels WHERE ? IN (wing_a, wing_b)", (wing,))
    db.execute("DELETE FROM sources WHERE location NOT IN (SELECT location FROM documents)")
    prune_entities(db)
