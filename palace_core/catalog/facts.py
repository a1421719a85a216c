"""Reading facts."""

import json
import sqlite3
from collections.abc import Iterable

from palace_core.catalog.database import Db
from palace_core.model import now
from palace_core.results import Fact

FACTS = (
    "SELECT f.*, s.name AS subject_name, o.name AS object_name FROM facts f"
    " JOIN entities s ON s.key = f.subject JOIN entities o ON o.key = f.object"
)
ORDER = "f.valid_from IS NULL, f.valid_from, f.recorded_at, f.rowid"


def select(db: Db, where: str, **parameters: str | None) -> list[Fact]:
    return [as_fact(row) for row in db.execute(f"{FACTS} WHERE {where} ORDER BY {ORDER}", parameters)]


def citing(db: Db, drawer: str | None, documents: Iterable[str]) -> list[Fact]:
    """The facts that cite a drawer, or any passage that these documents have or had."""
    of_documents = "SELECT fact FROM anchors WHERE document IN (SELECT value FROM json_each(:documents))"
    where = f"f.drawer = :drawer OR f.id IN ({of_documents})"
    return select(db, where, drawer=drawer, documents=json.dumps(list(documents)))


def as_fact(row: sqlite3.Row) -> Fact:
    derived = {
        "subject": row["subject_name"],
        "object": row["object_name"],
        "current": (row["valid_from"] or "") <= now() < (row["valid_to"] or "~"),
    }
    return Fact(**{name: derived[name] if name in derived else row[name] for name in Fact.model_fields})
