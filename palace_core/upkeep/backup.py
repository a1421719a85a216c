"""A backup is a folder that is itself a palace, less the store, which is made again from it."""

import secrets
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from palace_core.catalog.database import BACKUPS, CATALOG, Catalog, generation, set_meta, value
from palace_core.config import PALACE_CONFIG
from palace_core.errors import PalaceError, describe
from palace_core.parts import Parts

_OWN_FILES = (PALACE_CONFIG, "identity.txt", "agents", "plugins")
_FORGET_STORES = "DELETE FROM meta WHERE key LIKE 'store_token:%'"


def backup(catalog: Catalog, destination: Path) -> None:
    if not catalog.file.exists():
        raise PalaceError(f"there is no palace at {catalog.folder} to back up.")
    if destination.exists() and (destination.is_file() or any(destination.iterdir())):
        raise PalaceError(
            f"{destination} exists already. Give a new folder, so that no backup is overwritten."
        )
    if destination.resolve().is_relative_to(catalog.folder.resolve()):
        raise PalaceError(f"{destination} is inside the palace. Keep a backup somewhere else.")
    draft = destination.with_name(f"{destination.name}.{secrets.token_hex(4)}.partial")
    try:
        draft.mkdir(mode=0o700, parents=True)
        _copy_own_files(catalog.folder, draft)
        (draft / CATALOG).touch(mode=0o600)
        with catalog.read() as db, closing(sqlite3.connect(draft / CATALOG)) as copy, copy:
            db.backup(copy)  # in one step, so from one snapshot
            if not _sound(copy):
                raise PalaceError(
                    f"{catalog.file} is damaged, so no backup was made. Run `palace doctor --fix` first."
                )
            copy.execute(_FORGET_STORES)
        draft.replace(destination)
    except (OSError, sqlite3.Error) as error:
        raise PalaceError(
            f"the backup to {destination} failed ({describe(error)}). The palace is unchanged."
        ) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def restore(parts: Parts, source: Path, force: bool) -> None:
    catalog = parts.catalog
    if not (source / CATALOG).is_file() or source.resolve() == catalog.folder.resolve():
        raise PalaceError(f"{source} is not a backup of a palace. Give a folder that `palace backup` wrote.")
    with closing(Catalog(source.absolute(), untouched=True)) as saved, saved.read() as theirs:
        if not _sound(theirs):
            raise PalaceError(f"the backup {source} is damaged. Nothing was changed; try an older one.")
        last = max(generation(theirs), _make_way(catalog, force))
        catalog.create()
        with catalog.lock("store"):
            with catalog.exclusively() as ours:
                theirs.backup(ours)
            catalog.close()  # reopening migrates a backup of an older format
            with catalog.write() as db:
                db.execute(_FORGET_STORES)
                set_meta(db, "generation", str(last + 1))
    _set_aside(catalog, "replaced", [catalog.folder / name for name in _OWN_FILES])
    _copy_own_files(source, catalog.folder)
    parts.close()


def _sound(db: sqlite3.Connection) -> bool:
    try:
        return bool(value(db, "PRAGMA quick_check(1)") == "ok")
    except sqlite3.DatabaseError:
        return False


def _make_way(catalog: Catalog, force: bool) -> int:
    """Return the generation of the palace that is to be replaced. A damaged one is moved aside."""
    try:
        with catalog.read() as db:
            held = value(db, "SELECT (SELECT count(*) FROM documents) + (SELECT count(*) FROM facts)")
            last = generation(db)
    except PalaceError as error:
        if not isinstance(error.__cause__, sqlite3.DatabaseError):
            raise
        catalog.close()
        _set_aside(catalog, "damaged", list(catalog.folder.glob(f"{CATALOG}*")))
        return 0
    if held and not force:
        raise PalaceError(
            f"the palace at {catalog.folder} is not empty."
            " Add --force to replace it, or restore to another --palace."
        )
    return last


def _set_aside(catalog: Catalog, why: str, files: list[Path]) -> None:
    aside = catalog.folder / BACKUPS / f"{why}-{secrets.token_hex(4)}"
    for file in filter(Path.exists, files):
        aside.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.replace(aside / file.name)


def _copy_own_files(source: Path, destination: Path) -> None:
    for name in _OWN_FILES:
        for file in filter(Path.is_file, [source / name, *(source / name).rglob("*")]):
            copy = destination / file.relative_to(source)
            copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
