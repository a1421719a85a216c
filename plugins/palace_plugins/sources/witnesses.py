"""The stamps of all that was looked at, by which the core later tells that nothing has changed."""

import os
from pathlib import Path

from palace_core import stamp_of


class Witnesses(dict[str, str | None]):
    def see(self, *paths: Path) -> None:
        """Call it before reading them, so that a change meanwhile shows next time."""
        for path in paths:
            self.setdefault(str(path), stamp_of(status_of(str(path))))
            if path.is_symlink():
                self.setdefault(real := os.path.realpath(path), stamp_of(status_of(real)))


def status_of(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (OSError, ValueError):
        return None
