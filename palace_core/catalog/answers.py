"""What enrichers said of each text. Like its vector, it goes when the text is forgotten."""

import json
from collections.abc import Iterable

from palace_core.catalog.sql import IN_LIST, Db


def known(db: Db, asker: str, hashes: Iterable[str]) -> dict[str, str]:
    sql = f"SELECT text_hash, answer FROM answers WHERE asker = ? AND text_hash {IN_LIST}"
    return dict(db.execute(sql, (asker, json.dumps(list(hashes)))))


def keep(db: Db, asker: str, text_hash: str, answer: str) -> None:
    db.execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", (asker, text_hash, answer))
