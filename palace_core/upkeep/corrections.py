"""Moves and renames. Each is kept as a rule too, so that it outlives the next mine."""

from palace_core.catalog import documents, lookup
from palace_core.catalog.database import Db, value
from palace_core.catalog.filters import Filter
from palace_core.errors import NotFoundError, UsageError
from palace_core.memory import notes
from palace_core.model import Drawer
from palace_core.parts import Parts
from palace_core.pipeline.classify import BY_HAND, RENAMED
from palace_core.results import Note
from palace_core.text import place_name
from palace_core.upkeep.forget import forget


def move(db: Db, name: str, room: str | None, hall: str | None) -> int:
    if not room and not hall:
        raise UsageError("say where to move it: give a room, a hall, or both.")
    record, drawer = lookup.locate(db, name)
    target, column = (drawer["id"], "id") if drawer else (record.id, "document")
    db.execute("INSERT OR IGNORE INTO placements VALUES (?, ?, NULL, NULL)", (target, record.id))
    moved = 0
    for kind, given in (("room", room), ("hall", hall)):
        if given:
            if not drawer:
                db.execute(f"UPDATE placements SET {kind} = NULL WHERE document = ?", (record.id,))
            db.execute(f"UPDATE placements SET {kind} = ? WHERE target = ?", (place_name(given), target))
            sql = f"UPDATE drawers SET {kind} = ?, {kind}_by = ? WHERE {column} = ?"
            moved = db.execute(sql, (place_name(given), BY_HAND, target)).rowcount
    return moved


def rename_room(db: Db, wing: str, old: str, new: str) -> int:
    new = place_name(new)
    if not value(db, "SELECT 1 FROM shelves WHERE (wing, room) = (?, ?)", wing, old):
        message = lookup.unknown_place(db, Filter(wing=wing, room=old))
        raise NotFoundError(message or f'the wing "{wing}" has no room "{old}". `palace status` lists them.')
    names = {"wing": wing, "old": old, "new": new, "note": RENAMED}
    if old == new:
        return 0
    for statement in (
        "UPDATE renamed_rooms SET new = :new WHERE (wing, new) = (:wing, :old)",
        "INSERT OR IGNORE INTO renamed_rooms VALUES (:wing, :old, :new)",
        "DELETE FROM renamed_rooms WHERE old = new",
        "UPDATE placements SET room = :new WHERE room = :old AND document IN (SELECT id"
        " FROM documents WHERE wing = :wing)",
        "UPDATE OR REPLACE tunnels SET room_a = :new WHERE (wing_a, room_a) = (:wing, :old)",
        "UPDATE OR REPLACE tunnels SET room_b = :new WHERE (wing_b, room_b) = (:wing, :old)",
    ):
        db.execute(statement, names)
    sql = (
        "UPDATE drawers SET room = :new, room_by = replace(room_by, :note, '') || :note"
        " WHERE (wing, room) = (:wing, :old)"
    )
    return db.execute(sql, names).rowcount


def rewrite(
    parts: Parts, old: Drawer, text: str | None, wing: str | None, room: str | None, hall: str | None
) -> str:
    """Replace a drawer with a note, and return the note's id. The note is safe before the drawer goes."""
    with parts.catalog.read() as db:
        record = lookup.locate(db, old.id)[0]
        whole = documents.stored(db, record).content
    was = whole.text if record.kind in ("note", "diary") else old.text
    note = Note.model_validate(
        {
            "text": was if text is None else text,
            "wing": wing or old.wing,
            "room": room or old.room,
            "hall": hall or old.hall,
            "source": old.source,
            "date": old.date,
            "author": whole.meta.get("author", ""),
            "topic": whole.meta.get("topic") if record.kind == "diary" else None,
        }
    )
    (new,), _ = notes.write(parts, [note])
    if new != record.id:
        with parts.catalog.write() as db:
            db.execute(
                "UPDATE facts SET drawer = ? WHERE drawer = ?", (lookup.drawer_row(db, new)[1]["id"], old.id)
            )
        forget(parts, old.id, None, dry_run=False)
    return new
