"""One search, from the query's text to its hits."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from palace_core.api.config import PalaceConfig
from palace_core.api.errors import PalaceError, log
from palace_core.api.model import Hit, Vectors
from palace_core.catalog import candidates, lookup, vectors
from palace_core.catalog.candidates import Candidate
from palace_core.catalog.database import Catalog
from palace_core.catalog.filters import Filter
from palace_core.catalog.sql import Db, generation
from palace_core.host.blame import blamed
from palace_core.host.plugins import Plugins
from palace_core.index.index import Index
from palace_core.search import hits
from palace_core.search.by_vectors import VectorIndex
from palace_core.search.by_words import WordIndex
from palace_core.search.dates import Order
from palace_core.search.pool import Pool
from palace_core.search.query import Query
from palace_core.search.ranking import Ranker, Scores
from palace_core.search.shares import plugin_shares, wanted_kinds
from palace_core.search.strength import strength_of
from palace_core.search.successors import successors_first
from palace_core.search.time import weigh_time

ORDERS: dict[str, Order | None] = {"relevance": None, "newest": "newest", "oldest": "oldest"}
_RERANKED, _RERANK_WEIGHT = 40, 1.2
_EMBEDDED_AT_NEED = 16


class Asked(NamedTuple):
    limit: int
    rerank: bool = False
    explain: bool = False
    prefix: bool = False
    sort: Order | None = None


@dataclass(frozen=True)
class _Indexes:
    generation: int
    words: WordIndex
    vectors: VectorIndex


class Searcher:
    def __init__(self, catalog: Catalog, index: Index, plugins: Plugins, config: PalaceConfig) -> None:
        self._catalog, self._index, self._plugins, self._config = catalog, index, plugins, config
        self._indexes: _Indexes | None = None

    def search(self, query: Query, where: Filter, asked: Asked) -> list[Hit]:
        with self._catalog.read() as db:
            indexes = self._current(db)
            query = indexes.words.fitted(db, query)
            query = indexes.words.completed(db, query) if asked.prefix else query
            found = self._hits(db, indexes, query, where, asked)
            if not found and query.only_cites:
                query = replace(query, phrases=())
                found = self._hits(db, indexes, query, where, asked)
            if all(hit.weak for hit in found) and (respelt := indexes.words.respelt(db, query)) != query:
                again = self._hits(db, indexes, respelt, where, asked)
                found = again if not found or not all(hit.weak for hit in again) else found
            if not asked.sort and any(hit.superseded_by for hit in found):
                found = successors_first(db, found, query, where)[: asked.limit]
            return found

    def _hits(self, db: Db, indexes: _Indexes, query: Query, where: Filter, asked: Asked) -> list[Hit]:
        covered, hooks = indexes.vectors.covered(db, where), self._plugins.search_hooks()
        if not covered or not (query.weights or query.phrases):
            return []
        if indexes.vectors.has_any and not query.phrases:
            indexes.vectors.warm_up(covered, self._index.store())
        gathered = Pool(db, indexes.words, indexes.vectors, query, where)
        gathered.add_by_words(asked.limit, asked.sort or query.order)
        if where.speaker and not query.phrases:
            gathered.add_answered_by_speaker()
        pool = gathered.candidates
        speakers = query.speakers_among({name for found in pool for name in found.speakers.split("\n")})
        rarity = {term: indexes.words.rarity(db, query.forms(term)) for term in query.weights}
        ranker = Ranker(query, rarity, speakers, *self._embedded(query.without(speakers), indexes.vectors))
        if not query.phrases:
            if ranker.vector is not None:
                gathered.add_by_meaning(self._index.store(), ranker.vector, asked.limit)
            gathered.add_kinds(wanted_kinds(hooks, query), ranker.vector)
            if pool:
                gathered.add_around(ranker.scores(pool).total)
        if not pool:
            return []
        if ranker.vector is not None:
            self._embed_the_best(pool, ranker)
        scores = ranker.scores(pool)
        scores.parts |= plugin_shares(hooks, ranker, pool, scores)
        if asked.rerank:
            scores.parts["rerank"] = self._reranked(db, query, pool, scores.total)
        revisions = weigh_time(ranker, pool, scores)
        strength = strength_of(ranker, pool, scores, covered)
        groups = hits.chosen(pool, scores, strength, asked.limit, asked.sort, gathered.outsiders)
        return hits.as_hits(query, pool, scores, groups, asked.explain, strength, revisions)

    def similar(self, text: str, threshold: float, limit: int) -> list[Hit]:
        """By vectors alone."""
        with self._catalog.read() as db:
            indexes, embedding = self._current(db), self._index.embedding()
            index = indexes.vectors
            if not index.drawers or not text.strip():
                return []
            embedding.verify()
            vector = embedding.run([text])[0]
            nearest = index.candidates(db, self._index.store(), vector, Filter(), limit)
            pool = candidates.load(db, index.embedder, nearest)
            if vectors.count_waiting(db):
                query = indexes.words.fitted(db, Query.parse(text.replace('"', " ").replace("“", " ")))
                numbers = indexes.words.candidates(db, query, Filter(), _EMBEDDED_AT_NEED)
                waiting = [each for each in candidates.load(db, index.embedder, numbers) if not each.vector]
                pool += self._with_vectors(waiting)
            if not pool:
                return []
            cosines = candidates.cosines(pool, vector)
            rows = [
                [row]
                for row in np.argsort(-cosines)[:limit].tolist()
                if round(float(cosines[row]), 3) >= threshold
            ]
            return hits.as_hits(None, pool, Scores({"meaning": cosines}, cosines, cosines), rows)

    def _current(self, db: Db) -> _Indexes:
        indexes, now = self._indexes, generation(db)
        if indexes is None or indexes.generation != now:
            drawers = lookup.count(db, Filter())
            has_any = bool(vectors.dimensions(db))
            by_vectors = VectorIndex(drawers, vectors.active_embedder(db), self._config.scan_limit, has_any)
            indexes = self._indexes = _Indexes(now, WordIndex(drawers), by_vectors)
        return indexes

    def _embedded(
        self, text: str, index: VectorIndex
    ) -> tuple[Vectors | None, float, Callable[[str], float]]:
        """The query's vector, how much of it the embedder can read, and how to ask that of a drawer."""
        embedding = self._index.warmed_up()
        try:
            if index.has_any and embedding.number == index.embedder:  # a reindex may just have finished
                embedding.verify()
                return embedding.run([text])[0], embedding.readable(text), embedding.readable
        except PalaceError as error:
            log.warning("%s This search went by words alone.", error)
        return None, 0.0, embedding.readable

    def _embed_the_best(self, pool: list[Candidate], ranker: Ranker) -> None:
        """Text that was filed a moment ago has no vector, and would lose to all that has one."""
        if not (rows := [row for row, each in enumerate(pool) if each.vector is None]):
            return
        total = ranker.scores(pool).total
        rows = sorted(rows, key=lambda row: -total[row])[:_EMBEDDED_AT_NEED]
        with suppress(PalaceError):
            for row, embedded in zip(rows, self._with_vectors([pool[row] for row in rows]), strict=True):
                pool[row] = embedded

    def _with_vectors(self, found: Sequence[Candidate]) -> list[Candidate]:
        made = vectors.packed(self._index.embedding().run([each.text for each in found])) if found else []
        return [each._replace(vector=vector) for each, vector in zip(found, made, strict=True)]

    def _reranked(self, db: Db, query: Query, pool: Sequence[Candidate], total: Vectors) -> Vectors:
        """Lifts the few that the reranker is surest of. Among the rest, the first ranking knows better."""
        plugins, name = self._plugins, self._config.reranker
        rows = np.argsort(-total)[:_RERANKED].tolist()
        texts = [candidates.in_context(db, pool[row]) for row in rows]
        with blamed(plugins.find("reranker", name).plugin, "to rerank"):
            given = np.asarray(plugins.make("reranker", name).score(query.text, texts), dtype=np.float32)
            added = np.zeros(len(pool), dtype=np.float32)
            added[rows] = _RERANK_WEIGHT * np.exp((given - given.max()) / max(float(given.std()) / 2, 1e-9))
        return added
