from datetime import UTC, datetime

import pytest

from .chat_samples import DAY, USERS, post, read, slack_files, ts, write, zipped


def said(tmp_path, *messages):
    return read(write(tmp_path, slack_files(*messages)))


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        ("<@U2> and <@U9|zed> and <@U8>", "@Bo and @zed and @U8"),
        ("<#C1|old> <#C1|> <#C1> <#C7|ops>", "#general #general #general #ops"),
        ("<https://x.org/?a=1&amp;b=2|the plan>", "the plan (https://x.org/?a=1&b=2)"),
        ("<http://x.org|x.org> <mailto:a@x.org|a@x.org> <tel:5550100|555-0100>", "x.org a@x.org 555-0100"),
        ("```<s3://bucket/key>```", "```s3://bucket/key```"),
        ("<!here|here> <!channel> <!subteam^S1|@ops> <!date^1^{date}|1 May>", "@here @channel @ops 1 May"),
        ("&lt;@U1&gt; &amp;lt; &quot; *bold*", "<@U1> &lt; &quot; *bold*"),
        ("<https://files.x.org/a.png?t=xoxe-1-abc>", "https://files.x.org/a.png"),
    ],
)
def test_markup_reads_as_slack_shows_it(tmp_path, raw, shown):
    assert said(tmp_path, post(0, raw)).texts == [shown]


def section(text):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}}


def rich(*elements):
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": list(elements)}]}


@pytest.mark.parametrize(
    ("fields", "shown"),
    [
        ({"text": "once", "blocks": [rich({"type": "text", "text": "once"})]}, "once"),
        (
            {"blocks": [rich({"type": "user", "user_id": "U2"}, {"type": "text", "text": " &lt;"})]},
            "@Bo &lt;",
        ),
        ({"text": "Build failed", "blocks": [section("*Build failed* on main")]}, "*Build failed* on main"),
        ({"text": "Alert", "blocks": [{"type": "section", "fields": [{"text": "disk"}]}]}, "Alert\ndisk"),
        (
            {"attachments": [{"fallback": "x", "title": "T", "fields": [{"title": "N", "value": 3}]}]},
            "T\nN: 3",
        ),
        ({"bot_id": "B1", "text": "News", "blocks": [rich({"type": "text", "text": "All"})]}, "News\nAll"),
        ({"attachments": [{"fallback": "only this"}]}, "only this"),
        ({"attachments": [{"blocks": [section("inside")]}]}, "inside"),
        ({"text": "see", "attachments": [{"from_url": "https://x.org", "text": "a preview"}]}, "see"),
        ({"files": [{"name": "a.png", "url_private": "?t=xoxe-1"}, {"mode": "tombstone"}]}, "[file: a.png]"),
        ({"subtype": "file_comment", "text": "commented", "comment": {"comment": "Nice"}}, "Nice"),
        ({"subtype": "channel_topic", "text": "set the topic: boats"}, "set the topic: boats"),
    ],
)
def test_words_are_taken_once_from_wherever_they_lie(tmp_path, fields, shown):
    assert said(tmp_path, post(0, "") | fields).texts == [shown]


def test_speakers_have_their_names(tmp_path):
    turns = said(
        tmp_path,
        post(0, "a"),
        post(1, "b", "U2"),
        post(2, "c", "W9"),
        post(3, "d", "W9", user_profile={"real_name": "Guest"}),
        post(4, "e", None, bot_id="B1", bot_profile={"name": "Deploys"}),
        post(5, "f", None, subtype="bot_message", bot_id="B2"),
        post(6, "g", None, subtype="file_comment", comment={"user": "U2", "comment": "g"}),
    ).turns
    assert [turn.speaker for turn in turns] == ["Ann", "Bo", "Guest", "Guest", "Deploys", "bot", "Bo"]
    assert [turn.role for turn in turns[3:6]] == ["user", "bot", "bot"]


def test_a_reply_is_filed_with_its_thread_whichever_export_brings_it(tmp_path):
    late = {"general/2024-06-09.json": [post(8 * DAY, "reply", thread_ts=ts(0))]}
    whole = read(write(tmp_path / "a", slack_files(post(9, "later"), post(0, "parent")) | late))
    part = read(write(tmp_path / "b", slack_files() | late))
    assert whole.texts == ["parent", "reply", "later"]
    assert [d.id for d in whole.documents + part.documents] == ["slack:C1:2024-06-01"] * 2
    assert part.turns == whole.turns[1:2]
    assert (whole.documents[0].source, whole.documents[0].channel) == ("#general/2024-06-01", "general")


def test_a_utc_day_that_spans_two_files_is_one_document(tmp_path):
    files = slack_files(post(0, "noon"), post(DAY // 2 + 60, "after midnight"))
    result = read(write(tmp_path, files | {"general/2024-06-02.json": [post(DAY, "next noon")]}))
    assert [[turn.text for turn in d.turns] for d in result.documents] == [
        ["noon"],
        ["after midnight", "next noon"],
    ]


def test_what_is_left_out_or_unknown_is_counted_by_type(tmp_path):
    reply = post(1, "loud", thread_ts=ts(0), subtype="thread_broadcast")
    result = said(
        tmp_path,
        post(0, "This message was deleted.", subtype="tombstone"),
        reply,
        reply,
        post(2, "loud", subtype="message_changed", thread_ts="0000000000.000000"),
        post(3, "novel words", subtype="novelty"),
    )
    assert result.texts == ["loud", "novel words"]
    assert [result.skipped(why) for why in ("tombstone", "message_changed", "novelty", "second copy")] == [
        1
    ] * 4


def test_joining_and_leaving_become_facts(tmp_path):
    result = said(tmp_path, post(0, "", subtype="channel_join"), post(DAY, "", subtype="channel_leave"))
    assert [(fact.subject, fact.object, fact.valid_from, fact.valid_to) for fact in result.facts] == [
        ("Ann", "#general", datetime(2024, 6, 1, 12, 0, 0, 100, UTC), None),
        ("Ann", "#general", None, datetime(2024, 6, 2, 12, 0, 0, 100, UTC)),
        ("Bo", "#general", None, None),
    ]


def test_direct_messages_are_named_by_their_members(tmp_path):
    files = {"users.json": USERS, "dms.json": [{"id": "D1", "members": ["U2", "U1"]}]}
    result = read(write(tmp_path, files | {"D1/2024-06-01.json": [post(0, "psst")]}))
    assert [(d.id, d.channel) for d in result.documents] == [("slack:D1:2024-06-01", "dm-Ann-Bo")]
    assert not result.facts


def test_grid_teams_may_use_the_same_channel_name(tmp_path):
    files = {f"teams/{team}/general/2024-06-01.json": [post(0, team)] for team in ("east", "west")}
    result = read(write(tmp_path, files | {"org_users.json": USERS}))
    assert [d.source for d in result.documents] == ["east/#general/2024-06-01", "west/#general/2024-06-01"]
    assert len({d.id for d in result.documents}) == 2
    assert {turn.speaker for turn in result.turns} == {"Ann"}
    assert not result.unclaimed


def test_a_slackdump_dump_and_its_export_agree(tmp_path):
    parent, reply = post(0, "parent", thread_ts=ts(0)), post(1, "reply", thread_ts=ts(0))
    dump = {
        "channel_id": "C1",
        "name": "general",
        "messages": [parent | {"slackdump_thread_replies": [reply]}],
    }
    upload = {"general/attachments/2024-06-01.json": [post(5, "an upload")]}
    dumped = read(write(tmp_path / "a", {"C1.json": dump, "users.json": USERS}))
    assert dumped.documents == read(write(tmp_path / "b", slack_files(parent, reply) | upload)).documents
    assert dumped.texts == ["parent", "reply"]


def test_every_packaging_gives_the_same_documents(tmp_path):
    files = slack_files(post(0, "你好 <@U2>"))
    wrapped = {f"Export/{name}": content for name, content in files.items()}
    wrapped["__MACOSX/Export/general/._2024-06-01.json"] = b"\0\5"
    write(
        tmp_path,
        {"a.zip": zipped(files), "b.zip": zipped(wrapped), "c.zip": zipped({"in.zip": zipped(files)})},
    )
    expected = read(write(tmp_path / "folder", files)).documents
    assert [turn.text for turn in expected[0].turns] == ["你好 @Bo"]
    for name in ("a.zip", "b.zip", "c.zip", "folder/general", "folder/general/2024-06-01.json"):
        assert read(tmp_path / name).documents == expected, name


def test_a_bad_day_file_fails_alone(tmp_path):
    files = slack_files(post(0, "kept")) | {"general/2024-05-31.json": b'[{"ts": "17'}
    result = read(write(tmp_path, files))
    assert result.texts == ["kept"]
    assert len(result.failures) == 1
    assert result.failures[0].startswith("general/2024-05-31.json: the file is cut off")
