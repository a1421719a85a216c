"""What holds for all three readers: recognition, streaming, bad input and the real samples."""

import copy
import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from palace_core import Scope
from palace_plugins.chats import stream
from palace_plugins.chats.slack import SlackParser
from palace_plugins.sources.folder import FolderSource

from .chat_samples import claude_chat, gpt_chat, post, read, slack_files, write, zipped

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "text", "id"]), inner)
    ),
    max_leaves=6,
)


@pytest.mark.parametrize("name", ["slack-2018", "chatgpt-2024", "claude-ai-2024"])
def test_real_exports_agree_with_their_facts(sample_data, name):
    folder = sample_data / "exports" / name
    facts = json.loads((folder / "FACTS.json").read_text())
    result = read(folder / facts["source"])
    text = "\n".join(result.texts)
    assert (len(result.turns), result.failures, result.unclaimed) == (
        facts["counts"]["visible_messages"],
        [],
        [],
    )
    assert [words for words in facts["present"] if words not in text] == []
    assert [words for words in facts["once"] if text.count(words) != 1] == []
    assert [
        words for words in facts["absent"] + facts.get("only_on_abandoned_branch", []) if words in text
    ] == []
    for said in facts.get("said", []):
        assert [turn.speaker for turn in result.turns if turn.id == said["ts"]] == [said["speaker"]]
    if titles := facts["counts"].get("by_conversation"):
        assert {document.title: len(document.turns) for document in result.documents} == titles
        extra = facts["counts"]["visible_messages_on_abandoned_branches"]
        assert result.skipped("abandoned branch") == extra
        assert len(read(folder / facts["source"], all_branches=True).turns) == len(result.turns) + extra


def test_ordinary_files_are_not_claimed(tmp_path):
    files = {
        "index.json": {"mapping": {"title": {"type": "text"}}},
        "prompt.json": {"messages": [{"role": "user", "content": "hi"}]},
        "logs/2024-06-01.json": [{"ts": 1717243200.5, "user": "root", "text": "login"}],
        "users.json": [{"id": 1, "name": "root", "profile": {}}],
        "user.json": {"name": "root"},
        "chat.html": b"<html>",
        "locale.json": {"chat_messages": "Messages", "mapping": "Map"},
        "manifest-web.json": {"name": "shop"},
        "attachments/a.bin": b"[\xff\0",
        "reader.py": b'KEYS = {"mapping": {"author": {"role": 1}}, "chat_messages": []}',
    }
    result = read(write(tmp_path, files))
    assert (result.items, sorted(result.unclaimed)) == ([], sorted(files))


def test_a_folder_of_several_exports_and_other_files_loses_none(tmp_path):
    files = slack_files(post(0, "slack")) | {
        "conversations.json": [gpt_chat("chatgpt")],
        "chat.html": b"<html>",
        "claude.zip": zipped({"conversations.json": [claude_chat("claude")]}),
        "general/notes.md": b"notes",
        "general/saved.json": gpt_chat("saved", key="c2"),
    }
    result = read(write(tmp_path, files))
    assert (sorted(result.texts), result.unclaimed) == (
        ["chatgpt", "claude", "saved", "slack"],
        ["general/notes.md"],
    )


def test_a_forced_parser_reads_a_whole_zip(tmp_path):
    write(tmp_path, {"export.zip": zipped(slack_files(post(0, "hi")) | {"a.txt": b"a"})})
    with FolderSource().open(str(tmp_path / "export.zip"), Scope()) as tree:
        kinds = Counter(type(item).__name__ for item in SlackParser().parse(tree.start))
    assert kinds == {"Document": 1, "Statement": 2, "Skip": 3}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("build", [gpt_chat, claude_chat, lambda text: post(0, text)])
def test_a_file_saved_another_way_reads_the_same(tmp_path, encoding, build):
    words = "我们决定把发布时间推迟到下个星期五，因为测试还没有完成。"
    text = "\r\n" + json.dumps([build(words)], ensure_ascii=False, indent=1).replace("\n", "\r\n")
    assert read(write(tmp_path, {"SAVED.JSON": text.encode(encoding)})).texts == [words]


def between_good_chats(tmp_path, bad):
    first, last = (json.dumps(gpt_chat(key, key=key)) for key in "az")
    return read(write(tmp_path, {"conversations.json": f"[{first}, {bad}, {last}]".encode()}))


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ('{"mapping": {"a": oops, "b": "]}\\""}}', "not valid JSON"),
        ('{"title": "Odd", "mapping": 7}', 'conversation 2 ("Odd")'),
        ("[" * 9000 + "]" * 9000, "nested too deeply"),
        ('{"id": ' + "9" * 5000 + "}", "digits"),
        ('{"title": "' + "x" * 3 * 2**20 + '"}', "over the limit of 1 MB"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_conversation_fails_alone(tmp_path, monkeypatch, bad, reason):
    monkeypatch.setattr(stream, "MAX_ITEM_CHARS", 2**20)
    result = between_good_chats(tmp_path, bad)
    assert result.texts == ["a", "z"]
    assert [reason in failure for failure in result.failures] == [True]


@pytest.mark.parametrize(
    ("bad", "reason"), [("[" * 20_000, "nested over"), ("x," * 200, "items are damaged")], ids=len
)
def test_a_hopeless_file_is_given_up(tmp_path, bad, reason):
    result = between_good_chats(tmp_path, bad)
    assert result.texts == ["a"]
    assert reason in result.failures[-1]


def test_a_file_cut_anywhere_is_reported_and_keeps_what_came_before(tmp_path):
    first = json.dumps(gpt_chat("kept"))
    whole = f"[{first}, {json.dumps(gpt_chat('你', key='c2'))}]".encode()
    for length in range(0, len(whole), 7):
        result = read(write(tmp_path, {"conversations.json": whole[:length]}))
        assert len(result.failures) == 1
        assert ("kept" in result.texts) == (length > len(first))


@given(st.lists(JSON, max_size=6), st.integers(1, 9))
def test_streaming_gives_what_json_loads_gives(tmp_path_factory, items, step):
    folder = write(tmp_path_factory.mktemp("stream"), {"a.json": items})
    with pytest.MonkeyPatch.context() as patch, FolderSource().open(str(folder / "a.json"), Scope()) as tree:
        patch.setattr(stream, "_READ_CHARS", step + 20)
        assert json.dumps(list(stream.Items(tree.start))) == json.dumps(items)


BLOCK = {"type": "tool_use", "name": "artifacts", "text": "t", "input": {"content": "c"}, "content": [{}]}
RICH = {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [{"user_id": "U1"}]}]}
ATTACHMENT = {
    "text": "t",
    "fields": [{"title": "t", "value": "v"}],
    "blocks": [RICH, {"type": "table", "rows": [[]]}],
}
SEEDS = slack_files(
    post(
        0,
        "",
        thread_ts="1.0",
        subtype="x",
        edited={"ts": "2.0"},
        attachments=[ATTACHMENT],
        files=[{"name": "n"}],
    ),
    post(1, "a", user_profile={"name": "n"}, subtype="channel_join"),
    post(2, "a", palace={"document": {"id": "a", "meta": {}}, "turn": {"id": "a", "speaker": "s"}}),
) | {
    "a.json": [gpt_chat("a", "b", "c")],
    "b.json": [claude_chat({"parent_message_uuid": "m1", "files": [{}]}, {"content": [BLOCK]})],
    "c.json": [{"uuid": "p", "docs": [{"filename": "f", "content": "c"}]}, {"memory_files": [{"path": "p"}]}],
}


def places(value):
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
    for key in keys:
        yield value, key
        yield from places(value[key])


@settings(max_examples=150)
@given(
    st.randoms(use_true_random=True),
    st.lists(JSON | st.sampled_from(["1", "2", "3", "m0", "m1"]), min_size=1),
)
def test_no_shape_of_json_makes_a_reader_raise_or_spoils_its_neighbours(tmp_path_factory, random, values):
    files = copy.deepcopy(SEEDS)
    for value in values:
        holder, key = random.choice(list(places(files)))
        holder[key] = copy.deepcopy(value)
    files["sound.json"] = gpt_chat("sound", key="sound")
    result = read(write(tmp_path_factory.mktemp("fuzz"), files), tool_output=random.random() < 0.5)
    assert "sound" in result.texts
    assert not [failure for failure in result.failures if "Error" in failure]


@given(st.lists(st.integers(0, 7), min_size=1, max_size=7), st.integers(0, 8))
def test_any_graph_of_parents_gives_each_message_once(tmp_path_factory, parents, current):
    chat = gpt_chat(*map(str, range(len(parents))), current_node=str(current))
    for n, parent in enumerate(parents, 1):
        chat["mapping"][str(n)]["parent"] = str(parent)
    result = read(write(tmp_path_factory.mktemp("graph"), {"a.json": chat}), all_branches=True)
    assert sorted(result.texts) == [str(n) for n in range(len(parents))]
