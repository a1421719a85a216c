"""Finds the files of a MemPalace palace, and opens copies of its databases."""

import json
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from palace_core import PalaceError

DRAWERS = "chroma.sqlite3"
GRAPH = "knowledge_graph.sqlite3"


@dataclass(frozen=True)
class Original:
    folder: Path
    """The one that holds the drawers."""
    homes: tuple[Path, ...]
    """Where its other files may lie, nearest first."""

    def files(self, name: str) -> list[Path]:
        return [home / name for home in self.homes if (home / name).is_file()]

    @property
    def collection(self) -> str:
        names = (_config(home).get("collection_name") for home in self.homes)
        return str(next(filter(None, names), "mempalace_drawers"))


def locate(given: Path) -> Original:
    """From the palace's folder, or the one above it."""
    given = given.expanduser().resolve()
    if not given.is_dir():
        raise PalaceError(f"{given} is not a folder. Give MemPalace's folder, usually ~/.mempalace.")
    if (given / DRAWERS).is_file():
        found = [given]
    else:
        inside = sorted(file.parent for file in given.glob(f"*/{DRAWERS}"))
        stated = [folder for folder in [_stated_palace(given)] if (folder / DRAWERS).is_file()]
        # A copied folder's config still names the palace that it was copied from.
        found = (
            [f for f in inside if f in stated]
            or [f for f in inside if f.name == "palace"]
            or inside
            or stated
        )
    if len(found) > 1:
        raise PalaceError(f"{given} holds several palaces. Give one of: {', '.join(map(str, found))}.")
    if not found and not (given / GRAPH).is_file():
        raise PalaceError(
            f"there is no {DRAWERS} in {given} or just below it. Give MemPalace's folder, usually"
            " ~/.mempalace. Only its default ChromaDB backend can be read."
        )
    folder = found[0] if found else given
    homes = [folder, folder.parent, given]
    user = [home.resolve() for home in _user_folders()]
    if any(_stated_palace(home) == folder for home in user):
        homes += user
    return Original(folder, tuple(dict.fromkeys(homes)))


@contextmanager
def copy_of(database: Path) -> Iterator[sqlite3.Connection]:
    """Even reading a database changes the files beside it, and its newest rows may be in those."""
    with tempfile.TemporaryDirectory(prefix="palace-import-") as folder:
        before = _stamps(database)
        for file in before:
            shutil.copyfile(file, Path(folder, "copy" + file.name.removeprefix(database.name)))
        if _stamps(database) != before:
            raise PalaceError(f"{database} is being written. Stop MemPalace, then import again.")
        try:
            with closing(sqlite3.connect(Path(folder, "copy"))) as db:
                db.row_factory = sqlite3.Row
                db.text_factory = lambda data: data.decode("utf-8", "replace")
                db.execute("PRAGMA trusted_schema = OFF")
                yield db
        except sqlite3.DatabaseError as error:
            raise PalaceError(f"{database} cannot be read ({error}). Import a backup of it.") from None


def _stamps(database: Path) -> dict[Path, tuple[int, int]]:
    files = (Path(f"{database}{suffix}") for suffix in ("", "-wal", "-journal"))
    return {file: (file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()}


def _user_folders() -> list[Path]:
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    chosen = os.environ.get("MEMPALACE_CONFIG_DIR")
    return [*([Path(chosen)] if chosen else []), Path.home() / ".mempalace", settings / "mempalace"]


def _stated_palace(home: Path) -> Path:
    return (home / Path(str(_config(home).get("palace_path") or "palace")).expanduser()).resolve()


def _config(home: Path) -> dict[str, Any]:
    """It only helps to find things, and what is not found is reported."""
    with suppress(OSError, ValueError, TypeError, RecursionError):
        if (home / "config.json").is_file():
            return {**json.loads((home / "config.json").read_bytes())}
    return {}
