"""Where an export is written: a folder, or a zip if its name ends so."""

import logging
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from palace_core import PalaceError, UsageError
from palace_plugins.chats import stamp

_ZIP_COMMENT = b"written by palace"


@contextmanager
def staged(destination: Path | None, service: str, stale: str | None = None) -> Iterator[Path]:
    """Give an empty folder to fill, then move its files to `destination`.

    Only what palace wrote is ever replaced. Such files are removed if they match the glob `stale`.
    """
    if destination is None:
        raise UsageError(f"a {service} export is a folder or a zip: name one after --format {service}")
    zipped = destination.suffix.lower() == ".zip" and not destination.is_dir()
    if destination.exists() and not destination.is_dir() and not (zipped and _is_own_zip(destination)):
        raise PalaceError(_occupied(destination))
    try:
        home = destination.parent if zipped else destination
        home.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".palace-", dir=home) as scratch:
            stage = Path(scratch, "export")
            stage.mkdir()
            yield stage
            files = sorted(file.relative_to(stage) for file in stage.rglob("*") if file.is_file())
            if zipped:
                _zip(stage, files).replace(destination)
            else:
                _move(stage, files, destination, stale)
    except OSError as error:
        raise PalaceError(f"cannot write {destination}: {error.strerror}. Choose another place.") from None


def _zip(stage: Path, files: list[Path]) -> Path:
    packed = stage.with_suffix(".zip")
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = _ZIP_COMMENT
        for file in files:
            archive.write(stage / file, file.as_posix())
    return packed


def _move(stage: Path, files: list[Path], destination: Path, stale: str | None) -> None:
    for target in (destination / file for file in files):
        linked = target.is_symlink() or (target.parent != destination and target.parent.is_symlink())
        if linked or (target.exists() and not _is_own_file(target)):
            raise PalaceError(_occupied(target))
    old = set(destination.glob(stale)) if stale else set()
    for file in files:
        (destination / file).parent.mkdir(exist_ok=True)
        shutil.move(stage / file, destination / file)
    left = old - {destination / file for file in files}
    stale_files = [file for file in left if not file.parent.is_symlink() and _is_own_file(file)]
    for file in stale_files:
        file.unlink()
    if stale_files:
        logging.getLogger("palace").warning(
            "removed %d of the last export's files from %s.", len(stale_files), destination
        )


def _is_own_file(file: Path) -> bool:
    """Every record that palace writes has the stamp as its first key."""
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        start = b"".join(stream.read(64).split())
    return start == b"[]" or start.startswith(f'[{{"{stamp.KEY}":'.encode())


def _is_own_zip(file: Path) -> bool:
    if file.is_file():
        with suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(file) as archive:
            return archive.comment == _ZIP_COMMENT
    return False


def _occupied(path: Path) -> str:
    return f"{path} is there already, and palace did not write it. Choose another destination."
