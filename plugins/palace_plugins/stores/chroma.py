"""The store `chroma`: embedded Chroma, run in a child process."""

import os
import pickle
import shutil
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field

from palace_core import Model, StorePlace, StoreRecord, Vectors

T = TypeVar("T")

CONFIGURATION = {
    "hnsw": {
        "space": "cosine",
        # A record whose links are full drops the farthest, so with few an outlier loses every way to it.
        "max_neighbors": 96,
        "ef_construction": 128,
        "ef_search": 1000,
        # Writes since the last sync are replayed on every open, so the default of 1,000 is slow.
        "sync_threshold": 100,
    }
}
BATCH = 5000  # Chroma refuses more than 5,461
_OVERFETCH = 6


class ChromaStore:
    class Settings(Model):
        timeout: float = Field(default=120, gt=0)
        """Seconds after which one call counts as hung."""

    def __init__(self, settings: Settings) -> None:
        self._timeout = settings.timeout
        self._child: _Child | None = None
        self._written = False

    def warm_up(self) -> None:
        """Start the child process, without waiting for it."""
        if not (self._child and self._child.alive):
            self.shutdown()
            self._child = _Child()

    def open(self, place: StorePlace) -> None:
        self._place, self._written = replace(place, folder=place.folder.absolute()), False
        self.warm_up()
        self._call("open", self._place.folder, CONFIGURATION)

    def close(self) -> None:
        """A writer first builds a worn index anew. A reader changes nothing."""
        written, self._written = self._written, False
        if not (self._child and self._child.alive):
            return
        if written and self._call("is_worn"):
            self._call("begin_copy")
            all_pages(partial(self._call, "copy"))  # a call a page, so that none counts as hung
            self._call("adopt_copy")
        self._call("close")

    def shutdown(self) -> None:
        """End the child. Every call that returned is on disk, so there is nothing to wait for."""
        if self._child:
            self._child.end()
            self._child = None

    def upsert(self, records: Sequence[StoreRecord]) -> None:
        import numpy as np

        for batch in batches(list({record.id: record for record in records}.values())):
            vectors = np.array([record.vector for record in batch], np.float32)
            self._call("upsert", [r.id for r in batch], vectors, [dict(r.labels) for r in batch])
            self._written = True

    def delete(self, ids: Sequence[str]) -> None:
        for batch in batches(list(dict.fromkeys(ids))):
            self._call("delete", batch)
            self._written = True

    def query(self, vector: Vectors, limit: int, where: Mapping[str, str]) -> list[tuple[str, float]]:
        return nearest(partial(self._call, "query", vector.tolist()), limit, where)

    def ids(self) -> Iterable[str]:
        return all_pages(lambda limit, start: self._call("ids", limit, start))

    def clear(self) -> None:
        self._written = False
        self.close()  # deleting the collection would leave its labels and index on disk
        for path in self._place.folder.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        self.open(self._place)

    def _call(self, method: str, *arguments: object) -> Any:
        assert self._child, "the store is not open"
        return self._child.call(method, arguments, self._timeout)


class _Child:
    def __init__(self) -> None:
        script = Path(__file__).with_name("chroma_child.py")
        theirs, ours = os.pipe()
        lifeline = [theirs] if os.name == "posix" else []
        self._process = subprocess.Popen(
            [sys.executable, "-P", script, *map(str, lifeline)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pass_fds=lifeline,
            cwd=script.parent,  # Chroma reads the working directory's `.env`
            start_new_session=True,
        )
        os.close(theirs)
        self.end = weakref.finalize(self, _end, self._process, ours)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, method: str, arguments: tuple[object, ...], timeout: float) -> Any:
        process = self._process
        assert process.stdin and process.stdout
        watchdog = threading.Timer(timeout, process.kill)
        watchdog.daemon = True
        try:
            watchdog.start()
            pickle.dump((method, arguments), process.stdin)
            process.stdin.flush()
            failed, result = pickle.load(process.stdout)
        except BaseException as error:
            self.end()  # after Ctrl-C too, or it would go on writing once the lock is released
            if not isinstance(error, Exception):
                raise
            raise RuntimeError(f"Chroma crashed or hung in {method} (status {process.returncode})") from error
        finally:
            watchdog.cancel()
        if failed:
            self.end()  # Chroma caches a client that failed to start, and would hand it out again
            raise RuntimeError(f"Chroma failed in {method}: {result}")
        return result


def _end(process: "subprocess.Popen[bytes]", lifeline: int) -> None:
    process.kill()
    with suppress(OSError), process:  # closes the pipes and waits
        os.close(lifeline)


def batches(items: Sequence[T], size: int = BATCH) -> Iterator[Sequence[T]]:
    size = min(size, BATCH)
    return (items[start : start + size] for start in range(0, len(items), size))


def all_pages(page: Callable[[int, int], list[str]]) -> list[str]:
    found: list[str] = []
    while more := page(BATCH, len(found)):
        found += more
    return found


def nearest(search: Callable[..., Any], limit: int, where: Mapping[str, str]) -> list[tuple[str, float]]:
    """`search(limit, filter, with_labels)` gives Chroma's lists of ids, distances and labels."""
    if where and limit * _OVERFETCH <= BATCH:
        # Chroma lists every record that a filter keeps, which is slow when those are many. But then
        # enough of them are among the nearest of all.
        found = zip(*search(limit * _OVERFETCH, None, True), strict=True)
        kept = [(id, 1 - distance) for id, distance, labels in found if where.items() <= labels.items()]
        if len(kept) >= limit:
            return kept[:limit]
    terms = [{key: value} for key, value in where.items()]
    ids, distances, _ = search(limit, {"$and": terms} if len(terms) > 1 else dict(where) or None, False)
    return [(id, 1 - distance) for id, distance in zip(ids, distances, strict=True)]
