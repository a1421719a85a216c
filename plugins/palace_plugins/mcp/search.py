"""The tools that find drawers by what they say."""

from contextlib import suppress
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from palace_core import Drawer, Hit, Palace, UsageError
from palace_plugins.mcp.arguments import (
    Limit,
    Offset,
    UnknownNameError,
    Where,
    known_hall,
    known_labels,
    last_moment,
    place,
)
from palace_plugins.mcp.facts import current_facts
from palace_plugins.mcp.replies import PAGE_BYTES, TEXT_BYTES, Quoting, Reply, clip, compact, fitting, size

MAX_QUERY_CHARACTERS = 10_000
_DEEPEST = 500
_FACTS, _FACT_BYTES = 8, 1000
_BRIEFING_BYTES = 28_000


class Found(Reply):
    drawer_id: str
    text: str
    truncated: bool = False
    wing: str
    room: str
    hall: str
    source_file: str
    source_path: str | None = None
    line: int | None = None
    page: int | None = None
    heading: str = ""
    date: str | None = None
    speakers: tuple[str, ...] = ()
    url: str | None = None
    weak: bool = False
    older: tuple[str, ...] = ()
    newer: str | None = None
    superseded_by: str | None = None
    similarity: float | None


class Searched(Quoting):
    query: str
    filters: dict[str, str | None]
    results: list[Found]
    next_offset: int | None = None
    facts: list[str] = Field(default_factory=list)
    more: str | None = None


class Recalled(Quoting):
    briefing: str
    more: str | None = None


class Labelled(Quoting):
    labels: dict[str, dict[str, int]]
    more: str | None = None


class Match(Reply):
    id: str
    wing: str
    room: str
    similarity: float | None
    content: str


class Checked(Quoting):
    is_duplicate: bool
    matches: list[Match]


def search(
    palace: Palace,
    query: str,
    limit: Limit = 5,
    wing: str | None = None,
    room: str | None = None,
    hall: str | None = None,
    speaker: str | None = None,
    since: str | None = None,
    until: str | None = None,
    before: str | None = None,
    source_file: str | None = None,
    max_distance: Annotated[float, Field(ge=0, le=2)] | None = None,
    offset: Offset = 0,
    where: Where = None,
    path: str | None = None,
    sort: Literal["relevance", "newest", "oldest"] = "relevance",
    _may_refresh: bool = False,
) -> Searched:
    """Search conversations, code, documents and notes by words and meaning; "quoted words" match exactly.
    Also gives current facts on named entities. Halls: facts, events, discoveries, preferences, advice.
    since and until are inclusive, before is not. where maps labels to values; path is a glob. A weak hit may
    be off topic; newer is a drawer that may outdate it."""
    if not query.strip() or len(query) > MAX_QUERY_CHARACTERS:
        raise UsageError(f"the query needs 1 to {MAX_QUERY_CHARACTERS:,} characters.")
    more = _caveats(palace, wing, _may_refresh)
    wing, room = place(palace, wing, room)
    hall, end = known_hall(palace, hall), last_moment(until, before)
    depth = _DEEPEST if source_file or max_distance else min(offset + limit + 1, _DEEPEST)
    ranked = palace.search(
        query,
        depth,
        wing=wing,
        room=room,
        hall=hall,
        speaker=speaker,
        since=since,
        until=end,
        where=known_labels(palace, where),
        path=path,
        sort=sort,
    )
    hits = [hit for hit in ranked if _is_from(hit, source_file) and _is_within(hit, max_distance)]
    shown = fitting(map(_found, hits[offset : offset + limit]))
    following = offset + len(shown)

    facts = [] if offset else current_facts(palace, query)
    told = fitting(facts[:_FACTS], _FACT_BYTES)
    if len(told) < len(facts):
        more.append(f"{len(facts) - len(told)} more current facts: use kg_query.")
    if len(ranked) == _DEEPEST and following >= len(hits):
        more.append(f"Only the best {_DEEPEST} hits were looked at: narrow the search.")
    given = {"hall": hall, "speaker": speaker, "since": since, "until": until, "before": before}
    given |= {"source_file": source_file, "path": path, "where": compact(where) if where else None}
    return Searched(
        query=clip(query, 2000),
        filters={"wing": wing, "room": room} | {name: clip(value) for name, value in given.items() if value},
        results=shown,
        next_offset=following if following < len(hits) else None,
        facts=told,
        more=" ".join(more) or None,
    )


def recall(
    palace: Palace,
    question: str,
    tokens: Annotated[int, Field(ge=50, le=6000)] = 1500,
    wing: str | None = None,
    since: str | None = None,
    until: str | None = None,
    _may_refresh: bool = False,
) -> Recalled:
    """Brief on a question: facts, then cited passages."""
    if not question.strip() or len(question) > MAX_QUERY_CHARACTERS:
        raise UsageError(f"the question needs 1 to {MAX_QUERY_CHARACTERS:,} characters.")
    more = _caveats(palace, wing, _may_refresh)
    ask = partial(palace.recall, question, wing=place(palace, wing)[0], since=since, until=until)
    while size((found := ask(tokens)).text) > _BRIEFING_BYTES:
        tokens = tokens * 3 // 4
    if found.left_out:
        more.append(f"{found.left_out} more good hits: give more tokens, or use search.")
    elif not found.text:
        more.append("Nothing found.")
    return Recalled(briefing=found.text, more=" ".join(more) or None)


def list_labels(palace: Palace, name: str | None = None, wing: str | None = None) -> Labelled:
    """Labels for `where`, such as author or issue, with their commonest values and drawer counts."""
    found = palace.labels(name, wing=place(palace, wing)[0], limit=200 if name else 8)
    budget = PAGE_BYTES // 2 if name else 600
    shown = dict(fitting((label.name, dict(fitting(label.values.items(), budget))) for label in found))
    is_cut = any(len(shown.get(label.name, ())) < label.distinct for label in found)
    more = "There are more values." if name else "Give a name for more of its values."
    return Labelled(labels=shown, more=more if is_cut else None)


def check_duplicate(
    palace: Palace, content: str, threshold: Annotated[float, Field(ge=0, le=1)] = 0.9
) -> Checked:
    """Find drawers that resemble a text. Read them: a correction resembles what it corrects."""
    if not content.strip():
        raise UsageError("content is empty.")
    matches = [
        Match(id=hit.id, wing=hit.wing, room=hit.room, similarity=hit.similarity, content=hit.text[:200])
        for hit in palace.similar(content, threshold, 5)
    ]
    return Checked(is_duplicate=bool(matches), matches=matches)


def _caveats(palace: Palace, wing: str | None, may_refresh: bool) -> list[str]:
    """Take in what has changed, and tell what a search may miss all the same."""
    with suppress(UsageError, UnknownNameError):  # what is taken in may bring that wing
        wing = place(palace, wing)[0]
    stale = palace.refresh(wing, None if may_refresh else 0)
    told = [
        f"{clip(each.path, 200)} may be out of date: {clip(each.reason, 200).rstrip('.')}."
        for each in stale[:2]
    ]
    if stale[2:]:
        told.append(f"So may {len(stale) - 2:,} more.")
    if waiting := palace.waiting(wing):
        told.append(f"Meaning is still to come for {waiting:,} of the drawers, which match by words alone.")
    return told


def _found(hit: Hit) -> Found:
    text, name = clip(hit.text, TEXT_BYTES), _file_name(hit)
    return Found(
        drawer_id=hit.id,
        text=text,
        truncated=text != hit.text,
        wing=hit.wing,
        room=hit.room,
        hall=hit.hall,
        source_file=clip(name),
        source_path=None if name == hit.source else clip(hit.source),
        line=hit.line_start,
        page=hit.page,
        heading=clip(hit.heading, 200),
        date=hit.date,
        speakers=tuple(clip(name, 200) for name in hit.speakers[:10]),
        url=hit.url and clip(hit.url, 2000),
        weak=hit.weak,
        older=hit.older,
        newer=hit.newer,
        superseded_by=hit.superseded_by,
        similarity=hit.similarity,
    )


def _file_name(drawer: Drawer) -> str:
    return drawer.source.rpartition("/")[2] or drawer.source


def _is_from(hit: Hit, file: str | None) -> bool:
    return not file or any(
        f"/{source}".endswith(f"/{file.lstrip('/')}") for source in (hit.source, *hit.also_in)
    )


def _is_within(hit: Hit, distance: float | None) -> bool:
    return not distance or hit.similarity is None or round(1 - hit.similarity, 3) <= distance
