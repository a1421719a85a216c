import json
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from palace_core import Scope
from palace_core.testing import ParserConformance
from palace_plugins.chats import messenger
from palace_plugins.chats.discord import DiscordParser
from palace_plugins.sources.folder import FolderSource

from .chat_samples import Result, write

FIRST = 1246400000000000000
BOT = {"name": "CI", "isBot": True}


def key(number):
    return str(FIRST + number)


def message(number, content, day=1, to=None, **more):
    fields = {
        "id": key(number),
        "type": "Default",
        "timestamp": f"2024-06-{day:02}T14:00:00.5+02:00",
        "timestampEdited": None,
        "content": content,
        "author": {"id": "7", "name": "ann.b", "nickname": "Ann", "isBot": False},
    }
    if to is not None:
        fields |= {"type": "Reply", "reference": {"messageId": key(to), "channelId": "20", "guildId": "10"}}
    return fields | more


def export(*messages, guild="10", **channel):
    return {
        "guild": {"id": guild, "name": "Acme"},
        "channel": {"id": "20", "type": "GuildTextChat", "category": "Text", "name": "general"} | channel,
        "dateRange": {"after": None, "before": None},
        "messages": list(messages),
        "messageCount": len(messages),
    }


def read(folder, content):
    with FolderSource().open(str(write(folder, {"a.json": content}) / "a.json"), Scope()) as tree:
        return Result(list(DiscordParser().parse(tree.start)), [])


class TestConformance(ParserConformance):
    @pytest.fixture
    def parser(self):
        return DiscordParser()

    @pytest.fixture
    def samples(self, tmp_path):
        text = json.dumps(export(message(1, "问"), message(2, "答", to=1)), indent=2, ensure_ascii=False)
        return [write(tmp_path, {"a.json": text.encode()}) / "a.json"]


def test_a_document_is_a_utc_day_in_order_of_ids(tmp_path):
    late = message(11, "late", timestamp="2024-06-01T20:00:00-07:00")
    result = read(tmp_path, export(late, message(10, "b"), message(9, "a"), message(8, "", type="Call")))
    assert [(d.source, d.wing, d.channel, [t.text for t in d.turns]) for d in result.documents] == [
        ("Acme/#general/2024-06-01", "discord", "general", ["a", "b"]),
        ("Acme/#general/2024-06-02", "discord", "general", ["late"]),
    ]
    assert result.turns[0].url == f"https://discord.com/channels/10/20/{key(9)}"
    assert (result.turns[0].speaker, result.skipped('"Call"')) == ("Ann", 1)


def test_a_direct_chat_is_named_for_its_people(tmp_path):
    (document,) = read(tmp_path, export(message(1, "hi"), guild="0", name="Bo")).documents
    assert document.source == "dm-Bo/2024-06-01" and "/@me/20/" in document.turns[0].url


def test_a_forum_post_is_one_document_in_its_forums_room(tmp_path):
    post = {"id": key(1), "type": "GuildPublicThread", "category": "help", "name": "Login fails"}
    (document,) = read(tmp_path, export(message(1, "Why?"), message(2, "Cookies.", day=9), **post)).documents
    assert (document.source, document.title, document.channel) == (
        "Acme/#help/Login fails",
        post["name"],
        "help",
    )
    assert [turn.thread for turn in document.turns] == [None, key(1)]


def test_a_forward_or_a_crosspost_is_no_reply(tmp_path):
    forwarded = {"content": "Freeze today", "attachments": [{"fileName": "plan.pdf"}]}
    forward = message(
        2, "FYI", forwardedMessage=forwarded, reference={"type": "Forward", "messageId": key(1)}
    )
    crosspost = message(3, "News", reference={"messageId": "5", "channelId": "99"})
    result = read(tmp_path, export(forward, crosspost))
    assert result.texts[0] == "FYI\n[forwarded from another message]\nFreeze today\n[file: plan.pdf]"
    assert [turn.thread for turn in result.turns] == [None, None]


def test_a_bots_embed_is_kept_and_a_link_preview_counted(tmp_path):
    embed = {"title": "Build 7", "url": "https://ci.test/7", "fields": [{"name": "State", "value": "red"}]}
    used = {"name": "build", "user": {"name": "bo"}}
    bot = message(1, "", type="20", author=BOT, embeds=[embed], interaction=used)
    result = read(tmp_path, export(bot, message(2, "see https://ci.test/last", embeds=[embed])))
    assert [(turn.role, turn.text) for turn in result.turns] == [
        ("bot", "[bo used /build]\nBuild 7 (https://ci.test/7)\nState: red"),
        ("user", "see https://ci.test/last"),
    ]
    assert result.skipped("link preview") == 1


def test_polls_stickers_raw_mentions_and_unknown_types(tmp_path):
    poll = {
        "poll_question_text": "Day?",
        "victor_answer_text": "Mon",
        "victor_answer_votes": 2,
        "total_votes": 3,
    }
    result = read(
        tmp_path,
        export(
            message(1, ""),
            message(
                2, "", type="46", embeds=[{"fields": [{"name": k, "value": v} for k, v in poll.items()]}]
            ),
            message(3, "<@!8> <:ok:55>", mentions=[{"id": "8", "name": "bo"}], stickers=[{"name": "Wave"}]),
            message(4, "new", type="99"),
        ),
    )
    assert result.texts == [
        "[poll closed: Day?]\nWinner: Mon (2 of 3 votes)",
        "@bo :ok:\n[sticker: Wave]",
        "new",
    ]
    assert (result.skipped("without text"), result.skipped("unknown type")) == (1, 1)


def test_exports_of_any_range_merge_the_same_in_any_order(make_palace, tmp_path):
    ask, reply = message(1, "Move on Fryday, all?"), message(2, "Yes.", day=3, to=1)
    edited = ask | {"content": "Move on Friday?", "timestampEdited": "2024-06-02T00:00:00Z"}
    exports = [export(ask), export(edited, reply), export(reply, message(3, "Good.", day=3, to=2))]
    for order in permutations(write(tmp_path / str(n), {"a.json": each}) for n, each in enumerate(exports)):
        palace = make_palace()
        for folder in order:
            palace.mine(folder, mode="convos")
        held = {
            s.content.source[-2:]: [(t.text, t.thread) for t in s.content.turns] for s in palace.documents()
        }
        assert held == {"01": [("Move on Friday?", None)], "03": [("Yes.", key(1)), ("Good.", key(2))]}


def test_days_are_let_go_early_and_one_that_returns_loses_nothing(palace, tmp_path, monkeypatch):
    monkeypatch.setattr(messenger, "_HELD_TURNS", 1)
    content = export(message(1, "a"), message(2, "b", day=2), message(3, "c"))
    assert len(read(tmp_path, content).documents) == 3
    palace.mine(tmp_path / "a.json", mode="convos")
    assert sorted(turn.text for s in palace.documents() for turn in s.content.turns) == ["a", "b", "c"]


def test_a_cut_file_gives_what_it_has_and_a_failure(tmp_path):
    whole = json.dumps(export(message(1, "kept"), message(2, "x", timestamp="?"), message(3, "lost")))
    result = read(tmp_path, whole[: whole.index("lost")].encode())
    assert result.texts == ["kept"]
    assert "message 2 of general" in result.failures[0] and "cut off" in result.failures[1]


KEYS = ["id", "type", "timestamp", "content", "author", "embeds", "fields", "reference", "forwardedMessage"]
KEYS += ["name", "value", "url", "attachments", "stickers", "mentions", "interaction", "timestampEdited"]
ODD = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
)


@settings(max_examples=100)
@given(st.dictionaries(st.sampled_from(KEYS), ODD), ODD)
def test_no_odd_message_spoils_the_next(tmp_path_factory, fields, item):
    content = export(message(1, "odd") | fields, item, message(2, "sound"))
    assert "sound" in read(tmp_path_factory.mktemp("fuzz"), content).texts
