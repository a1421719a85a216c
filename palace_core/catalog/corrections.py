"""What the user moved, renamed and cited, and how it is laid on a document's drawers."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from palace_core.anchors.anchor import Anchor, Track
from palace_core.anchors.drawers import Shelved
from palace_core.anchors.marks import marks_of, only_words, sketch_of
from palace_core.api.model import Turn
from palace_core.api.text import digest
from palace_core.catalog import anchors, documents, lookup, saving
from palace_core.catalog.documents import DrawerRow, Record
from palace_core.catalog.sql import Db, generation, get_meta, set_meta, value

BY_HAND = "user: placed by hand"
RENAMED = "; then renamed by the user"


def sketched(track: Track, record: Record, text: str) -> Track:
    """A track brought up to date with its document. Only a file can be renamed, so only it is sketched."""
    if record.kind != "file":
        return track.model_copy(update={"document": record.id})
    marks = marks_of(text)
    seen = {"digest": record.digest, "sketch": sketch_of(marks), "words": len(only_words(marks))}
    path = "" if track.forgotten else record.path
    return track.model_copy(update={"document": record.id, "project": record.project, "path": path, **seen})


def tracked(db: Db, record: Record) -> Track:
    """A stored document's track, which is begun if it has none."""
    if not (track := anchors.track(db, record.id)) or track.project != record.project:
        track = sketched(track or Track(document=record.id), record, documents.text(db, record.id))
        anchors.save_track(db, track)
    return track


def shelved(db: Db, record: Record) -> tuple[list[DrawerRow], Shelved]:
    pieces = documents.pieces(db, record.id)
    turns = [held.turn for held in documents.held_turns(db, record.id)]
    return pieces, Shelved(
        record.id, pieces, turns if record.kind == "snapshot" or shared_turns(turns) else ()
    )


def anchor(db: Db, record: Record, drawer: str, use: Literal["move", "cite"], **fields: str | None) -> None:
    pieces, shelf = shelved(db, record)
    made = shelf.anchors([piece.id for piece in pieces].index(drawer), use)
    anchors.save_anchors(db, [each.model_copy(update={"drawer": drawer, **fields}) for each in made])
    tracked(db, record)


def move(db: Db, record: Record, drawer: str | None, place: Mapping[str, str]) -> int:
    """`place` has a `room`, a `hall` or both. It overrules what earlier moves of the same drawers said."""
    earlier = [a for a in anchors.anchors_in(db, record.id) if a.use == "move" and drawer in (None, a.drawer)]
    left = [each.model_copy(update=dict.fromkeys(place)) for each in earlier]
    anchors.save_anchors(db, left)
    anchors.drop_anchors(db, [each for each in left if not (each.room or each.hall or each.successor)])
    if drawer:
        anchor(db, record, drawer, "move", **place)
    else:
        anchors.save_track(db, tracked(db, record).model_copy(update=place))
    moved = 0
    for kind, name in place.items():
        sql = f"UPDATE drawers SET {kind} = ?, {kind}_by = ? WHERE document = ? AND id = coalesce(?, id)"
        moved = db.execute(sql, (name, BY_HAND, record.id, drawer)).rowcount
    return moved


def supersede(db: Db, record: Record, drawer: str | None, note: str | None) -> None:
    """Mark a drawer, or all of a document's, as replaced by a note. With None, they hold again."""
    pieces, shelf = shelved(db, record)
    earlier = [a for a in anchors.anchors_in(db, record.id) if a.successor and drawer in (None, a.drawer)]
    anchors.drop_anchors(db, earlier)
    for at, piece in enumerate(pieces):
        if drawer in (None, piece.id):
            made = shelf.anchors(at, "move") if note else []
            anchors.save_anchors(
                db, [a.model_copy(update={"drawer": piece.id, "successor": note}) for a in made]
            )
            db.execute("UPDATE drawers SET successor = ? WHERE id = ?", (note, piece.id))
    if note:
        tracked(db, record)


def pass_on_succession(db: Db, old: str, new: str | None) -> None:
    """What one note superseded, another now does; or none."""
    marks = anchors.anchors(db, "json_extract(body, '$.successor') = ?", old)
    if new:
        anchors.save_anchors(db, [each.model_copy(update={"successor": new}) for each in marks])
    else:
        anchors.drop_anchors(db, marks)
    if marks:
        db.execute("UPDATE drawers SET successor = ? WHERE successor = ?", (new, old))


def cite(db: Db, fact: str, drawer: str) -> None:
    anchors.drop_anchors(db, anchors.anchors(db, "fact = ?", fact))
    for record in documents.select(db, "id = (SELECT document FROM drawers WHERE id = ?)", drawer):
        anchor(db, record, drawer, "cite", fact=fact)
    anchors.cite(db, fact, drawer)


def rename_room(db: Db, wing: str, old: str, new: str) -> int:
    in_wing = "document IN (SELECT id FROM documents WHERE wing = ?)"
    moves = [each for each in anchors.anchors(db, f"use = 'move' AND {in_wing}", wing) if each.room == old]
    anchors.save_anchors(db, [each.model_copy(update={"room": new}) for each in moves])
    db.execute(f"UPDATE tracks SET room = ? WHERE room = ? AND {in_wing}", (new, old, wing))
    names = {"wing": wing, "old": old, "new": new, "note": RENAMED}
    for statement in (
        "UPDATE renamed_rooms SET new = :new WHERE (wing, new) = (:wing, :old)",
        "INSERT OR IGNORE INTO renamed_rooms VALUES (:wing, :old, :new)",
        "DELETE FROM renamed_rooms WHERE old = new",
        "UPDATE OR REPLACE tunnels SET room_a = :new WHERE (wing_a, room_a) = (:wing, :old)",
        "UPDATE OR REPLACE tunnels SET room_b = :new WHERE (wing_b, room_b) = (:wing, :old)",
    ):
        db.execute(statement, names)
    sql = (
        "UPDATE drawers SET room = :new, room_by = replace(room_by, :note, '') || :note"
        " WHERE (wing, room) = (:wing, :old)"
    )
    return db.execute(sql, names).rowcount


def forget_wing(db: Db, wing: str) -> None:
    """A hash of its name stays, with the time, so that it can be kept out of an older backup too."""
    db.execute("DELETE FROM renamed_rooms WHERE wing = ?", (wing,))
    db.execute("DELETE FROM tunnels WHERE ? IN (wing_a, wing_b)", (wing,))
    set_meta(db, _wing_mark(db, wing), str(generation(db)))


def wings_forgotten_since(db: Db, older: Db, since: int) -> set[str]:
    wings = (row[0] for row in older.execute("SELECT DISTINCT wing FROM documents"))
    return {wing for wing in wings if int(get_meta(db, _wing_mark(older, wing)) or 0) > since}


def copy_forgotten_wings(db: Db, other: Db) -> None:
    for key, when in db.execute("SELECT * FROM meta WHERE key LIKE 'forgot:%'"):
        set_meta(other, key, when)


def _wing_mark(db: Db, wing: str) -> str:
    return f"forgot:{digest(get_meta(db, 'palace_id') or '', wing)}"


def shared_turns(turns: Sequence[Turn]) -> list[str]:
    return [turn.id for turn in turns if turn.shared]


@dataclass
class Corrected:
    """A document's drawers with the user's corrections on them. What the user did outranks every plugin."""

    pieces: list[DrawerRow]
    changed: list[Anchor] = field(default_factory=list)
    lost: list[Anchor] = field(default_factory=list)
    """Those that settled until now, and no longer do."""
    cited: dict[str, str | None] = field(default_factory=dict)

    def save(self, db: Db, record: Record) -> None:
        anchors.save_anchors(db, self.changed)
        if self.changed:
            tracked(db, record)
        for fact, drawer in self.cited.items():
            anchors.cite(db, fact, drawer)


def corrected(
    db: Db,
    record: Record,
    pieces: Sequence[DrawerRow],
    track: Track | None,
    own: Sequence[Anchor],
    offered: Collection[Anchor] = (),
) -> Corrected:
    """`offered` anchors lost their passage elsewhere, and are taken if it is here."""
    renamed = dict(db.execute("SELECT old, new FROM renamed_rooms WHERE wing = ?", (record.wing,)))
    result = Corrected([_placed(_renamed(piece, renamed), track) for piece in pieces])
    shelf = Shelved(record.id, pieces)
    citing: dict[str, Counter[int]] = defaultdict(Counter)
    for was in (each for each in (*offered, *own) if each.use != "forget"):
        foreign = was in offered
        now, held = shelf.settled(was, strict=foreign or was.lost)
        if not held and (
            foreign or (was.shared and was.document != record.id) or _shown_elsewhere(db, was, record)
        ):
            continue
        drawer = pieces[held.most_common(1)[0][0]].id if held else None
        now = now.model_copy(update={"document": record.id, "drawer": drawer, "lost": not held})
        result.changed += [now] if now != was else []
        result.lost += [now] if now.lost and not was.lost else []
        if was.fact:
            citing[was.fact].update(held)
        for at in () if was.fact else held:
            result.pieces[at] = _placed(result.pieces[at], was)
    result.cited = {
        fact: pieces[held.most_common(1)[0][0]].id if held else None for fact, held in citing.items()
    }
    return result


def _shown_elsewhere(db: Db, anchor: Anchor, record: Record) -> bool:
    sql = "SELECT 1 FROM turns WHERE shared AND id = ? AND document < ?"
    return anchor.shared and bool(value(db, sql, anchor.turn, record.id))


def reapply(db: Db, record: Record) -> None:
    """Lay the corrections on a stored document again."""
    pieces = documents.pieces(db, record.id)
    turns = [turn for piece in pieces for turn in json.loads(piece.turns)]
    result = corrected(
        db, record, pieces, anchors.track(db, record.id), anchors.anchors_in(db, record.id, turns)
    )
    result.save(db, record)
    if result.pieces != pieces:
        saving.save(db, record, documents.header(db, record.id), result.pieces)


def _renamed(piece: DrawerRow, renamed: dict[str, str]) -> DrawerRow:
    if piece.room not in renamed or piece.room_by == BY_HAND or piece.room_by.endswith(RENAMED):
        return piece
    return piece._replace(room=renamed[piece.room], room_by=piece.room_by + RENAMED)


def _placed(piece: DrawerRow, by: Anchor | Track | None) -> DrawerRow:
    if isinstance(by, Anchor) and by.successor:
        piece = piece._replace(successor=by.successor)
    if by and by.room:
        piece = piece._replace(room=by.room, room_by=BY_HAND)
    return piece._replace(hall=by.hall, hall_by=BY_HAND) if by and by.hall else piece


def room_now(db: Db, wing: str, room: str) -> str:
    """The room that a name stands for: the one it was merged into, unless it has been made anew."""
    if lookup.has_room(db, wing, room):
        return room
    return str(value(db, "SELECT new FROM renamed_rooms WHERE (wing, old) = (?, ?)", wing, room) or room)


def carry_renamed_rooms(db: Db, old_wing: str, new_wing: str) -> None:
    """For documents that change wings. A room that the new wing has already is left as it is."""
    db.execute(
        "INSERT OR IGNORE INTO renamed_rooms SELECT ?2, old, new FROM renamed_rooms r WHERE wing = ?1"
        " AND NOT EXISTS (SELECT 1 FROM shelves WHERE (wing, room) = (?2, r.old))",
        (old_wing, new_wing),
    )
