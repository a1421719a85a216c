import hashlib
import json
from collections import Counter

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from palace_core import Document, PalaceError, Skip
from palace_core.testing import ParserConformance
from palace_plugins.transcripts.claude_code import ClaudeCodeParser
from palace_plugins.transcripts.codex import CodexParser
from palace_plugins.transcripts.gemini_cli import GeminiCliParser

SESSION = "11111111-aaaa-4aaa-8aaa-000000000001"


def said(results):
    return [f"{t.speaker}: {t.text}" for r in results if isinstance(r, Document) for t in r.turns if t.text]


def skipped(results):
    return {skip.reason: skip.count for skip in results if isinstance(skip, Skip)}


def claude(number, kind, content, **more):
    uuid = f"00000000-0000-4000-8000-{number:012}"
    common = {"uuid": uuid, "sessionId": SESSION, "cwd": "C:\\code\\orchard", "message": {"content": content}}
    return {"type": kind, "timestamp": f"2025-03-01T10:00:{60 - number:02}Z", **common, **more}


def edit(number, path):
    given = {"file_path": f"C:\\code\\orchard\\{path}"}
    return claude(number, "assistant", [{"type": "tool_use", "id": path, "name": "Edit", "input": given}])


def result(number, call, text, **more):
    return claude(number, "user", [{"type": "tool_result", "tool_use_id": call, "content": text, **more}])


def queue(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "content": content, "sessionId": SESSION}


REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
CLAUDE = [
    {"type": "summary", "summary": "Pears", "leafUuid": "00000000-0000-4000-8000-000000000002"},
    claude(1, "user", "Caveat.", isMeta=True),
    claude(
        2,
        "user",
        "<ide_selection>x</ide_selection>Why `<system-reminder>`?<system-reminder>y</system-reminder>",
    ),
    edit(3, "src\\a.py"),
    result(4, "src\\a.py", "Done."),
    edit(5, "b.py"),
    result(6, "b.py", REFUSAL + "leave b alone", is_error=True),
    claude(7, "user", "[Request interrupted by user]"),
    queue("enqueue", "and c"),
    queue("remove"),
    {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "and c"}},
    claude(8, "user", "and c"),
    queue("enqueue", "and d"),
    queue("remove"),
    claude(9, "assistant", [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "ok"}]),
    claude(9, "assistant", [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "ok"}]),
    claude(10, "user", "<command-name>/review</command-name>\n<command-args>the pears</command-args>"),
    claude(11, "user", "<local-command-stdout>x</local-command-stdout>"),
    claude(12, "user", "Recap.", isCompactSummary=True),
    claude(13, "assistant", "API Error", isApiErrorMessage=True),
    {"type": "hologram"},
    claude(14, "user", "Search the tree.", isSidechain=True, agentId="a1"),
    claude(15, "assistant", "Found it.", isSidechain=True, agentId="a1"),
]


def codex(envelope, **payload):
    return {"timestamp": "2025-10-01T09:00:00Z", "type": envelope, "payload": payload}


def response(role, text):
    return codex("response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])


def patch(call, path, output):
    command = ["apply_patch", f"*** Begin Patch\n*** Update File: {path}\n*** End Patch"]
    return [
        codex(
            "response_item", type="function_call", call_id=call, arguments=json.dumps({"command": command})
        ),
        codex("response_item", type="function_call_output", call_id=call, output=output),
    ]


CODEX = [
    codex("session_meta", id="s1", cwd="/srv/app"),
    response("developer", "Be brief."),
    response("user", "# AGENTS.md instructions for /srv/app\n\nUse tabs."),
    response("user", "<environment_context>x</environment_context>"),
    *[response("user", "go"), codex("event_msg", type="user_message", message="go")] * 2,
    *patch("c1", "/srv/app/a.py", '{"output": "Success. Updated a.py"}'),
    *patch("c2", "b.py", "apply_patch verification failed"),
    codex("event_msg", type="item_completed", item={"type": "AgentMessage", "content": [{"text": "Gone."}]}),
    response("assistant", "Gone."),
    codex("compacted", message="Recap."),
    codex("event_msg", type="hologram"),
    response("user", "Only the model's copy."),
]
GEMINI = [
    {"sessionId": "s1", "projectHash": hashlib.sha256(b"/srv/app").hexdigest(), "startTime": "2026-05-01"},
    {"id": "u1", "type": "user", "content": ["See @a", {"text": "--- Content from referenced files ---\nx"}]},
    {"id": "g1", "type": "gemini", "content": ""},
    {"id": "i1", "type": "info", "content": "Update available."},
    {"id": "g1", "type": "gemini", "content": [{"text": "Hm.", "thought": True}, {"text": "Seen."}]},
    {"id": "u2", "type": "user", "content": "Undone."},
    {"id": "g2", "type": "gemini", "content": "Undone too."},
    {"$rewindTo": "u2"},
    {"id": "u3", "type": "user", "content": "A long expansion.", "displayContent": {"text": "/fix"}},
    {"id": "u4", "type": "user", "content": "Removed."},
    {
        "id": "g3",
        "type": "gemini",
        "toolCalls": [{"name": "replace", "args": {"file_path": "/srv/app/x/a.py"}}],
    },
    {"$patch": {"removeIds": ["u4"], "updates": [{"id": "g3", "content": "Fixed."}]}},
    {"$set": {"summary": "Ports"}},
    {"id": "h1", "type": "hologram"},
]
LOGS = {ClaudeCodeParser: CLAUDE, CodexParser: CODEX, GeminiCliParser: GEMINI}


def test_claude_code_keeps_what_was_said_once_and_in_file_order(parse, write):
    results = parse(ClaudeCodeParser, write("a.jsonl", CLAUDE))
    assert said(results) == [
        "User: Why `<system-reminder>`?", "Changed: src/a.py", "User: leave b alone", "User: and c",
        "User: and d", "Claude: ok", "User: /review the pears", "Subagent: Found it.",
    ]  # fmt: skip
    session = results[0]
    assert (session.wing, session.title, session.source) == ("orchard", "Pears", f"claude-code/{SESSION}")
    assert sorted(session.turns, key=lambda turn: turn.order) == list(session.turns)
    assert session.turns[1].meta == {"changed": "src/a.py"}


def test_codex_keeps_each_turn_once_and_only_the_patches_that_applied(parse, write):
    results = parse(CodexParser, write("a.jsonl", CODEX))
    assert said(results) == [
        "User: go",
        "User: go",
        "Changed: a.py",
        "Codex: Gone.",
        "User: Only the model's copy.",
    ]
    assert results[0].wing == "app"


def test_an_early_codex_rollout_has_no_envelope(parse, write):
    bare = [
        response("user", "<environment_context><cwd>/srv/old</cwd></environment_context>"),
        response("user", "Hi"),
    ]
    lines = [{"id": "s0", "timestamp": "2025-05-01T00:00:00Z"}, {"record_type": "state"}]
    results = parse(CodexParser, write("a.jsonl", lines + [record["payload"] for record in bare]))
    assert (said(results), results[0].wing) == (["User: Hi"], "old")


def test_a_compressed_rollout_reads_as_a_plain_one_unless_it_is_a_bomb(parse, write):
    plain = write("a.jsonl", CODEX)
    packed = write("rollout-1.jsonl.zst", zstandard.compress(plain.read_bytes()))
    assert parse(CodexParser, packed)[0] == parse(CodexParser, plain)[0]
    for content, message in [
        (zstandard.compress(b"a" * 2**26 + b"aa"), "expands"),
        (b"nonsense", "readable"),
    ]:
        with pytest.raises(PalaceError, match=message):
            parse(CodexParser, write("rollout-2.jsonl.zst", content))


def test_gemini_replays_its_operations_and_finds_its_project(parse, write):
    results = parse(GeminiCliParser, write("a.jsonl", GEMINI))
    assert said(results) == [
        "User: See @a",
        "Gemini: Seen.",
        "User: /fix",
        "Gemini: Fixed.",
        "Changed: x/a.py",
    ]
    assert (results[0].wing, results[0].title) == ("app", "Ports")


@pytest.mark.parametrize("parser", LOGS)
def test_unknown_types_and_bad_lines_are_counted(parse, write, parser):
    file = write("a.jsonl", LOGS[parser])
    clean = parse(parser, file)
    damaged = parse(parser, write("a.jsonl", file.read_text() + "[" * 99_999 + '\n\n{"type": "us'))
    assert said(damaged) == said(clean)
    assert skipped(damaged)['an unknown message type "hologram"'] == 1
    assert skipped(damaged)["a line that is not a JSON object, such as a half-written last one"] == 2


@pytest.mark.parametrize("parser", [ClaudeCodeParser, CodexParser])
def test_a_log_that_grows_keeps_every_turn_and_id_that_it_had(parse, write, parser):
    def turns(lines):
        results = parse(parser, write("a.jsonl", lines), sure=0)
        return {(r.id, t.id, t.text) for r in results if isinstance(r, Document) for t in r.turns}

    whole = turns(LOGS[parser])
    assert all(turns(LOGS[parser][:length]) <= whole for length in range(len(LOGS[parser])))


@pytest.mark.parametrize(
    ("parser", "output"), [(ClaudeCodeParser, "Done."), (CodexParser, "Success. Updated a.py")]
)
def test_tool_output_is_kept_on_request(parse, write, parser, output):
    assert f"Tool: {output}" in said(parse(parser, write("a.jsonl", LOGS[parser]), tool_output=True))


def test_a_first_line_longer_than_the_head_is_still_recognised(parse, write):
    image = {"type": "image", "source": {"data": "A" * 200_000}}
    assert said(parse(ClaudeCodeParser, write("a.jsonl", [claude(1, "user", [image, "Look."])]))) == [
        "User: Look."
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("parser", LOGS)
def test_a_log_reads_the_same_however_it_was_saved(parse, write, parser, encoding):
    clean = write("a.jsonl", LOGS[parser])
    saved = write("A.TXT", clean.read_text().replace("\n", "\r\n\r\n").encode(encoding))
    assert parse(parser, saved)[0] == parse(parser, clean)[0]


@pytest.mark.parametrize("parser", LOGS)
def test_a_log_reads_the_same_as_an_array_or_indented(parse, write, parser):
    clean = parse(parser, write("a.jsonl", LOGS[parser]))
    assert parse(parser, write("a.jsonl", json.dumps(LOGS[parser]))) == clean
    assert parse(parser, write("a.jsonl", "\n".join(json.dumps(r, indent=2) for r in LOGS[parser]))) == clean


JUNK = st.sampled_from(
    [None, True, -1, 1e300, "", "\ud83d", "0001-01-01T00:00+10:00", [], [None, [1]], {}, {"a": []}]
)


def spoiled(data, value):
    if isinstance(value, dict) and value and data.draw(st.integers(0, 4)):
        key = data.draw(st.sampled_from(list(value)))
        return {**value, key: spoiled(data, value[key])}
    if isinstance(value, list) and value and data.draw(st.integers(0, 4)):
        return [spoiled(data, item) for item in value]
    return data.draw(JUNK)


@pytest.mark.parametrize("parser", LOGS)
@given(data=st.data())
def test_a_value_of_the_wrong_type_never_stops_a_reader(parse, write, parser, data):
    lines = [spoiled(data, line) if data.draw(st.booleans()) else line for line in LOGS[parser]]
    assert parse(parser, write("a.jsonl", lines), sure=0)


@pytest.mark.parametrize(
    ("parser", "name", "roles"),
    [
        (ClaudeCodeParser, "claude-code", (3, 7)),
        (CodexParser, "codex", (3, 3)),
        (GeminiCliParser, "gemini-cli", (5, 14)),
    ],
)
def test_real_sessions_agree_with_their_facts(parse, sample_data, parser, name, roles):
    folder = sample_data / "exports" / f"{name}-2025"
    facts = json.loads((folder / "FACTS.json").read_text())
    results = parse(parser, folder / facts["source"])
    [session] = [result for result in results if isinstance(result, Document)]
    counts, text = Counter(turn.role for turn in session.turns), "\n".join(said(results))
    assert (counts["user"], counts["assistant"]) == roles and sum(roles) == facts["counts"][
        "visible_messages"
    ]
    assert all(words in text for words in facts["present"]) and "Changed: script.js" in text
    assert all(text.count(words) == 1 for words in facts["once"])
    assert not any(words in text for words in facts["absent"])
    assert not any("unknown" in reason for reason in skipped(results))


def mined(palace, source, **options):
    report = palace.mine(source, **options)
    assert report.failed == 0
    return "".join(drawer.text for document in palace.documents() for drawer in document.drawers)


def test_a_fork_repeats_nothing_of_its_parent(palace, write):
    write("parent.jsonl", CODEX)
    copied = [{**line, "timestamp": "2025-10-02T09:00:00Z"} for line in CODEX]
    write(
        "fork.jsonl",
        [codex("session_meta", id="s2", forked_from_id="s1"), *copied, response("user", "Anew.")],
    )
    write("first.jsonl", CLAUDE)
    resumed = [{**line, "sessionId": "another"} for line in [*CLAUDE, claude(20, "user", "Resumed.")]]
    text = mined(palace, write("second.jsonl", resumed).parent, mode="convos")
    assert [text.count(words) for words in ("Gone.", "Anew.", "leave b alone", "and c", "Resumed.")] == [
        1
    ] * 5


@pytest.mark.parametrize("options", [{"mode": "convos"}, {"mode": "general"}])
def test_side_files_are_never_mined(palace, write, options):
    write("codex/sessions/2025/10/01/rollout-1.jsonl", CODEX)
    write(f"claude/projects/-code-orchard/{SESSION}.jsonl", CLAUDE)
    write("gemini/tmp/app/chats/session-2026-05-01.jsonl", GEMINI)
    for name in (
        "codex/auth.json", "codex/history.jsonl", "claude/history.jsonl", "claude/shell-snapshots/a.txt",
        f"claude/projects/-code-orchard/{SESSION}/tool-results/out.txt", "gemini/oauth_creds.json",
        f"claude/projects/-code-orchard/{SESSION}/subagents/agent-a1.meta.json", "gemini/tmp/app/logs.json",
    ):  # fmt: skip
        side = write(name, "User: ASIDE\nAssistant: ASIDE\n")
    text = mined(palace, side.parents[3], **options)
    assert "ASIDE" not in text and all(words in text for words in ("Gone.", "Found it.", "Fixed."))


def test_a_project_keeps_files_that_only_share_a_side_files_name(palace, write):
    write("sessions/models.py", "pass")
    assert "port = 80" in mined(palace, write("config.toml", "port = 80").parent)


class TestLogParsers(ParserConformance):
    @pytest.fixture(params=LOGS)
    def parser(self, request):
        return request.param(request.param.Settings())

    @pytest.fixture
    def samples(self, parser, write):
        return [write("a.jsonl", LOGS[type(parser)])]
