"""Brings the sources on this machine up to date by their words, for a search that can wait only so long."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from palace_core.api.errors import describe
from palace_core.api.model import Failure
from palace_core.catalog import receipts, sources
from palace_core.catalog.database import Catalog
from palace_core.catalog.sources import SourceRow
from palace_core.host.plugins import Plugins
from palace_core.pipeline.chains import missing_plugins
from palace_core.pipeline.mining import Mining
from palace_core.pipeline.receipts import Mined, Witnessed
from palace_core.pipeline.request import Request


class _Stopped(BaseException):
    """No plugin's `except Exception` must take this for a bad file."""


class Refresher:
    """The work is done in a thread, which goes on after the search has stopped waiting."""

    def __init__(self, catalog: Catalog, plugins: Plugins, mining: Mining) -> None:
        self._catalog, self._plugins, self._mining = catalog, plugins, mining
        self._turn, self._stopped = threading.Lock(), threading.Event()
        self._last: dict[tuple[str, str], Mined] = {}
        """Even where no receipt could be written, a source whose files stand as they did has no news."""

    def refresh(self, wing: str | None, seconds: float) -> list[Failure]:
        deadline = time.monotonic() + seconds
        with self._catalog.read() as db:
            rows = [row for row in sources.filling(db, wing) if _is_local(row)]
        if not (rows and seconds and self._catalog.writable):
            return list(self._changed(rows))
        if missing := missing_plugins(self._catalog, self._plugins):
            why = f'it was mined with the plugin "{missing[0]}", which is not loaded now'
            return list(self._changed(rows, why, in_doubt=True))
        outcomes: dict[tuple[str, str], list[Failure]] = {}
        worker = threading.Thread(target=self._work, args=(rows, outcomes, deadline), daemon=True)
        worker.start()
        worker.join(max(deadline - time.monotonic(), 0))
        late = f"reading it takes more than {seconds:g} s"
        found = (outcomes.get(row.key, [Failure(path=row.location, reason=late)]) for row in rows)
        return list(dict.fromkeys(failure for failures in found for failure in failures))

    def close(self) -> None:
        """The batch in hand is given a moment to be stored."""
        self._stopped.set()
        if self._turn.acquire(timeout=2):
            self._turn.release()

    def _changed(self, rows: list[SourceRow], why: str = "", in_doubt: bool = False) -> Iterator[Failure]:
        """Without writing anything."""
        with self._catalog.read() as db:
            held = [(row, receipts.receipt(db, row.key)) for row in rows if not row.feed]
        for row, receipt in held:
            if not Witnessed(receipt.stamps, receipt.paths).holds() if receipt else in_doubt:
                yield Failure(path=row.location, reason=why or "it has changed since it was mined")

    def _work(
        self, rows: list[SourceRow], outcomes: dict[tuple[str, str], list[Failure]], deadline: float
    ) -> None:
        if not self._turn.acquire(timeout=max(deadline - time.monotonic(), 0)):
            return
        try:
            due = []
            for row in rows:
                if (last := self._last.get(row.key)) and last.witnessed and last.witnessed.holds():
                    outcomes[row.key] = last.report.failures
                else:
                    due.append(row)
            with suppress(_Stopped):
                self._mine(due, outcomes)
        except Exception as error:
            for row in rows:
                outcomes.setdefault(row.key, [Failure(path=row.location, reason=describe(error))])
        finally:
            self._turn.release()

    def _mine(self, rows: list[SourceRow], outcomes: dict[tuple[str, str], list[Failure]]) -> None:
        """A folder's feed, such as its history, has news only if the folder has."""
        folders: dict[str, Witnessed | None] = {}
        for row, mined in self._mining.first_passes(rows, Request("", "", progress=self._go_on, quick=True)):
            folders.setdefault(row.location, mined.witnessed)
            self._last[row.key] = mined._replace(witnessed=folders[row.location])
            outcomes[row.key] = mined.report.failures
        for row in rows:
            outcomes.setdefault(row.key, [])  # another took its place

    def _go_on(self, *progress: object) -> None:
        if self._stopped.is_set():
            raise _Stopped


def _is_local(row: SourceRow) -> bool:
    """An export that was deleted has nothing new. A project that has gone is worth a word."""
    return os.path.isabs(row.location) and (row.mirror or os.path.exists(row.location))
