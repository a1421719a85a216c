import json
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from palace_core import Scope
from palace_core.testing import ParserConformance
from palace_plugins.chats.telegram import TelegramParser
from palace_plugins.sources.folder import FolderSource

from .chat_samples import DAY, NOON, Result, write

ABSENT = "(File not included. Change data exporting settings to download.)"


def message(number, text, day=0, to=None, **more):
    fields = {"id": number, "type": "message", "date": "2024-06-02T01:00:00"}
    fields |= {
        "date_unixtime": str(NOON + day * DAY + number),
        "from": "Ann",
        "from_id": "user7",
        "text": text,
    }
    return fields | ({"reply_to_message_id": to} if to else {}) | more


def chat(*messages, **more):
    return {"name": "Team", "type": "private_supergroup", "id": 55} | more | {"messages": list(messages)}


def account(*chats, left=(), contacts=1):
    return {
        "about": "Your data, from Telegram.",
        "contacts": {"list": [{"first_name": "Bo", "phone_number": "+1 555 0100"}] * contacts},
        "chats": {"about": "", "list": list(chats)},
        "left_chats": {"list": list(left)},
    }


def read(folder, content):
    with FolderSource().open(str(write(folder, {"result.json": content}) / "result.json"), Scope()) as tree:
        assert TelegramParser().sniff(tree.start)
        return Result(list(TelegramParser().parse(tree.start)), [])


class TestConformance(ParserConformance):
    @pytest.fixture
    def parser(self):
        return TelegramParser()

    @pytest.fixture
    def samples(self, project):
        one = chat(message(1, "问"), message(2, "答", to=1))
        files = {"a.json": one, "b.json": account(one)}
        return list(
            project({n: json.dumps(f, indent=1, ensure_ascii=False) for n, f in files.items()}).iterdir()
        )


def test_a_day_is_told_by_unix_time_and_else_by_the_local_date(tmp_path):
    old = message(2, "old", date_unixtime=None, edited="1970-01-01T05:00:00")
    result = read(
        tmp_path, chat(message(1, "new"), old, message(3, "", type="service", action="pin_message"))
    )
    assert [(d.source, d.wing, d.channel) for d in result.documents] == [
        (f"telegram/Team/2024-06-0{day}", "telegram", "Team") for day in (1, 2)
    ]
    assert [(turn.url, turn.edited) for turn in result.turns] == [
        (f"https://t.me/c/55/{n}", None) for n in (1, 2)
    ]
    assert result.skipped("pin_message") == 1


@pytest.mark.parametrize("sort_keys", [False, True])
def test_an_account_gives_each_chat_and_none_of_its_contacts(tmp_path, sort_keys):
    content = account(
        chat(message(1, "hi", **{"from": None}), name=None, type="personal_chat", id=7),
        chat(message(1, "Done", from_id="user8", **{"from": "CI"}), name="CI", type="bot_chat", id=8),
        {"type": "saved_messages", "id": 9, "messages": [message(1, "milk")]},
        chat(),
        left=[chat(message(1, "post", author="Bo"), type="public_channel", id=7)],
        contacts=3000,
    )
    result = read(tmp_path, json.dumps(content, sort_keys=sort_keys).encode())
    assert [(d.channel, d.turns[0].speaker, d.turns[0].role) for d in result.documents] == [
        ("Team", "Bo", "user"),
        ("dm-Deleted Account 7", "Deleted Account 7", "user"),
        ("dm-CI", "CI", "bot"),
        ("Saved Messages", "Ann", "user"),
    ]
    assert result.skipped('"contacts"') == 1 and not result.failures


def piece(kind, text, **more):
    return {"type": kind, "text": text} | more


RICH = [
    piece("heading", piece("concat", [piece("plain", "10"), piece("superscript", piece("plain", "6"))])),
    {"type": "list", "items": [{"task_state": "checked", "text": piece("plain", "ship")}]},
    {"type": "table", "rows": [{"cells": [{"text": piece("plain", "a")}, {"text": piece("plain", "b")}]}]},
]


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        (
            {
                "text": [
                    piece("text_link", "Plan ", href="https://a.test"),
                    piece("strikethrough", "Mon"),
                    " Tue",
                ]
            },
            "Plan (https://a.test) ~~Mon~~ Tue",
        ),
        ({"text": ["Run", piece("pre", "make"), "\nnow"]}, "Run\nmake\nnow"),
        ({"text": "白板", "photo": "photos/photo_1@01-06-2024.jpg"}, "白板\n[photo]"),
        ({"file": ABSENT, "file_name": "预算.xlsx"}, "[file: 预算.xlsx]"),
        ({"file": "files/plan.pdf"}, "[file: plan.pdf]"),
        ({"file": ABSENT, "media_type": "voice_message"}, "[voice message]"),
        ({"file": ABSENT, "media_type": "sticker", "sticker_emoji": "👍"}, "[sticker: 👍]"),
        ({"text": "Freeze", "forwarded_from": "Ops"}, "[forwarded from Ops]\nFreeze"),
        (
            {"poll": {"question": ["Day", "?"], "answers": [{"text": "Mon", "voters": 2}]}},
            "[poll: Day?]\n- Mon (2 votes)",
        ),
        ({"todo_list": {"title": "Go", "answers": [{"text": "pack"}]}}, "[checklist: Go]\n- pack"),
        ({"place_name": "Dock", "location_information": {"latitude": 1.5}}, "[location: Dock, 1.5]"),
        ({"invoice_information": '{"title": "Seat"}'}, "[invoice: Seat]"),
        ({"rich_message": {"blocks": RICH}}, "10^(6)\n- [x] ship\na | b"),
    ],
)
def test_a_message_reads_as_it_was_shown(tmp_path, fields, text):
    assert read(tmp_path, chat(message(1, "") | fields)).texts == [text]


def test_a_forums_topics_stay_apart_and_label_their_turns(tmp_path):
    created = message(1, "", type="service", action="topic_created", title="Releases")
    elsewhere = message(5, "e", to=2, reply_to_peer_id="channel99")
    result = read(
        tmp_path, chat(created, message(2, "a", to=1), message(3, "b"), message(4, "c", to=2), elsewhere)
    )
    assert [(turn.text, turn.thread, turn.labels.get("topic")) for turn in result.turns] == [
        ("b", None, None),
        ("e", None, None),
        ("a", "1", ("Releases",)),
        ("c", "2", ("Releases",)),
    ]


def test_a_chats_and_an_accounts_exports_merge_the_same_in_any_order(make_palace, tmp_path):
    ask, reply = message(1, "Move on Fryday, all?"), message(2, "Yes.", day=2, to=1)
    edited = ask | {"text": "Move on Friday?", "edited_unixtime": str(NOON + 99)}
    exports = [chat(ask), account(chat(edited, reply, type="public_supergroup")), chat(reply)]
    for order in permutations(write(tmp_path / str(n), {"result.json": e}) for n, e in enumerate(exports)):
        palace = make_palace()
        for folder in order:
            palace.mine(folder, mode="convos")
        held = {
            s.content.source[-2:]: [(t.text, t.thread) for t in s.content.turns] for s in palace.documents()
        }
        assert held == {"01": [("Move on Friday?", None)], "03": [("Yes.", "1")]}


def test_a_damaged_message_and_a_cut_end_cost_only_themselves(tmp_path):
    whole = json.dumps(
        account(chat(message(1, "BAD"), message(2, "a")), chat(message(1, "b"), {"x": 0}, id=6))
    )
    result = read(tmp_path, whole[: whole.index('"x"')].replace("BAD", r"\x1F").encode())
    assert result.texts == ["a", "b"]
    assert "message 1 of Team" in result.failures[0] and "cut off" in result.failures[1]


KEYS = ["id", "type", "date_unixtime", "text", "from", "href", "poll", "answers", "rich_message", "blocks"]
KEYS += [
    "file",
    "reply_to_message_id",
    "action",
    "title",
    "rows",
    "inline_bot_buttons",
    "invoice_information",
]
ODD = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
)


@settings(max_examples=100)
@given(st.dictionaries(st.sampled_from(KEYS), ODD), ODD)
def test_no_odd_message_spoils_the_next(tmp_path_factory, fields, item):
    content = chat(message(1, "odd") | fields, item, message(2, "sound", day=400))
    assert "sound" in read(tmp_path_factory.mktemp("fuzz"), content).texts
