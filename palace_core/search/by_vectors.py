"""Candidates nearest to the query's vector: from the store, or by a scan of the catalog."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from palace_core.catalog import vectors
from palace_core.catalog.database import Db, value
from palace_core.catalog.filters import Filter
from palace_core.model import Vectors
from palace_core.pipeline.store import StoreFeed

_SCAN_ROWS = 10_000
_MOST_OVERFETCH = 10


@dataclass
class VectorIndex:
    """Good for one generation of the catalog."""

    drawers: int
    embedder: int
    scan_limit: int
    _last_scan: tuple[object, list[int], Vectors] | None = field(default=None, repr=False)

    def covered(self, db: Db, where: Filter) -> int:
        """How many drawers pass the filter."""
        condition, parameters = where.sql()
        if not parameters:
            return self.drawers
        source = "total(drawers) FROM shelves" if where.labels_only else "count(*) FROM drawers"
        return int(value(db, f"SELECT {source} d WHERE {condition}", *parameters))

    def candidates(self, db: Db, feed: StoreFeed, vector: Vectors, where: Filter, limit: int) -> list[int]:
        covered = self.covered(db, where)
        if covered <= self.scan_limit:
            feed.check()
            return self._scan(db, vector, where, limit)
        # A store's own filters are slow, so a filter that keeps much of the palace is applied afterwards.
        wider = self.drawers / covered
        asked = round(limit * min(wider * 1.5, _MOST_OVERFETCH)) if covered < self.drawers else limit
        ids = feed.query(vector, asked, where.labels if wider > _MOST_OVERFETCH / 2 else {})
        if ids is not None:
            condition, parameters = where.sql()
            rows = db.execute(
                "SELECT d.n FROM json_each(?) j CROSS JOIN drawers d ON d.id = j.value"
                f" WHERE {condition} LIMIT ?",
                (json.dumps(ids), *parameters, limit),
            )
            found = [row[0] for row in rows] + self._scan(db, vector, where, limit, queued_only=True)
            if len(found) >= min(limit, covered) / 2:
                return found
        return self._scan(db, vector, where, limit)

    def _scan(
        self, db: Db, vector: Vectors, where: Filter, limit: int, queued_only: bool = False
    ) -> list[int]:
        last = self._last_scan
        if last and last[0] == (where, queued_only):
            return _best(last[1], last[2] @ vector, limit)
        condition, parameters = where.sql()
        source = "store_queue q CROSS JOIN drawers d ON d.id = q.drawer" if queued_only else "drawers d"
        cursor = db.execute(
            f"SELECT d.n, v.vector FROM {source} CROSS {vectors.JOIN} WHERE {condition}",
            (self.embedder, *parameters),
        )
        numbers: list[int] = []
        cosines = [np.zeros(0, dtype=np.float32)]
        while rows := cursor.fetchmany(_SCAN_ROWS):
            block, matrix = _block(rows)
            if not numbers and len(rows) < _SCAN_ROWS:
                self._last_scan = (where, queued_only), block, matrix
            numbers += block
            cosines.append(matrix @ vector)
        return _best(numbers, np.concatenate(cosines), limit)


def _block(rows: Sequence[sqlite3.Row]) -> tuple[list[int], Vectors]:
    return [row[0] for row in rows], vectors.matrix([row[1] for row in rows])


def _best(numbers: list[int], cosines: Vectors, limit: int) -> list[int]:
    return [numbers[at] for at in np.argsort(-cosines, kind="stable")[:limit]]
