"""The catalog as a file: whether it is sound, copying it, and wiping what was deleted from it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from palace_core.catalog.sql import Db, generation, get_meta, set_meta, value

_UNSCRUBBED, _REWRITTEN = "unscrubbed", "rewritten"


def is_sound(db: Db) -> bool:
    try:
        return bool(value(db, "PRAGMA quick_check(1)") == "ok")
    except sqlite3.DatabaseError:
        return False


def wipe_deleted(db: Db) -> None:
    """The word index keeps deleted terms until it is merged, and the file keeps free pages."""
    db.execute("INSERT INTO words (words) VALUES ('optimize')")
    db.execute("PRAGMA temp_store = FILE")  # this copies the whole catalog
    try:
        db.execute("VACUUM")
    finally:
        db.execute("PRAGMA temp_store = MEMORY")


def mark_unscrubbed(db: Db) -> None:
    """Something was erased, and can still be read from the files until they are rewritten."""
    set_meta(db, _UNSCRUBBED, str(generation(db)))


def scrub_due(db: Db) -> str | None:
    """A token for the latest erasing, if the files may still hold its text."""
    return get_meta(db, _UNSCRUBBED)


def is_rewritten(db: Db, due: str) -> bool:
    return get_meta(db, _REWRITTEN) == due


def mark_rewritten(db: Db, due: str) -> None:
    set_meta(db, _REWRITTEN, due)


def mark_scrubbed(db: Db, due: str) -> None:
    db.execute("DELETE FROM meta WHERE key IN (?, ?) AND value = ?", (_UNSCRUBBED, _REWRITTEN, due))


def empty_log(db: Db) -> bool:
    """False if a reader still needs the write-ahead log."""
    return not value(db, "PRAGMA wal_checkpoint(TRUNCATE)")


@contextmanager
def copied(db: Db, file: Path) -> Iterator[Db]:
    """A copy in a new file, made in one step and so from one snapshot. Changes to it are committed."""
    file.touch(mode=0o600)
    with closing(sqlite3.connect(file)) as copy, copy:
        db.backup(copy)
        yield copy


def overwrite(db: Db, *, by: Db) -> None:
    by.backup(db)


@contextmanager
def transaction(db: Db) -> Iterator[None]:
    """For a catalog that is made apart, and that no other process sees."""
    db.execute("BEGIN")
    yield
    db.commit()


def is_out_of_disk(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
