"""Finishes what quick mines left, while no agent is asking anything."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from palace_core import Palace

_IDLE_S, _LOOK_EVERY_S, _LONGEST_PAUSE_S = 2.0, 1.0, 600.0


class _Stopped(BaseException):
    pass


class Upkeep:
    def __init__(self, palace: Palace) -> None:
        self._palace, self._stopped = palace, threading.Event()
        self._calls: list[object] = []
        self._last_call = time.monotonic()
        self._is_due = True

    @contextmanager
    def running(self) -> Iterator[None]:
        """On leaving, it waits for the batch in hand."""
        worker = threading.Thread(target=self._work, daemon=True)
        worker.start()
        try:
            yield
        finally:
            self._stopped.set()
            worker.join()

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        self._calls.append(call := object())
        try:
            yield
        finally:
            self._last_call, self._is_due = time.monotonic(), True
            self._calls.remove(call)

    def _work(self) -> None:
        pause = _LOOK_EVERY_S
        with suppress(_Stopped):
            while not self._stopped.wait(pause):
                self._wait_until_idle()
                pause = _LOOK_EVERY_S if self._completed() else min(4 * pause, _LONGEST_PAUSE_S)

    def _completed(self) -> bool:
        """False if something stands in the way, such as a server that is down."""
        try:
            is_due, self._is_due = self._is_due, False
            if not (is_due or self._palace.waiting()):
                return True
            report = self._palace.complete(progress=self._wait_until_idle)
            problems = [*report.warnings, *(f"{each.path}: {each.reason}" for each in report.failures)]
        except Exception as error:
            problems = [str(error)]
        for problem in problems[:3]:
            self._palace.log_failure(f"adding meaning to what was filed by its words: {problem}")
        return not problems

    def _wait_until_idle(self, *progress: object) -> None:
        while self._calls or time.monotonic() < self._last_call + _IDLE_S:
            if self._stopped.wait(0.1):
                break
        if self._stopped.is_set():
            raise _Stopped
