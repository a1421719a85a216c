"""The tools that open, list, add, correct and delete drawers."""

import re
from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from palace_core import Drawer, Note, Palace, StoredDocument, UsageError
from palace_plugins.mcp.arguments import (
    Limit,
    Offset,
    Where,
    check_labels,
    known_hall,
    known_labels,
    last_moment,
    named_drawer,
    place,
)
from palace_plugins.mcp.replies import PAGE_BYTES, Paged, Quoting, Reply, clip, fitting

_COUNTED, _LISTED = 10_000, 200
_SIDE_BYTES = 4500
_WORD = re.compile(r"[A-Za-z0-9]+|\w")
_REST_KEPT = "only this drawer of the note was replaced; whole=true replaces all of it"


class Neighbour(Reply):
    drawer_id: str
    text: str
    truncated: bool = False


class Opened(Quoting):
    drawer_id: str
    content: str
    offset: int = 0
    next_offset: int | None = None
    wing: str
    room: str
    hall: str
    metadata: dict[str, str | int]
    labels: dict[str, list[str]] = Field(default_factory=dict)
    before: list[Neighbour]
    after: list[Neighbour]
    more: str | None = None


class Preview(Reply):
    drawer_id: str
    wing: str
    room: str
    date: str | None = None
    content_preview: str
    superseded_by: str | None = None


class Listed(Paged, Quoting):
    drawers: list[Preview]


class Filed(Reply):
    success: bool
    drawer_id: str
    wing: str
    room: str
    hall: str
    reason: str | None = None
    more: str | None = None


class Deleted(Reply):
    success: bool
    drawer_id: str
    cited_by: list[str] | None = None
    more: str | None = None


def get_drawer(
    palace: Palace,
    drawer_id: str,
    context: Annotated[int, Field(ge=0, le=20)] = 1,
    offset: Offset | None = None,
) -> Opened:
    """Open a drawer with `context` neighbours on each side. A note or diary entry opens whole; offset pages
    through a long one by characters."""
    filing = palace.explain(drawer_id)
    drawer, is_note = filing.drawer, filing.format == "note"
    passage = palace.show(drawer.id, 0 if is_note or offset else context)
    text, start = drawer.text, 0
    if is_note:
        pieces = palace.document(drawer.id).drawers
        text = "".join(piece.text for piece in pieces)
        if clip(text, PAGE_BYTES) != text:
            start = sum(len(piece.text) for piece in pieces if piece.position < drawer.position)
    start = start if offset is None else offset
    content = clip(text[start:], PAGE_BYTES)
    before, after = _neighbours(reversed(passage.before))[::-1], _neighbours(passage.after)
    left_out = len(passage.before) + len(passage.after) - len(before) - len(after)
    about = drawer.model_dump(
        exclude={"id", "text", "wing", "room", "hall", "document", "position", "labels", "notable"}
    )
    about["speakers"] = ", ".join(drawer.speakers)
    return Opened(
        drawer_id=drawer.id,
        content=content,
        offset=start,
        next_offset=start + len(content) if start + len(content) < len(text) else None,
        wing=drawer.wing,
        room=drawer.room,
        hall=drawer.hall,
        metadata={key: clip(v) if isinstance(v, str) else v for key, v in about.items() if v},
        labels=dict(fitting(((name, fitting(values, 600)) for name, values in drawer.labels.items()), 3000)),
        before=before,
        after=after,
        more=f"{left_out} neighbours did not fit: open the outermost to read on." if left_out else None,
    )


def list_drawers(
    palace: Palace,
    wing: str | None = None,
    room: str | None = None,
    hall: str | None = None,
    since: str | None = None,
    until: str | None = None,
    before: str | None = None,
    limit: Limit = 20,
    offset: Offset = 0,
    where: Where = None,
    path: str | None = None,
) -> Listed:
    """List drawers, newest first, each by its opening words. where and path are as in search."""
    wing, room = place(palace, wing, room)
    hall, end, where = known_hall(palace, hall), last_moment(until, before), known_labels(palace, where)

    def listing(count: int, start: int) -> list[Drawer]:
        return palace.drawers(
            wing=wing,
            room=room,
            hall=hall,
            since=since,
            until=end,
            limit=count,
            offset=start,
            where=where,
            path=path,
        )

    limit = min(limit, _LISTED)
    found = listing(limit + 1, min(offset, 2**62))
    shown = fitting(
        Preview(
            drawer_id=d.id,
            wing=d.wing,
            room=d.room,
            date=d.date,
            content_preview=d.text[:200],
            superseded_by=d.superseded_by,
        )
        for d in found[:limit]
    )
    total: int | None = sum(
        shelf.drawers
        for shelf in palace.shelves()
        if wing in (None, shelf.wing) and room in (None, shelf.room) and hall in (None, shelf.hall)
    )
    if since or end or where or path:
        counted = len(listing(_COUNTED + 1, 0))
        total = counted if counted <= _COUNTED else None
    return Listed(
        drawers=shown, total=total, next_offset=offset + len(shown) if found[len(shown) :] else None
    )


def add_drawer(
    palace: Palace,
    wing: str,
    room: str,
    content: str,
    source_file: str | None = None,
    added_by: str = "mcp",
    hall: str | None = None,
    supersedes: str | None = None,
) -> Filed:
    """Store a note word for word in a wing (project or person) and room (topic), which may be new.
    supersedes is the id of a drawer that it replaces."""
    check_labels(source_file=source_file, added_by=added_by)
    old = named_drawer(palace, supersedes).id if supersedes else None
    hall, source = known_hall(palace, hall), source_file or ""
    report = palace.add_all(
        [Note(text=content, wing=wing, room=room, hall=hall, source=source, author=added_by)]
    )
    # The report tells whether it was new; adding it again changes nothing, and finds its drawer.
    drawer = palace.add(content, wing, room, hall=hall, source=source, author=added_by, supersedes=old)
    twins = [] if old or not report.added else palace.twins(drawer.id)
    like = "; ".join(f'{twin.id}: "{clip(twin.text, 200)}"' for twin in twins)
    hint = f"If it replaces one of these, add it again with supersedes. {like}" if twins else None
    return _filed(drawer, None if report.added or old else "already_exists").model_copy(update={"more": hint})


def update_drawer(
    palace: Palace,
    drawer_id: str,
    content: str | None = None,
    wing: str | None = None,
    room: str | None = None,
    hall: str | None = None,
    whole: bool | None = None,
) -> Filed:
    """Correct or move a drawer. content replaces its text, or with whole=true all of a long note. The
    drawer_id may change."""
    drawer = named_drawer(palace, drawer_id)
    if content is None and not (wing or room or hall):
        raise UsageError("say what to change: content, wing, room or hall.")
    hall = known_hall(palace, hall)
    document = palace.document(drawer.id)
    in_part = content is not None and document.kind in ("note", "diary") and len(document.drawers) > 1
    if in_part and whole is None:
        whole = _restates(content or "", document, drawer)
    target = document.id if in_part and whole else drawer.id
    changed = palace.update(target, text=content, wing=wing or None, room=room or None, hall=hall)
    return _filed(changed, _REST_KEPT if in_part and not whole else None)


def _restates(content: str, note: StoredDocument, drawer: Drawer) -> bool:
    """get_drawer opens a note whole, so an agent may well send all of it back, edited."""

    def triples(text: str) -> set[tuple[str, ...]]:
        words = _WORD.findall(text)
        return set(zip(words, words[1:], words[2:], strict=False))

    own, given = triples(drawer.text), triples(content)
    others = [triples(other.text) - own for other in note.drawers if other.id != drawer.id]
    return any(others) and all(2 * len(other & given) >= len(other) for other in others)


def delete_drawer(palace: Palace, drawer_id: str, facts: bool = False) -> Deleted:
    """Erase a drawer (all of a note) for good; with facts=true, the facts that cite it too. Mining does
    not bring it back."""
    drawer = named_drawer(palace, drawer_id)
    citing = palace.forget(drawer.id, facts=facts).facts
    return Deleted(
        success=True,
        drawer_id=drawer.id,
        cited_by=fitting(f"{f.subject} → {f.predicate} → {f.object} ({f.id})" for f in citing) or None,
        more="These facts stay; kg_forget erases one by its id." if citing and not facts else None,
    )


def _neighbours(drawers: Iterable[Drawer]) -> list[Neighbour]:
    clipped = ((drawer, clip(drawer.text, _SIDE_BYTES)) for drawer in drawers)
    return fitting(
        (Neighbour(drawer_id=d.id, text=text, truncated=text != d.text) for d, text in clipped), _SIDE_BYTES
    )


def _filed(drawer: Drawer, reason: str | None = None) -> Filed:
    return Filed(
        success=True, drawer_id=drawer.id, wing=drawer.wing, room=drawer.room, hall=drawer.hall, reason=reason
    )
