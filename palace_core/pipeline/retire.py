"""A transcript's file may be trimmed, or saved over with another. The palace then has the last copy."""

from collections import Counter
from difflib import SequenceMatcher

from palace_core.anchors.likeness import share_found
from palace_core.anchors.marks import marks_of, only_words, sketch_of
from palace_core.catalog import anchors, corrections, documents
from palace_core.catalog.database import Db
from palace_core.catalog.documents import Record
from palace_core.model import Document, Turn
from palace_core.pipeline.paths import EARLIER
from palace_core.text import digest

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


def dropped_turns(db: Db, old: Record, new: Document) -> tuple[Document | None, int]:
    """The turns that were trimmed off a transcript's ends, and how many were deleted from its middle."""
    was = documents.content(db, old.id, "")
    before, after = ([turn.text for turn in document.turns] for document in (was, new))
    now = set(after)
    if not after or now.issuperset(before):
        return None, 0
    steps = SequenceMatcher(None, before, after).get_opcodes()
    trimmed, deleted = list[Turn](), 0
    for _, first, last, start, end in (step for step in steps if step[0] != "equal"):
        fresh = only_words(marks_of(" ".join(turn.text for turn in new.turns[start:end])))
        gone = [turn for turn in was.turns[first:last] if not (turn.text in now or _is_edited(turn, fresh))]
        if first == 0 or last == len(was.turns):
            trimmed += gone
        else:
            deleted += len(gone)
    earlier = was.model_copy(update={"turns": tuple(trimmed), "sections": (), "source": was.source + EARLIER})
    return earlier if trimmed else None, deleted


def _is_edited(turn: Turn, fresh: bytes) -> bool:
    """Whether most of a turn is in the text that took its place."""
    own = only_words(marks_of(turn.text))
    size = 2 if len(own) > _FEW_WORDS else 1
    runs = [own[at : at + size] for at in range(len(own) - size + 1)]
    return bool(fresh) and 5 * sum(run in fresh for run in runs) >= 2 * len(runs)
