"""The second half of forgetting: rewriting the files, so that nothing deleted can be read from them.

The catalog notes that it is due, so if it is cut short, the next forget, mine or `doctor --fix` does it.
"""

import shutil
import time

from palace_core.catalog.database import BACKUPS, Catalog, Db, generation, get_meta, set_meta, value
from palace_core.errors import log

_DUE, _REWRITTEN = "unscrubbed", "rewritten"
_WAIT_FOR_READERS_SECONDS = 3


def mark_due(db: Db) -> None:
    set_meta(db, _DUE, str(generation(db)))


def is_due(db: Db) -> bool:
    return get_meta(db, _DUE) is not None


def scrub(catalog: Catalog) -> None:
    with catalog.read() as db:
        due, rewritten = get_meta(db, _DUE), get_meta(db, _REWRITTEN)
    if due is None:
        return
    _remove_old_copies(catalog)
    if rewritten != due:
        with catalog.write() as db:
            db.execute("INSERT INTO words (words) VALUES ('optimize')")
        with catalog.exclusively() as db:
            db.execute("VACUUM")
        with catalog.write() as db:
            set_meta(db, _REWRITTEN, due)
    if _empty_log(catalog, _WAIT_FOR_READERS_SECONDS if rewritten != due else 0):
        with catalog.write() as db:
            db.execute("DELETE FROM meta WHERE key IN (?, ?) AND value = ?", (_DUE, _REWRITTEN, due))
    else:
        log.warning(
            "something is still reading the old text. The next mine or forget erases it from the disk."
        )


def _empty_log(catalog: Catalog, patience: float) -> bool:
    """In short tries, so that other writers are not kept waiting."""
    deadline = time.monotonic() + patience
    while True:
        with catalog.exclusively(wait_ms=100) as db:
            if not value(db, "PRAGMA wal_checkpoint(TRUNCATE)"):
                return True
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)


def _remove_old_copies(catalog: Catalog) -> None:
    """The catalogs that a migration or a restore set aside hold the text too."""
    folder = catalog.folder / BACKUPS
    for copy in [*folder.glob("format-*.sqlite3*"), *folder.glob("damaged-*")]:
        log.warning("removing %s, an old copy of the catalog, which holds what was forgotten.", copy)
        if copy.is_dir():
            shutil.rmtree(copy)
        else:
            copy.unlink(missing_ok=True)
