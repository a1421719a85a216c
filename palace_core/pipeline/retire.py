"""A transcript's file is sometimes saved over with another conversation. The palace has the last copy."""

from collections import Counter

from palace_core.anchors.likeness import share_found
from palace_core.anchors.marks import marks_of, only_words, sketch_of
from palace_core.catalog import anchors, corrections, documents
from palace_core.catalog.database import Db
from palace_core.catalog.documents import Record
from palace_core.text import digest

EARLIER = " (earlier)"
_STILL_THE_SAME = 0.3
_FEW_WORDS = 8


def is_replaced(db: Db, old: Record, text: str) -> bool:
    """Whether a file's new text is another conversation, and no edit of the stored one."""
    was = marks_of(documents.text(db, old.id))
    enough = len(only_words(was)) >= _FEW_WORDS
    return enough and share_found(sketch_of(was), only_words(marks_of(text))) < _STILL_THE_SAME


def retire(db: Db, old: Record) -> None:
    """Keep a stored transcript, with its corrections, as if its file had been renamed and then deleted."""
    record = old._replace(id=digest(old.id, old.digest), path=old.path + EARLIER)
    header, repeats, pieces = documents.header(db, old.id), Counter[str](), []
    for piece in documents.pieces(db, old.id):
        repeats[piece.text_hash] += 1
        pieces.append(piece._replace(id=digest(record.id, piece.text_hash, str(repeats[piece.text_hash]))))
    documents.save(db, record, header.model_copy(update={"source": header.source + EARLIER}), pieces)
    documents.save_turns(db, record.id, documents.held_turns(db, old.id))
    documents.delete(db, [old.id])
    if track := anchors.track(db, old.id):
        held = anchors.anchors_in(db, old.id)
        moved = [each.model_copy(update={"document": record.id}) for each in held if each.use != "forget"]
        anchors.save_anchors(
            db, [*moved, *(each.copied_to(record.id) for each in held if each.use == "forget")]
        )
        anchors.save_track(db, track.model_copy(update={"room": None, "hall": None}))
        anchors.save_track(db, track.model_copy(update={"document": record.id, "path": record.path}))
    corrections.reapply(db, record)
