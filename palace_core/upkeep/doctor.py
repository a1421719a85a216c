"""Checks the parts of a palace against each other, and makes again what can be derived."""

import sqlite3
from collections.abc import Callable
from functools import partial

from palace_core.catalog import vectors
from palace_core.catalog.database import value
from palace_core.errors import PalaceError, describe
from palace_core.parts import Parts
from palace_core.pipeline.store import owes_purge
from palace_core.results import Check
from palace_core.text import digest
from palace_core.upkeep.forget import rewrite_files
from palace_core.upkeep.salvage import salvage
from palace_core.upkeep.scrub import is_due

_COUNTS = "SELECT wing, room, hall, count(*) FROM drawers GROUP BY 1, 2, 3"


def examine(parts: Parts, fix: bool) -> list[Check]:
    doctor = _Doctor(parts)
    steps: list[tuple[str, Callable[[], str], Callable[[], object] | None]] = [
        ("plugins", doctor.plugins, None),
        ("catalog", doctor.catalog, partial(salvage, parts.catalog)),
        ("word index", doctor.words, partial(salvage, parts.catalog)),
        ("model", doctor.model, None),
        ("vectors", doctor.vectors, lambda: parts.embed_missing(parts.embedding())),
        ("store", doctor.store, lambda: parts.feed().sync(rebuild=True)),
        ("forgetting", doctor.forgetting, partial(rewrite_files, parts)),
    ]
    checks = []
    for name, check, mend in steps:
        ok, detail = _tried(check)
        if not ok and fix and mend:
            mended, why_not = _tried(mend)
            ok = mended and _tried(check)[0]
            checks.append(
                Check(name=name, ok=ok, fixed=ok, detail=detail if mended else f"{detail} {why_not}")
            )
        else:
            checks.append(Check(name=name, ok=ok, detail=detail))
    return checks


def _tried(step: Callable[[], object]) -> tuple[bool, str]:
    try:
        return True, str(step())
    except Exception as error:
        return False, describe(error)


class _Doctor:
    """Each check returns what it found, or raises with what is wrong."""

    def __init__(self, parts: Parts) -> None:
        self.parts = parts

    def plugins(self) -> str:
        plugins = self.parts.plugins
        if failed := [
            f"{info.name} ({info.package}): {info.error}" for info in plugins.describe() if info.error
        ]:
            raise PalaceError("; ".join(failed))
        self.parts.check_config()
        plugins.hooks("palace_chunk")
        return "all load, and their settings are valid"

    def catalog(self) -> str:
        with self.parts.catalog.read() as db:
            if (verdict := value(db, "PRAGMA integrity_check(1)")) != "ok":
                raise sqlite3.DatabaseError(verdict)
            if altered := sum(
                digest(text) != key for text, key in db.execute("SELECT text, text_hash FROM drawers")
            ):
                raise PalaceError(
                    f"{altered} drawers do not match their checksums."
                    " Restore a backup, or mine with --revive."
                )
            if {tuple(row) for row in db.execute(_COUNTS)} != {
                tuple(row) for row in db.execute("SELECT * FROM shelves")
            }:
                raise PalaceError("the counts of the rooms are out of step.")
            return (
                f"format {value(db, 'PRAGMA user_version')},"
                f" {value(db, 'SELECT count(*) FROM drawers')} drawers"
            )

    def words(self) -> str:
        catalog = self.parts.catalog
        with catalog.read() as db:
            missing = value(db, "SELECT count(*) FROM drawers WHERE n NOT IN (SELECT rowid FROM words)")
            extra = value(db, "SELECT count(*) FROM words WHERE rowid NOT IN (SELECT n FROM drawers)")
        if missing or extra:
            raise PalaceError(f"{missing} drawers are missing from it, and {extra} entries have no drawer.")
        if catalog.writable and catalog.file.exists():
            with catalog.write() as db:
                db.execute("INSERT INTO words (words) VALUES ('integrity-check')")
        return "holds every drawer"

    def model(self) -> str:
        embedding = self.parts.embedding(keeps=False)
        embedding.verify()
        return f"{embedding.fingerprint}, {embedding.run(['palace']).shape[1]} dimensions"

    def vectors(self) -> str:
        with self.parts.catalog.read() as db:
            sql = f"SELECT count(*) FROM drawers d LEFT {vectors.JOIN} WHERE v.rowid IS NULL"
            if missing := value(db, sql, vectors.active_embedder(db)):
                raise PalaceError(f"{missing} drawers are not embedded yet.")
        return "every drawer has one"

    def store(self) -> str:
        feed = self.parts.feed()
        if not self.parts.catalog.file.exists() or not self.parts.catalog.writable:
            return "not in use: the palace is empty or read-only"
        if problem := feed.audit():
            raise PalaceError(f'"{feed.name}": {problem}.')
        return f'"{feed.name}" agrees with the catalog'

    def forgetting(self) -> str:
        with self.parts.catalog.read() as db:
            if is_due(db):
                raise PalaceError("a forget was cut short before the text was erased from the disk.")
            if owes_purge(db):
                raise PalaceError("the store still has the vectors of forgotten text.")
        return "nothing forgotten is left on the disk"
