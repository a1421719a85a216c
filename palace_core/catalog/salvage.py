"""Makes a damaged catalog anew from the rows that cannot be derived. If any of those is lost, it stops."""

import sqlite3
from contextlib import closing

from palace_core.api.errors import PalaceError
from palace_core.catalog import documents, saving
from palace_core.catalog.database import Catalog, blank_catalog
from palace_core.catalog.sql import Db, next_generation
from palace_core.catalog.store_queue import drop_store_tokens

_NOT_DERIVED = (
    "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'words%'"
    " AND name NOT IN ('shelves', 'labels', 'store_queue', 'stamps', 'receipts', 'sqlite_sequence')"
    " ORDER BY rowid"
)


def salvage(catalog: Catalog) -> None:
    catalog.create()
    with catalog.connection() as old, catalog.lock("catalog"), closing(blank_catalog(in_memory=False)) as new:
        new.execute("BEGIN")
        for (table,) in new.execute(_NOT_DERIVED).fetchall():
            _copy(table, old, new)
        for record in documents.records(new):
            saving.index_again(new, record)
        next_generation(new)
        drop_store_tokens(new)
        new.commit()
        new.backup(old)


def _copy(table: str, old: Db, new: Db) -> None:
    try:
        for row in old.execute(f"SELECT * FROM {table} NOT INDEXED"):
            new.execute(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", tuple(row))
    except sqlite3.DatabaseError as error:
        if table != "vectors":  # those are embedded again
            raise PalaceError(
                f"Its {table} cannot be read ({error}), so nothing was changed. `palace restore` a backup."
            ) from error
