"""A folder that an export shares with the user. Only what palace wrote, and nobody edited, is replaced."""

import hashlib
import json
import logging
from contextlib import suppress
from pathlib import Path

from palace_core import PalaceError
from palace_plugins.exporters.files import replacing

MANIFEST = ".palace-export.json"
_UNKNOWN = ""

log = logging.getLogger("palace")


class Vault:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._root = folder.resolve()
        self._earlier = _listed(self._root / MANIFEST)
        self._current: dict[str, str] = {}
        self._edited: list[str] = []

    def write(self, name: str, text: str) -> None:
        file, wanted = self._inside(name), _hash(text.encode())
        held = _hash(file.read_bytes()) if file.is_file() else None
        if held not in (None, wanted) and self._earlier.get(name) not in (held, _UNKNOWN):
            self._set_aside(file)
        if held != wanted:
            file.parent.mkdir(parents=True, exist_ok=True)
            with replacing(file) as stream:
                stream.write(text)
        self._current[name] = wanted

    def sweep(self) -> None:
        """Remove the pages of the last export that this one did not write."""
        removed = []
        for name in sorted(self._earlier.keys() - self._current.keys()):
            with suppress(OSError, PalaceError):
                file, written = self._inside(name), self._earlier.pop(name)
                if written not in (_UNKNOWN, _hash(file.read_bytes())):
                    self._set_aside(file)
                    continue
                file.unlink()
                removed.append(name)
                for folder in file.relative_to(self._root).parents[:-1]:
                    (self._root / folder).rmdir()
        if removed:
            wings = ", ".join(sorted({name.partition("/")[0] for name in removed}))
            log.warning(
                "removed %d of the last export's pages from %s (%s).", len(removed), self._root, wings
            )

    def close(self) -> None:
        """Called after a failure too, so that the next export knows every page."""
        with replacing(self._inside(MANIFEST)) as stream:
            json.dump(dict(sorted((self._earlier | self._current).items())), stream, indent=0)
        for name in self._edited:
            log.warning("a page was edited since the last export. Your version is now %s.", name)

    def _set_aside(self, file: Path) -> None:
        kept = file.with_name(f"{file.stem}.edited-{_hash(file.read_bytes())[:6]}{file.suffix}")
        file.replace(kept)
        self._edited.append(str(kept))

    def _inside(self, name: str) -> Path:
        file = self._root / name
        if not file.resolve().is_relative_to(self._root):
            raise PalaceError(
                f"{file} leads out of the export's folder. Remove that link, or export elsewhere."
            )
        return file


def _listed(manifest: Path) -> dict[str, str]:
    """Each page's hash. The first release listed the names alone."""
    try:
        listed = json.loads(manifest.read_bytes())
        if isinstance(listed, list):
            return {name: _UNKNOWN for name in listed if str(name).count("/") == 2}
        return {name: str(written) for name, written in listed.items() if written or name.count("/") == 2}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]
