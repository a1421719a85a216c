"""Telling that a file is unchanged without reading it."""

import os
import time
from collections.abc import Iterable

_ABSENT = "absent"
_SECOND = 10**9
# How long a file system's clock may stand still: a kernel's tick, or two seconds where times are whole.
_TICK, _COARSE_TICK = _SECOND // 20, 2 * _SECOND


def stamp_of(status: os.stat_result | None) -> str | None:
    """What changes whenever a file does, from an `lstat` made just now; None stands for no such file.

    There is none for a file that changed in this very instant: a second change might leave the same times.
    """
    if status is None:
        return _ABSENT
    now, tick = time.time_ns(), _TICK if status.st_mtime_ns % _SECOND else _COARSE_TICK
    is_settled = abs(now - status.st_mtime_ns) > tick and abs(now - status.st_ctime_ns) > tick
    return _spelt(status) if is_settled else None


def stamp_at(path: str | bytes) -> str:
    """To compare with a stamp that was taken earlier."""
    try:
        return _spelt(os.lstat(path))
    except OSError:
        return _ABSENT


def modified(stamp: str) -> float:
    """In seconds since 1970; 0 if the stamp is of a source's own making."""
    time_ns = stamp.partition(":")[0]
    return int(time_ns) / _SECOND if time_ns.isdecimal() else 0


def files_under(paths: Iterable[str]) -> list[str]:
    """Each that is a file, and the files in each that is a package, in a fixed order."""
    found = []
    for path in paths:
        found += [path] if os.path.isfile(path) else []
        for folder, folders, names in os.walk(path):
            folders[:] = sorted(name for name in folders if name != "__pycache__")
            found += [os.path.join(folder, name) for name in sorted(names)]
    return found


def _spelt(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_size}:{status.st_ino}"
