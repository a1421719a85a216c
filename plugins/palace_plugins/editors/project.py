"""One wing for a project, whether its files are mined, its sessions saved or its wake-up read."""

from pathlib import Path

from palace_core import Palace, PalaceError


def wing_of(palace: Palace, folder: str) -> str | None:
    """The wing that `palace mine` gives the folder; if the folder is gone, its name."""
    folder = folder.replace("\\", "/").partition("/.claude/worktrees/")[0].rstrip("/")
    if Path(folder).is_absolute() and Path(folder).is_dir():
        try:
            return palace.wing_of(folder)
        except PalaceError as error:
            palace.log_failure(f"hook: the folder's name stands in for the project's wing: {error}")
    return folder.rpartition("/")[2] or None
