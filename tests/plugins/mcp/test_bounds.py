import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from palace_core import Note
from palace_plugins.mcp.replies import clip, page, size

LONG = "".join(f"第{n}段：潮汐表 tide table.\n" for n in range(4000))


@pytest.fixture(scope="module")
def large(new_palace, connect):
    with new_palace() as palace:
        palace.add_all(
            Note(text=f"Lantern {n}", wing="hotel", room=f"room-number-{n}", hall="facts")
            for n in range(2000)
        )
        with connect(palace.path) as session:
            yield session


def pages(call, tool, **arguments):
    offset = 0
    while offset is not None:
        reply = call(tool, offset=offset, **arguments)
        yield reply
        offset = reply.get("next_offset")


def test_two_thousand_rooms_come_in_pages_that_lose_none(large):
    rooms = [
        room for reply in pages(large, "list_rooms", wing="hotel", limit=10**30) for room in reply["rooms"]
    ]
    assert sorted(room for room in rooms if room != "diary") == sorted(
        f"room-number-{n}" for n in range(2000)
    )
    tree = [
        (w, r)
        for p in pages(large, "get_taxonomy", limit=5000)
        for w in p["taxonomy"]
        for r in p["taxonomy"][w]
    ]
    assert len(tree) == len(set(tree)) >= 2000
    assert "list_rooms" in large("status")["more"]
    assert large("graph_stats")["total_rooms"] >= 2000
    assert "more." in large.error("search", query="lantern", room="cellar")
    assert large("list_drawers", offset=10**30)["drawers"] == []


def test_a_long_walk_stays_a_bare_list_and_says_that_there_is_more(large):
    steps, rest = (
        json.loads(block.text) for block in large.raw("traverse", start_room="room-number-0").content
    )
    assert len(steps) == rest["next_offset"] == 50 and rest["total"] >= 2000
    assert large("traverse", start_room="room-number-0", offset=50)[0] not in steps


def test_hits_come_in_pages(large):
    first, second = (large("search", query="lantern", offset=offset) for offset in (0, 5))
    assert first["next_offset"] == 5
    assert len({hit["drawer_id"] for reply in (first, second) for hit in reply["results"]}) == 10
    assert large("search", query="lantern", limit=10**6)["next_offset"] > 5


def test_a_huge_note_and_a_long_diary_can_be_read_whole_in_pages(large):
    for n in range(4):
        large("diary_write", agent_name="scribe", wing="hotel", entry=f"{n} {LONG[:5000]}")
    large("diary_write", agent_name="scribe", wing="hotel", entry=LONG)
    entries = [
        entry for reply in pages(large, "diary_read", agent_name="scribe") for entry in reply["entries"]
    ]
    assert len(entries) == 5 and entries[0]["truncated"] and LONG.startswith(entries[0]["content"])
    assert "".join(p["content"] for p in pages(large, "get_drawer", drawer_id=entries[0]["entry_id"])) == LONG
    hit = large("search", query='"第3500段"')["results"][0]
    assert large("get_drawer", drawer_id=hit["drawer_id"])["content"].startswith(hit["text"])


def test_one_huge_drawer_is_cut_in_a_hit_and_whole_when_opened(large):
    text = "pagoda " + "\x01" * 2500
    large("add_drawer", wing="hotel", room="diary", content=text)
    hit = large("search", query="pagoda")["results"][0]
    assert hit["truncated"] and text.startswith(hit["text"])
    assert large("get_drawer", drawer_id=hit["drawer_id"])["content"] == text


@given(st.text(), st.integers(10, 200))
def test_a_clipped_text_is_a_prefix_that_fits(text, budget):
    clipped = clip(text * 20, budget)
    assert (text * 20).startswith(clipped) and size(clipped) <= budget + 2 and bool(clipped) == bool(text)


@given(st.lists(st.integers(0, 20_000), max_size=12), st.integers(1, 5))
def test_pages_give_each_item_once(lengths, limit):
    items, seen, offset = ["x" * length for length in lengths], [], 0
    while offset is not None:
        shown, paging = page(items, len(items), offset, limit)
        seen, offset = seen + shown, paging["next_offset"]
    assert seen == items
