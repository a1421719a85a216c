import json

import pytest

from .chat_samples import NOON, gpt_chat, gpt_message, read, write, zipped


def mined(tmp_path, *items, **settings):
    return read(write(tmp_path, {"conversations.json": list(items)}), **settings)


def retried(**more):
    chat = gpt_chat("Which glue?", "Epoxy.", **more)
    chat["mapping"]["new"] = {
        "parent": "1",
        "message": gpt_message("assistant", "Hide.", create_time=NOON + 9),
    }
    return chat


@pytest.mark.parametrize(
    ("current", "answer"), [("2", "Epoxy."), ("new", "Hide."), (None, "Hide."), ("?", "Hide.")]
)
def test_a_conversation_is_its_live_branch(tmp_path, current, answer):
    result = mined(tmp_path, retried(current_node=current))
    assert result.texts == ["Which glue?", answer]
    assert result.skipped("abandoned branch") == 1


def test_a_setting_keeps_every_branch_in_the_order_that_merging_gives(tmp_path):
    apart = (
        mined(tmp_path, retried(current_node="new")).turns
        + mined(tmp_path, gpt_chat("Which glue?", "Epoxy.")).turns
    )
    together = mined(tmp_path, retried(), all_branches=True)
    assert together.texts == ["Which glue?", "Epoxy.", "Hide."]
    assert sorted({turn.id: turn for turn in apart}.values(), key=lambda turn: turn.order) == together.turns


def test_an_answer_stamped_early_or_not_at_all_follows_its_question(tmp_path):
    early, undated = gpt_message("assistant", "b", create_time=5), gpt_message("user", "a", create_time=None)
    turns = mined(tmp_path, gpt_chat("a", early, undated)).turns
    assert [turn.text for turn in sorted(turns, key=lambda turn: turn.order)] == ["a", "b", "a"]


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        ("\ue203Use glue.\ue204\ue200cite\ue202turn0search1\ue201", "Use glue."),
        ('In \ue200entity\ue202["city","Lyon",0]\ue201 today', "In Lyon today"),
        ("见【重点】【7†source】。", "见【重点】。"),
        ("Cut short\ue200cite\ue202turn0", "Cut short"),
    ],
)
def test_markers_leave_their_words(tmp_path, raw, shown):
    assert mined(tmp_path, gpt_chat("q", raw)).texts == ["q", shown]


def test_only_what_the_user_saw_is_kept_unless_tool_output_is_on(tmp_path):
    voice = [
        None,
        {"content_type": "audio_transcription", "text": "spoken"},
        {"content_type": "image_asset_pointer"},
    ]
    canvas = json.dumps({"name": "Plan", "type": "document", "content": "Step one."})
    chat = gpt_chat(
        gpt_message("user", {"content_type": "user_editable_context", "user_instructions": "Be terse."}),
        gpt_message("user", "hidden", metadata={"is_visually_hidden_from_conversation": True}),
        gpt_message("user", {"content_type": "multimodal_text", "parts": voice}),
        gpt_message("user", "", metadata={"attachments": [{"name": "a.csv"}]}),
        gpt_message("assistant", {"content_type": "code", "text": "1 + 1"}, recipient="python"),
        gpt_message("tool", {"content_type": "execution_output", "text": "2"}),
        gpt_message("assistant", {"content_type": "thoughts", "thoughts": [{"content": "Hmm."}]}),
        gpt_message("assistant", canvas, recipient="canmore.create_textdoc"),
        gpt_message("assistant", {"content_type": "text", "parts": None}),
        gpt_message("user", {"content_type": "novelty", "text": "lone \ud83d half"}),
    )
    result = mined(tmp_path, chat)
    assert result.texts == ["spoken", "[file: a.csv]", "Plan\n\nStep one.", "lone \ufffd half"]
    assert [result.skipped(why) for why in ("novelty", "thoughts", "tool_output")] == [1, 1, 2]
    assert [turn.text for turn in mined(tmp_path, chat, tool_output=True).turns if turn.role == "tool"] == [
        "1 + 1",
        "2",
    ]


def test_every_packaging_gives_the_same_documents(tmp_path):
    chat = gpt_chat("问", "答")
    export = {
        "conversations.json": [{}, chat],
        "chat.html": b"<html>",
        "user.json": {},
        "file-Ab1-x.txt": b"x",
    }
    export["mine.zip"] = zipped({"conversations.json": [gpt_chat("an upload", key="c2")]})
    shapes = {
        "array.json": [chat],
        "bare.txt": chat,
        "wrapped.json": {"version": 1, "conversations": [chat]},
        "export.zip": zipped(export),
        "portal.zip": zipped(
            {"Conversations__1.zip": zipped(export), "Files__1.zip": zipped({"a.txt": b"x"})}
        ),
    }
    results = [read(write(tmp_path, shapes) / name) for name in shapes]
    assert results[0].documents[0].source == "chatgpt/Glue"
    for result in results:
        assert (result.documents, result.failures, result.unclaimed) == (results[0].documents, [], [])


@pytest.mark.parametrize("manifest", [True, False])
def test_a_missing_shard_is_reported_and_the_others_are_read(tmp_path, manifest):
    names = [f"conversations-00{n}.json" for n in range(3)]
    files = {name: [gpt_chat(name, key=name)] for name in names[::2]}
    if manifest:
        files["export_manifest.json"] = {"logical_files": {"conversations.json": {"files": names}}}
    result = read(write(tmp_path, files))
    assert result.texts == names[::2]
    assert len(result.failures) == 1
    assert result.failures[0].startswith("conversations-001.json: this shard of the export is missing")


def test_a_loop_is_reported_and_loses_no_words(tmp_path):
    looped = gpt_chat("a", "b")
    looped["mapping"]["1"]["parent"] = "2"
    result = mined(tmp_path, looped, gpt_chat("c", key="c2"))
    assert result.texts == ["a", "b", "c"]
    assert "form a loop" in result.failures[0]


def test_a_very_long_conversation_is_read_whole(tmp_path):
    assert len(mined(tmp_path, gpt_chat(*["again"] * 3000)).turns) == 3000
