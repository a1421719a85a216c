"""Moves, successions, renames and rewrites. Each is kept as an anchor or a rule, to outlive the next mine."""

from bisect import bisect_right

from palace_core.api.errors import NotFoundError, UsageError
from palace_core.api.model import Drawer, StoredDocument
from palace_core.api.results import Note
from palace_core.api.text import place_name
from palace_core.catalog import anchors, corrections, documents, facts, lookup
from palace_core.catalog.database import Catalog
from palace_core.catalog.documents import Record
from palace_core.catalog.filters import Filter
from palace_core.catalog.sql import Db
from palace_core.index.index import Index
from palace_core.pipeline.notes import Notes
from palace_core.upkeep.forget import erase, rewrite_files, target_of


def move(db: Db, name: str, room: str | None, hall: str | None) -> int:
    if not room and not hall:
        raise UsageError("say where to move it: give a room, a hall, or both.")
    record, drawer = lookup.locate(db, name)
    place = {kind: place_name(given) for kind, given in (("room", room), ("hall", hall)) if given}
    return corrections.move(db, record, drawer["id"] if drawer else None, place)


def supersede(catalog: Catalog, notes: Notes, name: str, note: Note) -> str:
    """Return the note's id. If the wing has one with its words already, in any room, that is the note."""
    with catalog.read() as db:
        lookup.drawer_row(db, name)  # so that a wrong id leaves no note behind
        known = documents.note_saying(db, note.wing, note.text)
    key = known or notes.write([note])[0][0]
    with catalog.write() as db:
        (old, drawer), (new,) = lookup.locate(db, name), documents.records(db, id=key)
        if old.id == key:
            raise UsageError("a note cannot supersede itself. Give the id of the older one.")
        # A note is one thought, so any of its drawers stands for all.
        corrections.supersede(db, old, drawer["id"] if drawer and old.kind != "note" else None, key)
        corrections.supersede(db, new, None, None)  # it may be an old note that holds again
        if known and (note.room or note.hall):
            move(db, key, note.room, note.hall)
    return key


def rename_room(db: Db, wing: str, old: str, new: str) -> int:
    new = place_name(new)
    if not lookup.has_room(db, wing, old):
        message = lookup.unknown_place(db, Filter(wing=wing, room=old))
        raise NotFoundError(message or f'the wing "{wing}" has no room "{old}". `palace status` lists them.')
    return corrections.rename_room(db, wing, old, new) if old != new else 0


def rewrite(
    catalog: Catalog,
    index: Index,
    notes: Notes,
    name: str,
    text: str | None,
    wing: str | None,
    room: str | None,
    hall: str | None,
) -> str:
    """Give a drawer, or the whole note that `name` names, new text or another wing. Return its new id.

    The new note is safe before the old text goes.
    """
    with catalog.read() as db:
        record, row = lookup.locate(db, name)
        stored, track = documents.stored(db, record), anchors.track(db, record.id)
    old = next(drawer for drawer in stored.drawers if not row or drawer.id == row["id"])
    is_note = record.kind in ("note", "diary")
    in_part = is_note and len(stored.drawers) > 1 and (bool(row) or text is None)
    before, after = _around(stored, old) if in_part else ("", "")
    new_text = _fitted(old.text if text is None else text, old.text, after)
    kept_room, kept_hall = (track and track.room, track and track.hall) if in_part else (old.room, old.hall)
    for_all = not (in_part and row)
    note = Note.model_validate(
        {
            "text": before + new_text + after,
            "wing": wing or old.wing,
            "room": (for_all and room) or kept_room,
            "hall": (for_all and hall) or kept_hall,
            "source": old.source,
            "date": old.date,
            "author": stored.content.meta.get("author", "")
            or (old.speakers[0] if len(old.speakers) == 1 else ""),
            "topic": stored.content.meta.get("topic") if record.kind == "diary" else None,
        }
    )
    (new,), _ = notes.write([note], exact_rooms=True)
    with catalog.write() as db:
        (written,) = documents.records(db, id=new)
        pieces = documents.pieces(db, new)
        starts = [piece.start for piece in pieces]
        drawer = pieces[bisect_right(starts, len(before) + len(new_text) - len(new_text.lstrip())) - 1].id
        if new != record.id:
            _succeed(db, record, old, written, drawer)
        if in_part and row and new_text.strip():
            corrections.move(db, written, drawer, {"room": room or old.room, "hall": hall or old.hall})
    rewrite_files(catalog, index)
    return drawer


def _succeed(db: Db, record: Record, old: Drawer, note: Record, drawer: str) -> None:
    """What cited the old drawer cites the new one, and the rest of a note keeps its own corrections."""
    citing = facts.citing(db, old.id, ())
    if record.kind in ("note", "diary"):
        held = [each for each in anchors.anchors_in(db, record.id) if each.drawer != old.id]
        anchors.save_anchors(db, [each.model_copy(update={"document": note.id}) for each in held])
    corrections.pass_on_succession(db, record.id, note.id)
    if old.superseded_by:
        corrections.supersede(db, note, None, lookup.locate(db, old.superseded_by)[0].id)
    for fact in citing:
        corrections.cite(db, fact.id, drawer)
    erase(db, target_of(db, old.id, None))
    corrections.reapply(db, note)


def _around(note: StoredDocument, drawer: Drawer) -> tuple[str, str]:
    before = "".join(other.text for other in note.drawers if other.position < drawer.position)
    return before, note.content.text[len(before) + len(drawer.text) :]


def _fitted(text: str, replaced: str, following: str) -> str:
    """New text keeps the break that parted the old from what follows."""
    if not following or not text or text[-1].isspace():
        return text
    return text + replaced[len(replaced.rstrip()) :]
