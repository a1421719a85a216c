"""Chooses what goes into the briefing for one question."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from palace_core.api.errors import UsageError
from palace_core.api.model import Drawer, Hit
from palace_core.api.results import Briefing
from palace_core.catalog import candidates, lookup
from palace_core.catalog.database import Catalog
from palace_core.catalog.filters import Filter, span
from palace_core.catalog.sql import Db
from palace_core.index.embedding import Embedding
from palace_core.memory.bearing import facts_about
from palace_core.memory.briefing import Draft
from palace_core.memory.decisions import reversed_among
from palace_core.memory.tokens import token_counter
from palace_core.search.query import Query
from palace_core.search.searcher import Asked, Searcher

MAX_TOKENS = 20_000
_TOKENS_A_HIT, _FEWEST_HITS, _NOTES = 30, 30, 2
_ONLY_WEAK = "No passage bears closely on this. The nearest:"
_FACTS_SHARE, _PARTNERS_SHARE, _SECTION_SHARE = 0.2, 0.15, 0.5
_JOINED, _NEAREST, _MOST_PASSED, _SECTION_DRAWERS = 3, 6, 12, 3
_THRIFT, _WEAK_BUT_NEAR = 0.35, 0.55
_ASKS = re.compile(r"[?？][^\n.。]{0,60}\s*\Z")


def recall(
    catalog: Catalog, searcher: Searcher, embedding: Embedding, question: str, among: Filter, tokens: int
) -> Briefing:
    if not 1 <= tokens <= MAX_TOKENS:
        raise UsageError(f"the budget must be from 1 to {MAX_TOKENS:,} tokens.")
    query, only_notes = Query.parse(question), replace(among, labels=(*among.labels, ("format", ("note",))))
    hits = searcher.search(query, among, Asked(max(tokens // _TOKENS_A_HIT, _FEWEST_HITS)))
    notes = [note for note in searcher.search(query, only_notes, Asked(_NOTES)) if not note.weak]
    then = among.until or (query.period.last if query.period and not query.period.any_year else None)
    with catalog.read() as db:
        draft = Draft(
            token_counter(db, embedding), tokens, [*notes, *hits], reversed_among(db, among.wing, hits)
        )
        facts = facts_about(db, query.text, span(then)[1] if then else None, among.wing, closely=True)
        draft.take_facts(facts, _FACTS_SHARE)
        if hits and not notes and all(hit.weak and "standing" not in hit.labels for hit in hits):
            hits = hits[:_NEAREST] if draft.open_with(_ONLY_WEAK) else []
        _fill(db, draft, _by_worth(hits, notes), among, tokens)
        return draft.finished()


def _by_worth(hits: Sequence[Hit], notes: Sequence[Hit]) -> list[Hit]:
    """What the user wrote goes in however much else matches. Further down, the short goes before the long."""
    hits = [hit for hit in hits if not hit.weak or hit.score >= _WEAK_BUT_NEAR * hits[0].score]
    rest = sorted(hits[_JOINED:], key=lambda hit: _THRIFT * math.log(len(hit.text) + 100) - hit.score)
    return [*hits[:1], *notes, *hits[1:_JOINED], *rest]


def _fill(db: Db, draft: Draft, hits: Sequence[Hit], among: Filter, tokens: int) -> None:
    spent, passed = 0, 0
    for rank, hit in enumerate(hits):
        passed += not (taken := draft.take(hit))
        if passed > _MOST_PASSED:
            break
        share = _PARTNERS_SHARE if rank or hit.speakers else _SECTION_SHARE
        for partner in _partners(db, hit, hits) if taken and rank < _JOINED and not hit.weak else ():
            cost = 0 if partner.id in draft.drawers else draft.cost(partner.text)
            is_wanted = spent + cost <= share * tokens and candidates.passing(db, [partner.id], among, 1)
            if not (is_wanted and draft.take(partner)):
                break
            spent += cost


def _partners(db: Db, hit: Hit, hits: Sequence[Hit]) -> Iterator[Drawer]:
    """The question that a drawer answers, the answer to the one that it asks, or the rest of its function."""
    if hit.thread is not None:
        first, *rest = lookup.opening_of_thread(db, hit.document, hit.thread) or [hit]
        answers = [h for h in hits if (h.document, h.thread) == (hit.document, hit.thread) and h.id != hit.id]
        yield from [first] if first.id != hit.id else [*answers, *rest][:1]
    elif hit.speakers:
        for other in lookup.around(db, hit.document, hit.position, 1):
            asking = other if other.position < hit.position else hit
            if other.id != hit.id and other.thread is None and _ASKS.search(asking.text):
                yield other
                break
    elif hit.heading and "language" in hit.labels:
        near = lookup.around(db, hit.document, hit.position, _SECTION_DRAWERS)
        before = [each for each in near if each.position < hit.position]
        after = [each for each in near if each.position > hit.position]
        for side in (after, reversed(before)):
            yield from takewhile(lambda each: each.heading == hit.heading, side)
