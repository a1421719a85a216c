"""Documents and their drawers: how they are written in one step, and read back."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from palace_core.catalog.database import Db, generation, value
from palace_core.model import Document, Drawer, StoredDocument, Turn, rendered

Kind = Literal["file", "snapshot", "note", "diary"]


class Record(NamedTuple):
    """A row of `documents`, less its content."""

    id: str
    kind: Kind
    wing: str
    wing_fixed: bool = False
    """The user chose the wing, so a later mine that names none leaves it."""
    mode: str = "direct"
    location: str = ""
    project: str = ""
    path: str = ""
    digest: str = ""
    """Of the input last seen: a file's bytes, or an export's version of a conversation."""
    parse_print: str = ""
    filing_print: str = ""
    revision: int = 0
    """The generation that last wrote it; 0 if it is new."""
    commit_id: str | None = None
    lasting: bool = False
    """A source that is no mirror brought it, so it stays when its file is deleted."""


class Piece(NamedTuple):
    """A row of `drawers`, less its document."""

    id: str
    position: int
    text: str
    text_hash: str
    start: int
    date: str | None
    line_start: int | None
    line_end: int | None
    page: int | None
    heading: str
    speakers: str
    """One a line."""
    turns: str
    """The ids of the turns it holds, as JSON."""
    wing: str = ""
    room: str = ""
    hall: str = ""
    room_by: str = ""
    hall_by: str = ""


class HeldTurn(NamedTuple):
    turn: Turn
    age: str
    """Sorts the versions of one turn, oldest first."""
    origin: str


_RECORD, _PIECE = ", ".join(Record._fields), ", ".join(Piece._fields)
DRAWERS = "SELECT d.*, o.source, o.title, o.commit_id FROM drawers d JOIN documents o ON o.id = d.document"


def records(db: Db, where: str, *parameters: object) -> list[Record]:
    return [Record(*row) for row in db.execute(f"SELECT {_RECORD} FROM documents WHERE {where}", parameters)]


def record(db: Db, document: str) -> Record | None:
    return next(iter(records(db, "id = ?", document)), None)


def pieces(db: Db, document: str) -> list[Piece]:
    rows = db.execute(f"SELECT {_PIECE} FROM drawers WHERE document = ? ORDER BY position", (document,))
    return [Piece(*row) for row in rows]


def header(db: Db, document: str) -> Document:
    """The document without its text or turns."""
    (content,) = db.execute("SELECT content FROM documents WHERE id = ?", (document,)).fetchone()
    return Document.model_validate_json(content)


def held_turns(db: Db, document: str) -> list[HeldTurn]:
    rows = db.execute("SELECT body, age, origin FROM turns WHERE document = ?", (document,))
    return [HeldTurn(Turn.model_validate_json(body), age, origin) for body, age, origin in rows]


def shown_turns(db: Db, document: str, turns: Iterable[Turn]) -> tuple[Turn, ...]:
    """In order, and without the shared turns that a document with a lower id shows."""
    kept = [turn for turn in turns if turn.text.strip()]
    rows = db.execute(
        "SELECT id FROM turns WHERE shared AND id IN (SELECT value FROM json_each(?)) AND document < ?",
        (json.dumps([turn.id for turn in kept if turn.shared]), document),
    )
    elsewhere = {row[0] for row in rows}
    kept.sort(key=lambda turn: (turn.order, turn.time.timestamp() if turn.time else 0, turn.id))
    return tuple(turn for turn in kept if turn.id not in elsewhere)


def text(db: Db, document: str) -> str:
    rows = db.execute("SELECT text FROM drawers WHERE document = ? ORDER BY position", (document,))
    return "".join(row[0] for row in rows)


def opening(db: Db, document: str, characters: int) -> str:
    sql = (
        "SELECT substr(ltrim(text, char(10)), 1, ?) FROM drawers WHERE document = ? ORDER BY position LIMIT 1"
    )
    return str(value(db, sql, characters, document) or "").partition("\n")[0]


def content(db: Db, document: str, text: str) -> Document:
    turns = shown_turns(db, document, (held.turn for held in held_turns(db, document)))
    whole = rendered(header(db, document), turns) if turns else header(db, document)
    return whole.model_copy(update={"text": text})


def rendering(db: Db, document: str) -> Document:
    """A conversation's text as its turns give it."""
    whole = content(db, document, "")
    return rendered(whole, whole.turns)


def shared_turn_ids(db: Db, document: str) -> list[str]:
    return [row[0] for row in db.execute("SELECT id FROM turns WHERE document = ? AND shared", (document,))]


def sharing(db: Db, turns: Sequence[str]) -> list[Record]:
    holders = "id IN (SELECT document FROM turns WHERE shared AND id IN (SELECT value FROM json_each(?)))"
    return records(db, holders, json.dumps(turns)) if turns else []


def quoting(db: Db, conversations: Sequence[str]) -> list[Record]:
    """A diary entry whose source is `SOURCE#anything` quotes that conversation, and goes with it."""
    quotes = "EXISTS (SELECT 1 FROM json_each(?) WHERE substr(source, 1, length(value) + 1) = value || '#')"
    return records(db, f"kind = 'diary' AND instr(source, '#') AND {quotes}", json.dumps(conversations))


def make_lasting(db: Db, documents: Iterable[str]) -> None:
    db.executemany("UPDATE documents SET lasting = 1 WHERE id = ?", [(document,) for document in documents])


def mark_stale(db: Db, document: str) -> None:
    db.execute("UPDATE documents SET stale = 1 WHERE id = ?", (document,))


def holding(db: Db, phrases: Iterable[Sequence[str]], limit: int) -> list[str]:
    """The documents that best match any of these runs of the word index's terms."""
    query = " OR ".join(f'body: "{" ".join(phrase)}"' for phrase in phrases if phrase)
    sql = (
        "SELECT document FROM words JOIN drawers ON n = words.rowid WHERE words MATCH ? ORDER BY rank LIMIT ?"
    )
    return list(dict.fromkeys(row[0] for row in db.execute(sql, (query, limit)))) if query else []


def delete(db: Db, documents: Iterable[str]) -> None:
    db.executemany("DELETE FROM documents WHERE id = ?", [(document,) for document in documents])


def size(db: Db, document: str) -> tuple[str, int]:
    """How hits name a document, and how many drawers it has."""
    sql = "SELECT source, (SELECT count(*) FROM drawers WHERE document = ?1) FROM documents WHERE id = ?1"
    source, drawers = db.execute(sql, (document,)).fetchone() or ("", 0)
    return source, drawers


def stamp(db: Db, documents: Iterable[str], commit: str | None, location: str) -> None:
    """Unchanged files, too, were seen at this commit and in this place."""
    db.execute(
        "UPDATE documents SET commit_id = ?1, location = ?2 WHERE (commit_id IS NOT ?1 OR location != ?2)"
        " AND id IN (SELECT value FROM json_each(?3))",
        (commit, location, json.dumps(list(documents))),
    )


def stored(db: Db, found: Record) -> StoredDocument:
    rows = db.execute(f"{DRAWERS} WHERE d.document = ? ORDER BY d.position", (found.id,))
    drawers = tuple(Drawer(**drawer_fields(row)) for row in rows)
    try:
        whole = content(db, found.id, "".join(drawer.text for drawer in drawers))
    except ValueError as error:
        raise sqlite3.DatabaseError(f"the document {found.id} is malformed") from error
    return StoredDocument(id=found.id, wing=found.wing, kind=found.kind, content=whole, drawers=drawers)


def drawer_fields(row: sqlite3.Row) -> dict[str, Any]:
    """A row of `DRAWERS`, as the arguments of a `Drawer`."""
    special = {"speakers": tuple(filter(None, row["speakers"].split("\n"))), "commit": row["commit_id"]}
    return {name: special[name] if name in special else row[name] for name in Drawer.model_fields}


def save(db: Db, new: Record, document: Document, drawers: Sequence[Piece]) -> bool:
    """Replace a document, touching only the drawers that differ. Return whether any did."""
    sections = () if document.turns else document.sections  # a conversation's follow from its turns
    bare = document.model_copy(update={"text": "", "turns": (), "sections": sections})
    renamed = record(db, new.id) is not None and _names(header(db, new.id)) != _names(bare)
    columns = [*Record._fields, "source", "title", "stale", "content"]
    db.execute(
        f"INSERT INTO documents ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        f" ON CONFLICT DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in columns[1:])}",
        (
            *new._replace(revision=generation(db)),
            bare.source,
            bare.title,
            0,
            bare.model_dump_json(exclude_defaults=True),
        ),
    )
    old = {piece.id: piece for piece in pieces(db, new.id)}
    changed = renamed or differ(list(old.values()), drawers)
    marks = ", ".join("?" * len(Piece._fields))
    for piece in drawers:
        was = old.pop(piece.id, None)
        if was is None:
            db.execute(f"INSERT INTO drawers (document, {_PIECE}) VALUES (?, {marks})", (new.id, *piece))
        elif was != piece:
            db.execute(f"UPDATE drawers SET ({_PIECE}) = ({marks}) WHERE id = ?", (*piece, piece.id))
        if was is None or renamed or (was.heading, was.speakers) != (piece.heading, piece.speakers):
            index_words(db, bare, piece)
    db.executemany("DELETE FROM drawers WHERE id = ?", [(gone,) for gone in old])
    return changed


def differ(old: Sequence[Piece], new: Sequence[Piece]) -> bool:
    """Whether a user could tell them apart. Who filed a drawer does not count."""
    return [piece[:-2] for piece in old] != [piece[:-2] for piece in new]


def save_turns(db: Db, document: str, turns: Sequence[HeldTurn]) -> None:
    db.execute("DELETE FROM turns WHERE document = ?", (document,))
    db.executemany(
        "INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?)",
        [
            (document, t.id, t.shared, age, origin, t.model_dump_json(exclude_defaults=True))
            for t, age, origin in turns
        ],
    )


def flag_copies(db: Db, document: str) -> None:
    """Mark as stale each document that shows a turn which it shares with one of a lower id."""
    db.execute(
        """UPDATE documents SET stale = 1 WHERE id IN (
            SELECT max(mine.document, theirs.document) FROM turns mine
            JOIN turns theirs ON theirs.shared AND theirs.id = mine.id AND theirs.document != mine.document
            WHERE mine.document = ? AND mine.shared)""",
        (document,),
    )


def index_words(db: Db, document: Document, piece: Piece) -> None:
    from palace_core.catalog.terms import terms

    context = dict.fromkeys(terms(" ".join([*_names(document), piece.heading, piece.speakers])))
    (n,) = db.execute("SELECT n FROM drawers WHERE id = ?", (piece.id,)).fetchone()
    db.execute(
        "INSERT OR REPLACE INTO words (rowid, body, context) VALUES (?, ?, ?)",
        (n, " ".join(terms(piece.text)), " ".join(context)),
    )


def _names(document: Document) -> list[str]:
    return [document.source, document.title, document.channel, *document.tags]
