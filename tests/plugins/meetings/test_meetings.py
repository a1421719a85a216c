from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from palace_core import Document, Failure, Scope, Skip
from palace_core.testing import ParserConformance
from palace_plugins.meetings.parser import MeetingParser, SubtitlesParser
from palace_plugins.sources.folder import FolderSource

TEAMS = """\
WEBVTT

3f6c1a52-7d0e-4b8a-9c11-5e2f7a90b3d4/12-0
00:00:03.120 --> 00:00:06.000
<v Lee, Ann>Budget: we move
the invoices</v>

3f6c1a52-7d0e-4b8a-9c11-5e2f7a90b3d4/12-1
00:00:06.000 --> 00:00:07.000
<v Lee, Ann>to Mondays.</v>

3f6c1a52-7d0e-4b8a-9c11-5e2f7a90b3d4/19-0
1:2:3.5 --> 1:2:5.0
<v.loud 张三>发票</v><v Bo O&apos;Neil>Agreed.
"""
ROLLING = """\
WEBVTT
Kind: captions

00:00.160 --> 00:02.310 align:start position:0%
\x20
we<00:00:00.480><c> ship</c>

00:02.310 --> 00:02.320 align:start position:0%
we ship
\x20

00:02.320 --> 00:04.000 align:start position:0%
we ship
no

00:04.000 --> 00:04.010 align:start position:0%
no
\x20

00:04.010 --> 00:05.000 align:start position:0%
no
no
"""


def srt(*cues, step=5):
    def clock(seconds):
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02},000"

    return "".join(
        f"{n + 1}\n{clock(n * step)} --> {clock((n + 1) * step)}\n{cue}\n\n" for n, cue in enumerate(cues)
    )


def parsed(folder, text, name="talk.vtt"):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text, "utf-8")
    with FolderSource().open(str(folder / name), Scope()) as tree:
        return list(MeetingParser().parse(tree.start))


def said(folder, text):
    return [(turn.speaker, turn.text.partition("] ")[2]) for turn in parsed(folder, text)[0].turns]


class TestConformance(ParserConformance):
    @pytest.fixture(params=[MeetingParser, SubtitlesParser])
    def parser(self, request):
        return request.param()

    @pytest.fixture
    def samples(self, project):
        files = {"a.vtt": TEAMS, "b.vtt": ROLLING, "c.SRT": srt("张三：发票", "李四：好"), "d.txt": srt("Hi")}
        return list(project(files).iterdir())


@pytest.mark.parametrize("gap", ["\n\n", "\n", "\n\n\n", "\n \n"])
def test_voices_give_turns_with_their_times_whatever_the_blank_lines(tmp_path, gap):
    (document,) = parsed(tmp_path, TEAMS.replace("\n\n", gap))
    assert [(turn.speaker, turn.text) for turn in document.turns] == [
        ("Lee, Ann", "[00:00:03] Budget: we move the invoices to Mondays."),
        ("张三", "[01:02:03] 发票"),
        ("Bo O'Neil", "[01:02:03] Agreed."),
    ]


@pytest.mark.parametrize("respaced", [("", ""), ("\n\n", "\n"), ("\n", "\n\n")])
def test_a_cues_number_is_dropped_and_a_spoken_number_kept(tmp_path, respaced):
    text = srt("It costs", "42", "or\n3", "1999").replace(*respaced)
    assert said(tmp_path, text) == [("", "It costs 42 or 3 1999")]


@pytest.mark.parametrize(
    ("cues", "turns"),
    [
        (
            ["Ann Lee (she/her): One thing: tax.", "Ann Lee (she/her): Yes.", "jsmith: no", "Who is it?"],
            [("Ann Lee (she/her)", "One thing: tax. Yes."), ("jsmith", "no Who is it?")],
        ),
        (
            ["Ann: Hi.", "Ann: Well.", "Who is it?", "ann lee: Me.", "Ann: Oh.", "Bo's iPad: Hi."],
            [
                ("Ann", "Hi. Well."),
                ("", "Who is it?"),
                ("ann lee", "Me."),
                ("Ann", "Oh."),
                ("Bo's iPad", "Hi."),
            ],
        ),
        (
            ["张三：我们先看", "张三：发票。", "产品部-林心如:OK", "说话人 1：注意：明天"],
            [("张三", "我们先看发票。"), ("产品部-林心如", "OK"), ("说话人 1", "注意：明天")],
        ),
        (
            ["主持人：开始。", "核心思路：缓存。", "我的意思是：快。", "就这样。", "李四：好。", "对。"],
            [("主持人", "开始。核心思路：缓存。我的意思是：快。就这样。"), ("李四", "好。对。")],
        ),
        (
            ["Ann: we ship", "on Friday.", "Note: not before.", "Bo: fine", "by me."],
            [("Ann", "we ship on Friday. Note: not before."), ("Bo", "fine by me.")],
        ),
        (
            ["[Ann] Hi.", "[Music]", "[Laughter] Sorry.", "[Bo]\nHello.", "【张三】好"],
            [("Ann", "Hi. [Music] [Laughter] Sorry."), ("Bo", "Hello."), ("张三", "好")],
        ),
        (["[SPEAKER_00]: hi", "[SPEAKER_01]: yes"], [("SPEAKER_00", "hi"), ("SPEAKER_01", "yes")]),
        (
            ["Good evening.", "&gt;&gt; ANN: Hello", "to all.", ">> Thanks.", ">> Sure."],
            [("", "Good evening."), ("ANN", "Hello to all."), ("", "Thanks."), ("", "Sure.")],
        ),
        (["\x1b[32mAnn: Hi.\x1b[0m", "Bo: Yes."], [("Ann", "Hi."), ("Bo", "Yes.")]),
        (["ann: hi", "bo: yes"], [("ann", "hi"), ("bo", "yes")]),
        (["- Ann: Tea?\n- Bo: Yes."], [("Ann", "Tea?"), ("Bo", "Yes.")]),
    ],
)
def test_each_convention_names_its_speakers(tmp_path, cues, turns):
    assert said(tmp_path, srt(*cues)) == turns


@pytest.mark.parametrize(
    "cues",
    [
        ["Here is the plan: we ship.", "Remember: Fridays are out.", "Step 1: Test."],
        ["We meet at 10:30 today.", "https://example.com/a", "My point is simple: Ship it."],
        ["Kubernetes: an introduction.", "It runs things.", "Many things.", "Everywhere."],
        ["We saw two.", "They differ.", "Quite a bit.", "Postgres: It is fast.", "That is all."],
        ["注意：明天上线。", "原因很简单：没钱。", "第一：测试。"],
        ["[Music]", "[Applause] Welcome.", "[Music]"],
    ],
)
def test_a_colon_in_a_sentence_names_no_speaker(tmp_path, cues):
    assert said(tmp_path, srt(*cues)) == [("", (" " if cues[0].isascii() else "").join(cues))]


def test_webex_names_the_speaker_in_the_cues_id(tmp_path):
    text = 'WEBVTT\n\n1 "Ann Lee" (100)\n00:01.000 --> 00:02.000\nHi.\n\n'
    text += '2 "Bo" (2)\n00:03.000 --> 00:04.000\nYes.'
    assert said(tmp_path, text) == [("Ann Lee", "Hi."), ("Bo", "Yes.")]


def test_rolling_captions_give_each_word_once_and_others_keep_what_was_said_twice(tmp_path):
    assert said(tmp_path, ROLLING) == [("", "we ship no no")]
    assert said(tmp_path, srt("No.", "No.", "No.")) == [("", "No. No. No.")]


def test_what_no_player_shows_is_counted_and_left_out(tmp_path):
    text = (
        "WEBVTT - Review\n\nSTYLE\n::cue { color: red }\n\nREGION\nid:a\n\n"
        "intro\n00:01.000 --> 00:02.000 line:0\n"
        "{\\an8}<i>R&amp;D</i> <font color='red'>List<int></font> &lt;b&gt; a --> b\n\n"
        "NOTE Ann: check\nthis\n\n"
        "the end\n00:02.000 --> 00:03.000\nNOTE the <ruby>漢<rt>kan</rt></ruby> ?a&copy=1\n"
    )
    document, *skips = parsed(tmp_path, text)
    assert (document.title, len(skips)) == ("Review", 3)
    assert document.turns[0].text == "[00:00:01] R&D List<int> <b> a --> b NOTE the 漢 ?a&copy=1"


def test_the_words_of_a_cue_with_a_damaged_time_are_kept(tmp_path):
    document, skip = parsed(tmp_path, srt("One.", "Two.").replace("00:00:05,000 -->", "00:xx:05,000 -->"))
    assert document.turns[0].text == "[00:00:00] One. Two." and "unreadable time" in skip.reason


@pytest.mark.parametrize("cue", ["Ann: and so it goes on and on", "张三：我们就这样一直不停地讲下去"])
def test_every_drawer_of_a_monologue_has_its_speaker_and_time(palace, project, cue):
    palace.mine(project({"talk.srt": srt(*[cue] * 100, cue + "好。 Go on. " * 200, step=2)}))
    (stored,) = palace.documents()
    assert len(stored.drawers) > 5
    assert all(drawer.text.startswith(f"{drawer.speakers[0]}: [00:0") for drawer in stored.drawers)


@pytest.mark.parametrize(
    ("name", "date", "time"),
    [
        ("GMT20240305-140233_Recording.transcript.vtt", (2024, 3, 5, 14, 2, 33), (2024, 3, 5, 14, 2, 36)),
        ("2024-03-05 10.00.00 Sync/cc.vtt", (2024, 3, 5, 10), (2024, 3, 5, 10, 0, 3)),
        ("2024-03-05 review 1920x1080.vtt", (2024, 3, 5), None),
        ("Talk 2024-03-05 at 10.00.00 PM.vtt", (2024, 3, 5), None),
        ("周会2024年3月5日.vtt", (2024, 3, 5), None),
        ("03-05-2024 ticket 20241399.vtt", None, None),
    ],
)
def test_the_date_is_that_in_the_name(tmp_path, name, date, time):
    (document,) = parsed(tmp_path, TEAMS, name)
    found = [document.date, document.turns[0].time and document.turns[0].time.replace(microsecond=0)]
    assert found == [parts and datetime(*parts, tzinfo=UTC) for parts in (date, time)]


@pytest.mark.parametrize("mode", ["projects", "general", "convos"])
@pytest.mark.parametrize("name", ["2024-03-05 sync.srt", "2024-03-05 sync.txt"])
def test_every_mode_finds_who_said_it_and_when_and_an_edit_leaves_no_copy(palace, project, mode, name):
    cues = ["Ann: Shall we begin with the invoices?", "Bo: Invoices go out on Fryday.", "Ann: Thank you all."]
    palace.mine(project({name: srt(*cues, step=70)}), mode=mode)
    cues[1:] = ["Bo: Invoices go out on Friday.", "Ann Lee: Thank you, all of you."]
    palace.mine(project({name: srt(*cues, step=71)}), mode=mode)

    (stored,) = palace.documents()
    assert len(stored.content.turns) == 3
    (hit,) = palace.search("invoices", where=["author=bo"])
    assert "Bo: [00:01:11] Invoices go out on Friday." in hit.text and hit.date.startswith("2024-03-05")


PIECES = [
    *TEAMS.splitlines(),
    *ROLLING.splitlines(),
    "",
    "1",
    "NOTE",
    ">>",
    "- ",
    "[",
    "(x):",
    "张：",
    "<v >",
]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=8)), st.sampled_from(["\n", "\n\n", ""]))
def test_no_damage_costs_the_cue_that_follows_it(tmp_path_factory, lines, between):
    text = between.join(lines) + "\n\n09:00:00.000 --> 09:00:01.000\nsound words\n"
    items = parsed(tmp_path_factory.mktemp("fuzz"), text.replace("\0", ""))
    assert all(isinstance(item, Document | Skip) for item in items)
    assert items[0].turns[-1].text == "[09:00:00] sound words"


def test_a_file_without_times_is_a_failure_that_says_so(tmp_path):
    (failure,) = parsed(tmp_path, "Just words.")
    assert isinstance(failure, Failure) and "no times" in failure.reason


@pytest.mark.parametrize(("mode", "failed", "added"), [("convos", 1, 1), ("projects", 0, 2)])
def test_a_file_without_times_fails_unless_the_mode_reads_text(palace, project, mode, failed, added):
    report = palace.mine(project({"a.srt": "Just words.", "b.srt": srt("Hi."), "c.vtt": ""}), mode=mode)
    assert (report.failed, report.added) == (failed, added)
    assert all("no times" in failure.reason for failure in report.failures)
