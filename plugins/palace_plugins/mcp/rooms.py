"""The tools that show the palace's plan: wings, rooms, closets and tunnels."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from palace_core import Palace, UsageError
from palace_plugins.mcp.arguments import Limit, Offset, check_labels, existing_room, one_of, place
from palace_plugins.mcp.facts import Done
from palace_plugins.mcp.replies import (
    PAGE_BYTES,
    Paged,
    Quoting,
    Reply,
    clip,
    fitting,
    largest_first,
    page,
)

_OVERVIEW_BYTES, _NAMES_BYTES, _LONGEST_LIST = 3000, 800, 50


class Overview(Reply):
    total_drawers: int
    wings: dict[str, int]
    rooms: dict[str, int]
    more: str | None = None
    palace_path: str
    failures: list[str] = Field(default_factory=list)
    protocol: str
    aaak_dialect: str


class Wings(Paged):
    wings: dict[str, int]


class Rooms(Paged):
    wing: str
    rooms: dict[str, int]


class Taxonomy(Paged):
    taxonomy: dict[str, dict[str, int]]


class Summary(Quoting):
    wing: str
    room: str
    drawers: int
    text: str
    truncated: bool = False


class Shared(Reply):
    room: str
    wings: list[str]
    more_wings: int = 0
    count: int


class Reached(Shared):
    halls: list[str]
    hop: int
    connected_via: list[str] = Field(default_factory=list)


class Link(Shared):
    halls: list[str]
    recent: str | None
    rooms: list[str] = Field(default_factory=list)
    label: str = ""


class BareList(Paged):
    """Its text block holds `results` alone, as MemPalace's does."""


class Walk(BareList):
    results: list[Reached]


class Links(BareList):
    results: list[Link]


class Graph(Reply):
    total_rooms: int
    tunnel_rooms: int
    total_edges: int
    rooms_per_wing: dict[str, int]
    top_tunnels: list[Shared]
    more: str | None = None


def status(palace: Palace, *, _guide: str) -> Overview:
    """What the palace holds, and how to use it."""
    found, every_room = palace.status(), Counter[str]()
    for counts in found.wings.values():
        every_room.update(counts)
    every_wing = {wing: sum(counts.values()) for wing, counts in found.wings.items()}
    wings, rooms = (dict(fitting(largest_first(c), _OVERVIEW_BYTES)) for c in (every_wing, every_room))
    left = len(every_wing) - len(wings), len(every_room) - len(rooms)
    return Overview(
        total_drawers=found.drawers,
        wings=wings,
        rooms=rooms,
        more=f"{left[0]} more wings and {left[1]} more rooms: use list_wings and list_rooms."
        if any(left)
        else None,
        palace_path=found.path,
        failures=[clip(failure) for failure in found.failures],
        protocol=_guide,
        aaak_dialect=palace.aaak_spec(),
    )


def list_wings(palace: Palace, limit: Limit = 200, offset: Offset = 0) -> Wings:
    """Wings (projects and people) with their drawer counts, largest first."""
    counts = Counter[str]()
    for shelf in palace.shelves():
        counts[shelf.wing] += shelf.drawers
    shown, paging = page(largest_first(counts), len(counts), offset, limit)
    return Wings(wings=dict(shown), **paging)


def list_rooms(palace: Palace, wing: str | None = None, limit: Limit = 200, offset: Offset = 0) -> Rooms:
    """Rooms (topics) of one wing or of all, with their drawer counts, largest first."""
    wing, counts = place(palace, wing)[0], Counter[str]()
    for shelf in palace.shelves():
        if wing in (None, shelf.wing):
            counts[shelf.room] += shelf.drawers
    shown, paging = page(largest_first(counts), len(counts), offset, limit)
    return Rooms(wing=wing or "all", rooms=dict(shown), **paging)


def get_taxonomy(palace: Palace, limit: Limit = 200, offset: Offset = 0) -> Taxonomy:
    """Drawer counts by wing and room. limit and offset count rooms."""
    wings = palace.status().wings
    rooms = [(wing, room, count) for wing in sorted(wings) for room, count in largest_first(wings[wing])]
    shown, paging = page(rooms, len(rooms), offset, limit)
    taxonomy: dict[str, dict[str, int]] = {}
    for wing, room, count in shown:
        taxonomy.setdefault(wing, {})[room] = count
    return Taxonomy(taxonomy=taxonomy, **paging)


def get_closet(
    palace: Palace, wing: str, room: str, lines: Annotated[int, Field(ge=1, le=30)] = 7, aaak: bool = False
) -> Summary:
    """A room's summary in sentences from its drawers, each followed by ids for get_drawer."""
    closet = palace.closet(*existing_room(palace, wing, room), lines, aaak=aaak)
    text = clip(closet.text, PAGE_BYTES)
    return Summary(
        wing=closet.wing, room=closet.room, drawers=closet.drawers, text=text, truncated=text != closet.text
    )


def traverse(
    palace: Palace, start_room: str, max_hops: Annotated[int, Field(ge=0)] = 2, offset: Offset = 0
) -> Walk:
    """Rooms within reach of one, through shared wings and tunnels; 50 at a time."""
    steps = palace.traverse(one_of("room", start_room, {shelf.room for shelf in palace.shelves()}), max_hops)
    reached = (
        Reached(
            **dict(_shared(step.room, step.wings, step.drawers)),
            halls=fitting(step.halls, _NAMES_BYTES),
            hop=step.hop,
            connected_via=fitting(map(clip, step.via), _NAMES_BYTES),
        )
        for step in steps
    )
    shown, paging = page(reached, len(steps), offset, _LONGEST_LIST)
    return Walk(results=shown, **paging)


def find_tunnels(
    palace: Palace, wing_a: str | None = None, wing_b: str | None = None, offset: Offset = 0
) -> Links:
    """Topics that wings share, largest first; 50 at a time. Given wings, only tunnels that reach them."""
    tunnels = palace.tunnels(place(palace, wing_a)[0], place(palace, wing_b)[0])
    links = (
        Link(
            **dict(_shared(tunnel.room, tunnel.wings, tunnel.drawers)),
            halls=fitting(tunnel.halls, _NAMES_BYTES),
            recent=tunnel.recent and tunnel.recent[:10],
            rooms=[] if tunnel.by == "name" else fitting(map("/".join, tunnel.ends), _NAMES_BYTES),
            label=clip(tunnel.label),
        )
        for tunnel in tunnels
    )
    shown, paging = page(links, len(tunnels), offset, _LONGEST_LIST)
    return Links(results=shown, **paging)


def graph_stats(palace: Palace) -> Graph:
    """Count rooms and tunnels, and list the largest tunnels."""
    wings, tunnels = palace.status().wings, palace.tunnels()
    sizes = dict(fitting(largest_first({wing: len(rooms) for wing, rooms in wings.items()}), _OVERVIEW_BYTES))
    return Graph(
        total_rooms=len({room for rooms in wings.values() for room in rooms}),
        tunnel_rooms=len({room for tunnel in tunnels for _, room in tunnel.ends}),
        total_edges=sum(math.comb(len(tunnel.wings), 2) or 1 for tunnel in tunnels),
        rooms_per_wing=sizes,
        top_tunnels=fitting(_shared(t.room, t.wings, t.drawers) for t in tunnels[:10]),
        more=f"{len(wings) - len(sizes)} more wings: use get_taxonomy." if len(sizes) < len(wings) else None,
    )


def create_tunnel(
    palace: Palace, source_wing: str, source_room: str, target_wing: str, target_room: str, label: str = ""
) -> Done:
    """Link two existing rooms, for traverse and find_tunnels."""
    check_labels(label=label)
    source = existing_room(palace, source_wing, source_room)
    target = existing_room(palace, target_wing, target_room)
    if source == target:
        raise UsageError("a tunnel needs two different rooms.")
    palace.add_tunnel(*source, *target, label)
    return Done(success=True)


def _shared(room: str, wings: Sequence[str], count: int) -> Shared:
    shown = fitting(wings, _NAMES_BYTES)
    return Shared(room=room, wings=shown, more_wings=len(wings) - len(shown), count=count)
