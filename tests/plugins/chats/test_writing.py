import io
import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from palace_core import Document, PalaceError, StoredDocument, Turn, UsageError
from palace_plugins.chats.assistant_export import ChatGPTExporter, ClaudeExporter
from palace_plugins.chats.slack_export import SlackExporter

from .chat_samples import DAY, claude_chat, gpt_chat, post, read, slack_files, ts, write

every_exporter = pytest.mark.parametrize(
    "exporter", [SlackExporter(), ChatGPTExporter(), ClaudeExporter()], ids=type
)

AWKWARD = [
    "<@U1>",
    "&amp;",
    "<antThinking>x</antThinking>",
    "\ue200cite\ue202a\ue201",
    "【1†s】",
    "中文",
    "\n",
    " ",
]
TEXT = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=4), max_size=4).map("".join)
NAME = (
    st.sampled_from(["../..", "/etc", "..\\a", "C:", "users.json", "attachments", "teams", "长" * 200]) | TEXT
)
TIME = st.none() | st.datetimes(datetime(1900, 1, 1), timezones=st.just(UTC))
TURN = st.builds(
    Turn,
    id=TEXT,
    speaker=NAME,
    text=TEXT,
    time=TIME,
    edited=TIME,
    thread=st.none() | TEXT,
    role=st.sampled_from(["user", "assistant", "bot", "tool"]),
    order=st.just(()),
    meta=st.just({}),
)
DOCUMENT = st.builds(
    Document,
    id=st.tuples(st.sampled_from(["slack:", "chatgpt:", "claude:", "other:"]), NAME).map("".join),
    title=NAME,
    channel=NAME,
    wing=st.just("w"),
    date=TIME,
    meta=st.dictionaries(
        st.sampled_from(["slack_id", "slack_name", "slack_list"]), NAME | st.just("dms.json")
    ),
    turns=st.lists(TURN, min_size=1, max_size=4, unique_by=lambda turn: turn.id).map(tuple),
)


def export(exporter, documents, destination):
    stored = [
        StoredDocument(id=d.id or "f", wing="w", kind="snapshot", content=d, drawers=()) for d in documents
    ]
    return exporter.export(iter(stored), destination, io.StringIO())


def samples(tmp_path):
    files = slack_files(post(0, "a &lt; b", thread_ts=ts(0)), post(2 * DAY, "reply", "U2", thread_ts=ts(0)))
    files |= {"a.json": gpt_chat("问", "答"), "b.json": claude_chat("q", "a")}
    return read(write(tmp_path / "in", files)).documents


@every_exporter
@settings(max_examples=50)
@given(
    st.lists(DOCUMENT, max_size=3, unique_by=lambda document: document.id),
    st.sampled_from(["out", "out.zip"]),
)
def test_mining_an_export_gives_the_same_turns_back(tmp_path_factory, exporter, documents, name):
    home = tmp_path_factory.mktemp("export")
    assert export(exporter, documents, home / "a" / name) == len(documents)
    assert [path.name for path in (*home.iterdir(), *(home / "a").iterdir())] == ["a", name]
    result = read(home / "a" / name)
    assert not result.failures
    assert [(d.id, d.title, d.turns) for d in result.documents] == sorted(
        (d.id, d.title, d.turns) for d in documents
    )


@every_exporter
def test_conversations_of_any_service_come_back_whole_and_files_are_passed_over(tmp_path, exporter):
    documents = samples(tmp_path)
    assert export(exporter, [*documents, Document(text="a file")], tmp_path / "out") == 3
    result = read(tmp_path / "out")
    assert (result.documents, result.facts, result.unclaimed) == (documents, [], [])


@every_exporter
def test_the_services_own_fields_hold_every_word(tmp_path, exporter):
    documents = samples(tmp_path)
    export(exporter, documents, tmp_path / "out")
    for file in (tmp_path / "out").rglob("*.json"):
        plain = json.loads(file.read_bytes(), object_hook=lambda o: {k: o[k] for k in o if k != "palace"})
        file.write_text(json.dumps(plain))
    assert sorted([turn.text for turn in d.turns] for d in read(tmp_path / "out").documents) == sorted(
        [turn.text for turn in d.turns] for d in documents
    )


def test_a_slack_reply_lies_in_the_file_of_its_own_day(tmp_path):
    export(SlackExporter(), samples(tmp_path), tmp_path / "out")
    (reply,) = json.loads((tmp_path / "out/general/2024-06-03.json").read_bytes())
    assert (reply["ts"], reply["thread_ts"], reply["text"]) == (ts(2 * DAY), ts(0), "reply")


@every_exporter
@pytest.mark.parametrize("name", ["out", "out.zip"])
def test_exporting_again_leaves_nothing_stale(tmp_path, exporter, name):
    documents = samples(tmp_path)
    export(exporter, documents, tmp_path / name)
    export(exporter, documents[:1], tmp_path / name)
    assert read(tmp_path / name).documents == documents[:1]


@every_exporter
@pytest.mark.parametrize("name", ["", "old.zip"])
def test_a_services_own_export_is_never_overwritten(tmp_path, exporter, name):
    theirs = dict.fromkeys(["conversations.json", "users.json", "old.zip"], b"theirs")
    with pytest.raises(PalaceError, match="did not write it"):
        export(exporter, samples(tmp_path), write(tmp_path / "out", theirs) / name)
    assert {file.name: file.read_bytes() for file in (tmp_path / "out").iterdir()} == theirs


def test_a_link_in_the_destination_is_not_followed(tmp_path):
    for name in ("out", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "out/general").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(PalaceError, match="did not write it"):
        export(SlackExporter(), samples(tmp_path), tmp_path / "out")
    assert not list((tmp_path / "elsewhere").iterdir())


@every_exporter
def test_a_destination_is_required(exporter):
    with pytest.raises(UsageError, match="folder or a zip"):
        export(exporter, [], None)
