"""MemPalace's drawers and diary entries, out of ChromaDB's tables, as notes."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

from palace_core import HALLS, Note, slug
from palace_plugins.mempalace.report import Report

MAX_NOTE_CHARACTERS = 1_000_000
_TEXT = "chroma:document"
_DERIVED = ("_closets", "_compressed")
_JOINS = "collections c JOIN segments s ON s.collection = c.id JOIN embeddings e ON e.segment_id = s.id"
Row = dict[str, Any]


def collections(db: sqlite3.Connection, configured: str, report: Report) -> list[str]:
    """The ones that hold drawers. If none has the expected name, all that are not derived."""
    sizes = {row[0]: row[1] for row in db.execute(f"SELECT c.name, count(*) FROM {_JOINS} GROUP BY 1")}
    written = [name for name in sizes if not name.endswith(_DERIVED)]
    chosen = [name for name in written if name in (configured, "mempalace_drawers")] or written
    for name in sizes.keys() - chosen:
        other = f'in the collection "{name}", which config.json does not name as collection_name'
        report.skipped[other if name in written else "a closet or summary, which palace makes anew"] += sizes[
            name
        ]
    return chosen


def notes(
    db: sqlite3.Connection, names: list[str], diaries: bool, report: Report
) -> Iterator[tuple[str, Note]]:
    """The drawers, or else the diary entries, each with its old id."""
    for name in names:
        rows = (row for row in _rows(db, name) if _is_diary(row) == diaries)
        for row in _joined(rows, report):
            text = _text(row, _TEXT)
            if row.get("room") == "_registry" or row.get("ingest_mode") == "registry":
                report.skipped["MemPalace's record of a file that gave no drawers"] += 1
            elif not text.strip():
                report.skipped["a row with no text"] += 1
            else:
                for at in range(0, len(text), MAX_NOTE_CHARACTERS):
                    if (part := text[at : at + MAX_NOTE_CHARACTERS]).strip():
                        yield row[":id"], _note(row, part)


def _rows(db: sqlite3.Connection, collection: str) -> Iterator[Row]:
    cells = db.execute(
        f"SELECT e.embedding_id, m.* FROM {_JOINS} LEFT JOIN embedding_metadata m ON m.id = e.id"
        " WHERE c.name = ? ORDER BY e.id",
        (collection,),
    )
    for row_id, its in groupby(cells, lambda cell: cell[0]):
        values = {cell["key"]: cell["string_value"] or cell["int_value"] for cell in its}
        yield {**values, ":id": row_id}


def _joined(rows: Iterator[Row], report: Report) -> Iterator[Row]:
    split: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if parent := _text(row, "parent_drawer_id") or _text(row, "parent_entry_id"):
            split[parent].append(row)
        else:
            yield row
    for parent, parts in split.items():
        parts.sort(key=_position)
        if list(map(_position, parts)) != list(range(len(parts))):
            report.warnings.append(f"{parent} lacks some of its parts in MemPalace. The rest were imported.")
        yield {**parts[0], ":id": parent, _TEXT: "".join(_text(part, _TEXT) for part in parts)}


def _position(row: Row) -> int:
    stated = (_text(row, "chunk_index"), _text(row, ":id").rpartition("_chunk_")[2])
    return next((int(number) for number in stated if number.isdecimal() and len(number) < 10), 0)


def _is_diary(row: Row) -> bool:
    return row.get("type") == "diary_entry"


def _note(row: Row, text: str) -> Note:
    wing, room, hall = _name(row, "wing"), _name(row, "room"), _text(row, "hall")
    if _is_diary(row):
        names = (_name(row, "agent"), wing.removeprefix("wing_"), "agent")
        agent = next(name for name in names if slug(name))
        return Note(
            text=text,
            wing=wing or f"wing_{slug(agent).replace('-', '_')}",
            room=room or "diary",
            author=agent,
            topic=_text(row, "topic") or "general",
            date=_date(row, "filed_at", "date"),
        )
    # A file's mtime says when it was cloned, and nothing of its content.
    stated = () if row.get("content_date_source") == "mtime" else ("content_date",)
    return Note(
        text=text,
        wing=wing or "mempalace",
        room=room or None,
        # The other halls come from matching parts of words, so the classifiers choose better.
        hall=next((ours for ours in HALLS if hall in (ours, f"hall_{ours}")), None),
        source=_text(row, "source_file") or "mempalace",
        author=_text(row, "added_by"),
        date=_date(row, "authored_at", *stated, "filed_at"),
    )


def _date(row: Row, *keys: str) -> datetime | None:
    """A time without a zone is local, as MemPalace wrote it. A day is that day everywhere."""
    for text in (_text(row, key).strip() for key in keys):
        with suppress(ValueError, OverflowError, OSError):
            moment = datetime.fromisoformat(text)
            return moment.replace(tzinfo=UTC) if len(text) <= 10 else moment.astimezone(UTC)
    return None


def _text(row: Row, key: str) -> str:
    value = row.get(key)
    return (
        value.decode("utf-8", "replace") if isinstance(value, bytes) else "" if value is None else str(value)
    )


def _name(row: Row, key: str) -> str:
    return " ".join(_text(row, key).split())[:200]
