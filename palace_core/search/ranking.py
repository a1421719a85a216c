"""Scores candidates. Every share of a score has a name, which `--explain` shows."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np

from palace_core.catalog import vectors
from palace_core.catalog.database import Db
from palace_core.catalog.filters import Filter
from palace_core.catalog.terms import folded, terms
from palace_core.model import Vectors
from palace_core.search.query import Query


class Weights(NamedTuple):
    words: float = 1.0
    meaning: float = 0.7
    context: float = 0.6
    """What a term in the path, title or heading counts for, against one in the text."""
    document: float = 0.5
    after: float = 0.3
    """The share of a match that goes to the next drawer: in a conversation, its answer."""
    before: float = 0.2
    pairs: float = 0.2
    exact: float = 1.0
    date: float = 1.0
    speaker: float = 0.2
    saturation: float = 1.2
    length: float = 0.6


class Candidate(NamedTuple):
    n: int
    id: str
    document: str
    position: int
    wing: str
    date: str | None
    speakers: str
    text: str
    body: str
    context: str
    vector: bytes | None


def load(db: Db, embedder: int, numbers: Iterable[int]) -> list[Candidate]:
    rows = db.execute(
        "SELECT d.n, d.id, d.document, d.position, d.wing, d.date, d.speakers, d.text,"
        " ' ' || replace(w.body, ' ', '  ') || ' ', ' ' || w.context || ' ', v.vector"
        f" FROM json_each(?) j CROSS JOIN drawers d ON d.n = j.value CROSS JOIN words w ON w.rowid = d.n LEFT {vectors.JOIN}",
        (json.dumps(sorted(set(numbers))), embedder),
    )
    return [Candidate(*row) for row in rows]


def neighbours(db: Db, of: Sequence[Candidate], where: Filter) -> set[int]:
    condition, parameters = where.sql()
    rows = db.execute(
        "SELECT d.n FROM json_each(?) j CROSS JOIN drawers o ON o.n = j.value"
        " CROSS JOIN drawers d INDEXED BY drawers_in_order"
        f" ON d.document = o.document AND d.position BETWEEN o.position - 1 AND o.position + 1 WHERE {condition}",
        (json.dumps([candidate.n for candidate in of]), *parameters),
    )
    return {row[0] for row in rows}


@dataclass
class Scores:
    parts: dict[str, Vectors]
    cosines: Vectors
    coverage: Vectors
    """The share of the query's weight that each candidate's terms account for."""

    @property
    def total(self) -> Vectors:
        return np.asarray(sum(self.parts.values()), dtype=np.float32)


@dataclass
class Ranker:
    query: Query
    rarity: Mapping[str, float]
    vector: Vectors | None
    readable: float
    """How much of the query the embedder has words for."""
    weights: Weights

    def scores(self, pool: Sequence[Candidate]) -> Scores:
        w, query = self.weights, self.query
        spaced = [f" {term} " for term in query.weights]
        worth = np.array(
            [weight * self.rarity[term] for term, weight in query.weights.items()], dtype=np.float32
        )
        shape = (len(pool), len(spaced))
        counts = np.array([[c.body.count(term) for term in spaced] for c in pool], np.float32).reshape(shape)
        named = np.array([[term in c.context for term in spaced] for c in pool], np.float32).reshape(shape)
        lengths = np.array([len(c.body) for c in pool], dtype=np.float32)
        frequency = counts / (1 - w.length + w.length * lengths / lengths.mean())[:, None] + w.context * named
        words = _saturated(frequency, w.saturation) @ worth
        present = (frequency > 0).astype(np.float32)
        cosines = self._cosines(pool)
        parts = {
            "words": w.words * _scaled(words),
            "meaning": w.meaning * self.readable**2 * _scaled(np.maximum(cosines - np.median(cosines), 0)),
        }
        parts["neighbours"] = self._from_neighbours(pool, parts["words"] + parts["meaning"])
        parts["document"] = w.document * _scaled(self._by_document(pool, frequency) @ worth)
        parts["phrase"] = self._in_order(pool, spaced, worth, counts)
        if query.period:
            days = {day: query.period.nearness(date.fromisoformat(day[:10])) for c in pool if (day := c.date)}
            parts["date"] = w.date * np.array([days.get(c.date or "", 0) for c in pool], dtype=np.float32)
        parts["speaker"] = w.speaker * self._spoken_by_named(pool)
        return Scores(parts, cosines, present @ worth / max(float(worth.sum()), 1e-9))

    def _cosines(self, pool: Sequence[Candidate]) -> Vectors:
        if self.vector is None:
            return np.zeros(len(pool), dtype=np.float32)
        blank = bytes(2 * len(self.vector))
        return vectors.matrix([candidate.vector or blank for candidate in pool]) @ self.vector

    def _from_neighbours(self, pool: Sequence[Candidate], own: Vectors) -> Vectors:
        at = {(c.document, c.position): float(score) for c, score in zip(pool, own, strict=True)}
        w = self.weights
        shares = [
            w.after * at.get((c.document, c.position - 1), 0)
            + w.before * at.get((c.document, c.position + 1), 0)
            for c in pool
        ]
        return np.array(shares, dtype=np.float32)

    def _by_document(self, pool: Sequence[Candidate], frequency: Vectors) -> Vectors:
        """Term frequencies of each candidate's whole document, as far as the pool shows them."""
        numbers: dict[str, int] = {}
        index = [numbers.setdefault(candidate.document, len(numbers)) for candidate in pool]
        sums = np.zeros((len(numbers), frequency.shape[1]), dtype=np.float32)
        np.add.at(sums, index, frequency)
        return _saturated(sums, self.weights.saturation)[index]

    def _in_order(
        self, pool: Sequence[Candidate], spaced: list[str], worth: Vectors, counts: Vectors
    ) -> Vectors:
        """Rewards the query's words side by side, and most of all the query itself: an error string, a name."""
        scores = np.zeros(len(pool), dtype=np.float32)
        pair_worth = np.minimum(worth[:-1], worth[1:])
        for row, at in zip(*np.nonzero(counts[:, :-1] * counts[:, 1:]), strict=True):
            if spaced[at] + spaced[at + 1] in pool[row].body:
                scores[row] += self.weights.pairs * pair_worth[at] / max(float(pair_worth.sum()), 1e-9)
        whole = folded(self.query.text)
        for row in np.flatnonzero(counts.all(axis=1)).tolist() if len(spaced) > 1 else ():
            scores[row] += self.weights.exact * (whole in folded(pool[row].text))
        return scores

    def _spoken_by_named(self, pool: Sequence[Candidate]) -> Vectors:
        """The share of each drawer that was said by someone whom the query names."""
        asked = set(self.query.telling)
        everyone = {name for candidate in pool for name in candidate.speakers.split("\n") if name}
        named = {name for name in everyone if asked.intersection(terms(name))}
        shares = np.zeros(len(pool), dtype=np.float32)
        for row, candidate in enumerate(pool if named else ()):
            speakers = candidate.speakers.split("\n")
            speaker, said = speakers[0], defaultdict[bool, int](int)
            for line in candidate.text.split("\n"):
                speaker = name if (name := line.partition(": ")[0]) in speakers else speaker
                said[speaker in named] += len(line)
            shares[row] = said[True] / max(said[True] + said[False], 1)
        return shares


def _saturated(frequency: Vectors, saturation: float) -> Vectors:
    return (frequency / (frequency + saturation)).astype(np.float32)


def _scaled(scores: Vectors) -> Vectors:
    return scores / max(float(scores.max()), 1e-9)
