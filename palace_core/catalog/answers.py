"""What enrichers said of each text. Like its vector, it goes when the text is forgotten."""

import json
from collections.abc import Iterable

from palace_core.catalog.sql import IN_LIST, Db


def known(
    db: Db, name: str, fingerprint: str, hashes: Iterable[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Those of the enricher as it is now; and as it was, which stand in while it cannot be asked."""
    sql = f"SELECT text_hash, answer, fingerprint = ? FROM answers WHERE name = ? AND text_hash {IN_LIST}"
    rows = db.execute(sql, (fingerprint, name, json.dumps(list(hashes)))).fetchall()
    return {row[0]: row[1] for row in rows if row[2]}, {row[0]: row[1] for row in rows if not row[2]}


def keep(db: Db, name: str, fingerprint: str, text_hash: str, answer: str) -> None:
    db.execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?)", (name, text_hash, fingerprint, answer))
