"""Candidates from the word index, at a cost that hardly grows with the palace."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from palace_core.catalog.database import Db, value
from palace_core.catalog.filters import Filter
from palace_core.catalog.terms import folded, terms
from palace_core.search.query import Query

# Ranking costs time for every row that matches, so candidates come from the rarest terms, up to this
# many rows. The other terms still count when the candidates are scored.
_ROW_BUDGET = 2500


@dataclass
class WordIndex:
    """Good for one generation of the catalog."""

    drawers: int
    _frequencies: dict[str, int] = field(default_factory=dict)

    def frequency(self, db: Db, term: str) -> int:
        """How many drawers hold a term. For a common one, that is estimated from its first rows."""
        if term not in self._frequencies:
            sql = "SELECT count(*), max(rowid) FROM (SELECT rowid FROM words WHERE words MATCH ? LIMIT ?)"
            count, last = db.execute(sql, (_any([term]), _ROW_BUDGET)).fetchone()
            if count == _ROW_BUDGET:
                count = min(count * value(db, "SELECT max(n) FROM drawers") // last, self.drawers)
            self._frequencies[term] = count
        return self._frequencies[term]

    def rarity(self, db: Db, term: str) -> float:
        count = self.frequency(db, term)
        return math.log(1 + (max(self.drawers - count, 0) + 0.5) / (count + 0.5))

    def candidates(self, db: Db, query: Query, where: Filter, limit: int) -> list[int]:
        known = sorted(
            (t for t in query.telling if self.frequency(db, t)), key=lambda t: self.frequency(db, t)
        )
        rare: list[str] = []
        while (
            known[len(rare) :] and sum(self.frequency(db, t) for t in known[: len(rare) + 1]) <= _ROW_BUDGET
        ):
            rare.append(known[len(rare)])
        found = _ranked(db, _any(rare), where, limit) if rare else []
        common = known[len(rare) :]
        # Common terms are selective together. The commonest is let go until enough drawers match.
        for size in range(min(len(common), 4), 0, -1):
            found += _ranked(db, _all(common[:size]), where, limit // 2)
            if len(found) >= limit // 2:
                break
        if common and len(found) < limit // 2:
            found += _ranked(db, _any(common), where, limit)
        return found


def holding_phrases(db: Db, query: Query, where: Filter, limit: int) -> list[int]:
    """The drawers that hold every quoted phrase, letter for letter but for case and spacing."""
    condition, parameters = where.sql()
    needed = [term for phrase in query.phrases for term in terms(phrase)][:32]
    if needed:
        rows = db.execute(
            "SELECT d.n, d.text FROM words CROSS JOIN drawers d ON d.n = words.rowid"
            f" WHERE words MATCH ? AND {condition} ORDER BY bm25(words)",
            (_all(needed), *parameters),
        )
    else:
        rows = db.execute(f"SELECT d.n, d.text FROM drawers d WHERE {condition}", parameters)
    found = (n for n, text in rows for plain in [folded(text)] if all(p in plain for p in query.phrases))
    return list(islice(found, limit))


def _ranked(db: Db, match: str, where: Filter, limit: int) -> list[int]:
    condition, parameters = where.sql()
    join = "CROSS JOIN drawers d ON d.n = words.rowid" if parameters else ""
    rows = db.execute(
        f"SELECT n FROM (SELECT words.rowid AS n, bm25(words) AS score FROM words {join}"
        f" WHERE words MATCH ? AND {condition} ORDER BY words.rowid DESC LIMIT ?) ORDER BY score LIMIT ?",
        (match, *parameters, _ROW_BUDGET, limit),
    )
    return [row[0] for row in rows]


def _any(words: Sequence[str]) -> str:
    return " OR ".join(f'"{word}"' for word in words)


def _all(words: Sequence[str]) -> str:
    return " AND ".join(f'"{word}"' for word in words)
