"""The readers and writers in a real palace."""

from itertools import permutations

import pytest

from .chat_samples import DAY, NOON, claude_chat, gpt_chat, post, slack_files, ts, write


def turns(palace):
    return {stored.content.source: stored.content.turns for stored in palace.documents()}


@pytest.fixture
def exports(tmp_path):
    parent = post(0, "Move on Fryday?")
    edited = parent | {"text": "Move on Friday?", "thread_ts": ts(0), "edited": {"ts": ts(5)}}
    old = slack_files(parent) | {"a.json": gpt_chat("q"), "b.json": claude_chat("<antThinking>问")}
    new = slack_files(edited, post(9, "Lunch?")) | {"a.json": gpt_chat("q", "a", update_time=NOON + 9)}
    cut = slack_files() | {"general/2024-06-04.json": [post(3 * DAY, "Yes.", "U2", thread_ts=ts(0))]}
    return [write(tmp_path / str(n), files) for n, files in enumerate([old, new, cut])]


def test_exports_merge_the_same_in_any_order(make_palace, exports):
    for order in permutations(exports):
        palace = make_palace()
        for export in order:
            palace.mine(export, mode="convos")
        assert {source: [turn.text for turn in held] for source, held in turns(palace).items()} == {
            "#general/2024-06-01": ["Move on Friday?", "Yes.", "Lunch?"],
            "chatgpt/Glue": ["q", "a"],
            "claude/Lease": ["<antThinking>问"],
        }


@pytest.mark.parametrize("service", ["slack", "chatgpt", "claude"])
def test_a_palaces_export_fills_a_new_palace_and_adds_nothing_to_its_own(
    make_palace, exports, tmp_path, service
):
    palace, fresh = make_palace(), make_palace()
    for export in exports:
        palace.mine(export, mode="convos")
    before = turns(palace)
    palace.export(service, tmp_path / "out.zip")
    fresh.mine(tmp_path / "out.zip", mode="convos")
    again = palace.mine(tmp_path / "out.zip", mode="convos")
    assert turns(fresh) == turns(palace) == before
    assert (again.added, again.embedded, again.failed) == (0, 0, 0)


def test_the_config_turns_tool_output_on(make_palace, tmp_path):
    chat = claude_chat("q", {"content": [{"type": "tool_result", "content": "42"}]})
    palace = make_palace(settings={"claude": {"tool_output": True}})
    palace.mine(write(tmp_path, {"a.json": chat}), mode="convos")
    assert [(turn.speaker, turn.text) for turn in turns(palace)["claude/Lease"]] == [
        ("User", "q"),
        ("Tool", "42"),
    ]
