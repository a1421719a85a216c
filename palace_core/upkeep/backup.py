"""A backup is a folder that is itself a palace, less the store, which is made again from it."""

import secrets
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from palace_core.catalog.database import BACKUPS, CATALOG, Catalog, generation, set_meta, value
from palace_core.errors import PalaceError, describe
from palace_core.parts import Parts

_NOT_COPIED = shutil.ignore_patterns(f"{CATALOG}*", "*.lock", "*.new", "stores", BACKUPS, "__pycache__")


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
        _copy_files(catalog.folder, draft)
        catalog.copy_to(draft / CATALOG)
        with closing(sqlite3.connect(draft / CATALOG)) as db, db:
            db.execute("DELETE FROM meta WHERE key LIKE 'store_token:%'")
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
    with closing(Catalog(source.absolute())) as saved, saved.read() as theirs:
        if value(theirs, "PRAGMA quick_check(1)") != "ok":
            raise PalaceError(f"the backup {source} is damaged. Nothing was changed; try an older one.")
        last = max(generation(theirs), _make_way(catalog, force))
        catalog.create()
        with catalog.lock("store"):
            with catalog.connection() as ours, catalog.lock("catalog"):
                theirs.backup(ours)
            with catalog.write() as db:
                db.execute("DELETE FROM meta WHERE key LIKE 'store_token:%'")
                set_meta(db, "generation", str(last + 1))
    _copy_files(source, catalog.folder)
    parts.reload_config()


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
        aside = catalog.folder / BACKUPS / f"damaged-{secrets.token_hex(4)}"
        aside.mkdir(mode=0o700, parents=True)
        for file in catalog.folder.glob(f"{CATALOG}*"):
            file.replace(aside / file.name)
        return 0
    if held and not force:
        raise PalaceError(
            f"the palace at {catalog.folder} is not empty. Add --force to replace it, or restore to another --palace."
        )
    return last


def _copy_files(source: Path, destination: Path) -> None:
    """The config, identity, agents and one-file plugins."""
    shutil.copytree(
        source, destination, ignore=_NOT_COPIED, dirs_exist_ok=True, copy_function=shutil.copyfile
    )
    destination.chmod(0o700)
