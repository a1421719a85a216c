"""One search, from the query's text to its hits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from palace_core.catalog import vectors
from palace_core.catalog.database import Db, generation, value
from palace_core.catalog.documents import DRAWERS, drawer_fields
from palace_core.catalog.filters import Filter
from palace_core.errors import PalaceError, log
from palace_core.model import Hit, Vectors
from palace_core.parts import Parts
from palace_core.plugins import blamed
from palace_core.search import ranking
from palace_core.search.by_vectors import VectorIndex
from palace_core.search.by_words import WordIndex, holding_phrases
from palace_core.search.query import Query
from palace_core.search.ranking import Candidate, Ranker, Scores, Weights

_BY_WORDS, _BY_VECTORS, _BY_DATE, _WITH_NEIGHBOURS, _RERANKED = 80, 50, 40, 20, 40
_RERANK_WEIGHT = 1.5
# A search has an answer only if some drawer reaches one of these; see `_relevance`.
_ENOUGH_COVERAGE, _ENOUGH_COSINE = 0.4, 0.3
_ALSO_RELEVANT = 0.4


@dataclass
class _Indexes:
    generation: int
    words: WordIndex
    vectors: VectorIndex


class Searcher:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._indexes: _Indexes | None = None
        self.weights = Weights()

    def search(self, text: str, where: Filter, limit: int, rerank: bool, explain: bool) -> list[Hit]:
        query = Query.parse(text)
        with self._parts.catalog.read() as db:
            indexes = self._current(db)
            covered = indexes.vectors.covered(db, where)
            if not covered or not (query.weights or query.phrases):
                return []
            vector, readable = self._embedded(query, indexes.vectors, covered)
            rarity = {term: indexes.words.rarity(db, term) for term in query.weights}
            ranker = Ranker(query, rarity, vector, readable, self.weights)
            pool = self._pool(db, indexes, ranker, where, limit)
            if not pool:
                return []
            scores = ranker.scores(pool)
            if rerank:
                scores.parts["rerank"] = self._reranked(query, pool, scores.total, limit)
            chosen = _chosen(pool, scores, _relevance(ranker, scores), limit)
            return [_hit(db, query, pool, rows, scores, vector is not None, explain) for rows in chosen]

    def similar(self, text: str, threshold: float, limit: int) -> list[Hit]:
        """By vectors alone."""
        with self._parts.catalog.read() as db:
            index, embedding = self._current(db).vectors, self._parts.embedding()
            if not index.drawers or not text.strip():
                return []
            embedding.verify()
            vector = embedding.run([text])[0]
            pool = ranking.load(
                db, index.embedder, index.candidates(db, self._parts.feed(), vector, Filter(), limit)
            )
            pool = [candidate for candidate in pool if candidate.vector]
            cosines = np.array(
                [vectors.matrix([c.vector or b""])[0] @ vector for c in pool], dtype=np.float32
            )
            scores, query = Scores({"meaning": cosines}, cosines, cosines), Query.parse("")
            rows = [
                int(row) for row in np.argsort(-cosines)[:limit] if round(float(cosines[row]), 3) >= threshold
            ]
            return [_hit(db, query, pool, [row], scores, True, False) for row in rows]

    def _current(self, db: Db) -> _Indexes:
        indexes, now = self._indexes, generation(db)
        if indexes is None or indexes.generation != now:
            drawers = int(value(db, "SELECT total(drawers) FROM shelves"))
            by_vectors = VectorIndex(drawers, vectors.active_embedder(db), self._parts.config.scan_limit)
            indexes = self._indexes = _Indexes(now, WordIndex(drawers), by_vectors)
        return indexes

    def _embedded(self, query: Query, index: VectorIndex, covered: int) -> tuple[Vectors | None, float]:
        try:
            embedding = self._parts.embedding()
            if embedding.number != index.embedder:
                return None, 0.0  # a reindex finished within the last instant
            if covered > index.scan_limit:
                self._parts.feed().warm_up()
            embedding.verify()
            vector = embedding.run([query.text])[0]
        except PalaceError as error:
            log.warning("%s This search went by words alone.", error)
            return None, 0.0
        return vector, float(getattr(embedding.model, "readable", lambda _: 1.0)(query.text))

    def _pool(self, db: Db, indexes: _Indexes, ranker: Ranker, where: Filter, limit: int) -> list[Candidate]:
        query, embedder = ranker.query, indexes.vectors.embedder
        if query.phrases:
            return ranking.load(
                db, embedder, holding_phrases(db, query, where, max(4 * _BY_WORDS, 2 * limit))
            )
        numbers = set(indexes.words.candidates(db, query, where, max(_BY_WORDS, 2 * limit)))
        if ranker.vector is not None:
            numbers.update(
                indexes.vectors.candidates(
                    db, self._parts.feed(), ranker.vector, where, max(_BY_VECTORS, limit)
                )
            )
        condition, parameters = where.sql()
        if query.period and not (query.period.any_year or where.since or where.until):
            first, last = query.period.reach
            numbers.update(
                indexes.words.candidates(db, query, replace(where, since=first, until=last), _BY_DATE)
            )
            sql = f"SELECT d.n FROM drawers d WHERE d.date BETWEEN ? AND ? AND {condition} ORDER BY d.date LIMIT ?"
            numbers.update(row[0] for row in db.execute(sql, (first, last, *parameters, _BY_DATE)))
        pool = ranking.load(db, embedder, numbers)
        if pool:
            best = np.argsort(-ranker.scores(pool).total)[:_WITH_NEIGHBOURS]
            pool += ranking.load(
                db, embedder, ranking.neighbours(db, [pool[row] for row in best], where) - numbers
            )
        return pool

    def _reranked(self, query: Query, pool: Sequence[Candidate], total: Vectors, limit: int) -> Vectors:
        plugins, name = self._parts.plugins, self._parts.config.reranker
        rows = np.argsort(-total)[: max(_RERANKED, limit)]
        with blamed(plugins.find("reranker", name).plugin, "to rerank"):
            given = np.asarray(
                plugins.make("reranker", name).score(query.text, [pool[row].text for row in rows])
            )
        added = np.zeros(len(pool), dtype=np.float32)
        added[rows] = _RERANK_WEIGHT * (given - given.min()) / max(float(np.ptp(given)), 1e-9)
        return added


def _relevance(ranker: Ranker, scores: Scores) -> Vectors:
    """1 or more where a drawer bears on the query. Scores cannot tell: they only compare candidates."""
    if ranker.query.phrases:
        return np.ones_like(scores.coverage)
    by_words, by_meaning = (
        scores.coverage / _ENOUGH_COVERAGE,
        scores.cosines * ranker.readable / _ENOUGH_COSINE,
    )
    by_date = scores.parts.get("date", 0 * by_words) / ranker.weights.date
    return np.asarray(
        np.maximum.reduce([by_words, by_meaning, 0.7 * (by_words + by_meaning), by_date]), dtype=np.float32
    )


def _chosen(pool: Sequence[Candidate], scores: Scores, relevance: Vectors, limit: int) -> list[list[int]]:
    """The rows of the hits, best first, each followed by the rows that repeat its words."""
    if relevance.max() < 1:
        return []
    total = scores.total
    groups: dict[tuple[str, str | None, str], list[int]] = {}
    for row in sorted(range(len(pool)), key=lambda row: (-total[row], pool[row].id)):
        candidate = pool[row]
        answers_a_match = candidate.speakers and scores.parts["neighbours"][row] > 0.25
        if relevance[row] >= _ALSO_RELEVANT or answers_a_match:
            words = candidate.body if candidate.body.strip() else candidate.text
            groups.setdefault((candidate.wing, candidate.date, words), []).append(row)
    return list(groups.values())[:limit]


def _hit(
    db: Db,
    query: Query,
    pool: Sequence[Candidate],
    rows: list[int],
    scores: Scores,
    embedded: bool,
    explain: bool,
) -> Hit:
    row = rows[0]
    fields = drawer_fields(db.execute(f"{DRAWERS} WHERE d.n = ?", (pool[row].n,)).fetchone())
    sources = (
        value(db, "SELECT source FROM documents WHERE id = ?", pool[other].document) for other in rows[1:]
    )
    parts = {name: float(part[row]) for name, part in scores.parts.items()}
    return Hit(
        **fields,
        score=round(sum(parts.values()), 4),
        similarity=round(float(scores.cosines[row]), 3) if embedded else None,
        highlights=query.highlights(fields["text"]),
        also_in=tuple(sorted(set(sources) - {fields["source"]})),
        explanation={name: round(part, 4) for name, part in parts.items()} if explain else None,
    )
