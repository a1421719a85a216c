"""Answers to questions, compressed chats, replies that are logged twice, and titles."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from palace_plugins.transcripts.claude_code import ClaudeCodeParser
from palace_plugins.transcripts.codex import CodexParser
from palace_plugins.transcripts.gemini_cli import GeminiCliParser

from .test_coding_tools import (
    REFUSAL,
    SESSION,
    claude,
    codex,
    mined,
    response,
    result,
    said,
    skipped,
    spoiled,
)

QUESTIONS = [
    {"id": "db", "question": 'Which "store"?', "options": [{"label": "SQLite"}, {"label": "Oracle"}]},
    {"id": "days", "question": "哪几天？", "options": [{"label": "Mon"}, {"label": "Tue"}]},
]
ANSWERS = 'User: Which "store"? → SQLite\nwith WAL\n哪几天？ → Mon, Tue'
PAIRS = '"Which "store"?"="SQLite" user notes: with WAL, "哪几天？"="Mon, Tue"'


def call(name, key="q"):
    block = {"type": "tool_use", "id": key, "name": name, "input": {"questions": QUESTIONS}}
    return claude(1, "assistant", [block])


ASKED_BY_CLAUDE = [
    call("AskUserQuestion"),
    result(2, "q", "Some new wording.")
    | {
        "toolUseResult": {
            "answers": {"哪几天？": ["Mon", "Tue"], 'Which "store"?': "SQLite"},
            "annotations": {'Which "store"?': {"notes": "with WAL"}},
        }
    },
]


def test_claude_codes_answers_are_read_from_their_fields(parse, write):
    assert said(parse(ClaudeCodeParser, write("a.jsonl", ASKED_BY_CLAUDE), tool_output=True)) == [ANSWERS]


@pytest.mark.parametrize(
    "sentence",
    [
        f"User has answered your questions: {PAIRS}. You can now continue with the user's answers in mind.",
        f'The user answered: {PAIRS}. Read the answers carefully, even a "no".',
        f"Here is what came back: {PAIRS}. Carry on.",
    ],
)
def test_claude_codes_answers_are_read_from_any_sentence(parse, write, sentence):
    lines = [call("AskUserQuestion"), result(2, "q", sentence)]
    assert said(parse(ClaudeCodeParser, write("a.jsonl", lines))) == [ANSWERS]


def test_only_a_questions_own_result_answers_it(parse, write):
    lines = [call("AskUserQuestion"), call("Bash", "b"), result(2, "b", f"The user answered: {PAIRS}.")]
    results = parse(ClaudeCodeParser, write("a.jsonl", [claude(0, "user", "Go."), *lines]))
    assert said(results) == ["User: Go."]
    assert skipped(results)["a question that has not been answered yet"] == 1


@pytest.mark.parametrize(
    ("words", "kept"),
    [
        ("neither", ['Claude: Which "store"?\n哪几天？', "User: neither"]),
        (
            'The user wants to clarify these questions.\n- "Which "store"?"\n  Answer: SQLite\n'
            '- "哪几天？"\n  (No answer provided)',
            ["Claude: 哪几天？", 'User: Which "store"? → SQLite'],
        ),
    ],
)
def test_a_refused_question_is_kept_with_what_the_user_said(parse, write, words, kept):
    lines = [call("AskUserQuestion"), result(2, "q", REFUSAL + words, is_error=True)]
    assert said(parse(ClaudeCodeParser, write("a.jsonl", lines))) == kept


def asked_by_codex(output, questions=QUESTIONS):
    arguments = json.dumps({"questions": questions})
    return [
        codex(
            "response_item", type="function_call", name="request_user_input", call_id="c", arguments=arguments
        ),
        codex(
            "response_item", type="function_call_output", call_id="other", output='{"answers": {"db": "x"}}'
        ),
        codex("response_item", type="function_call_output", call_id="c", output=output),
    ]


OUTPUT = json.dumps(
    {"answers": {"days": {"answers": ["Mon", "Tue"]}, "db": {"answers": ["SQLite", "user_note: with WAL"]}}}
)


def test_codexs_answers_are_matched_by_call_and_question(parse, write):
    lines = asked_by_codex(OUTPUT) + asked_by_codex("request_user_input was cancelled")
    assert said(parse(CodexParser, write("a.jsonl", lines))) == [ANSWERS, 'Codex: Which "store"?\n哪几天？']


def test_a_secret_answer_is_never_kept(parse, write):
    lines = asked_by_codex(OUTPUT, [QUESTIONS[0] | {"isSecret": True}, QUESTIONS[1]])
    results = parse(CodexParser, write("a.jsonl", lines), tool_output=True)
    assert "SQLite" not in str(results) and "User: 哪几天？ → Mon, Tue" in said(results)
    assert skipped(results)["an answer to a question that was marked secret"] == 1


CITATION = "<oai-mem-citation>\n<citation_entries>\nMEMORY.md:1-2\n</citation_entries>\n</oai-mem-citation>"


@pytest.mark.parametrize(
    "logged", [f"Soak it.\n\n{CITATION}", f"Soak {CITATION}it.", f"Soak it.{CITATION[:45]}"]
)
@pytest.mark.parametrize("order", [(0, 1), (1, 0), (1,)])
def test_a_reply_is_kept_once_without_its_citations(parse, write, logged, order):
    copies = [codex("event_msg", type="agent_message", message="Soak it."), response("assistant", logged)]
    assert said(parse(CodexParser, write("a.jsonl", [copies[n] for n in order]))) == ["Codex: Soak it."]


@pytest.mark.parametrize("step", [1, -1])
def test_a_reply_and_its_plan_are_each_kept_once(parse, write, step):
    logged = response("assistant", "Here it is.\n<proposed_plan>\n1. Fire.\n</proposed_plan>")
    lines = [codex("event_msg", type="agent_message", message="Here it is.\n"), logged][::step]
    words = " ".join(said(parse(CodexParser, write("a.jsonl", lines)))).replace("Codex:", "").split()
    assert words == ["Here", "it", "is.", "1.", "Fire."]


HEADER = {"sessionId": "s1", "projectHash": "ab", "startTime": "2026-05-01"}


def message(key, text):
    return {"id": key, "type": "user" if key[0] == "u" else "gemini", "content": [{"text": text}]}


def chat(tag, *texts):
    return [message(f"{'ug'[n % 2]}{tag}{n}", text) for n, text in enumerate(texts)]


def compression(style, tag, old, kept, summary="Notes.\n<state_snapshot>Recap.</state_snapshot>"):
    """The new history, and the lines that log it."""
    new = chat(tag, *([summary, "Got it. Thanks for the additional context!"] if summary else []), *kept)
    replaced, removed = {"$set": {"messages": new}}, {"$patch": {"removeIds": [each["id"] for each in old]}}
    return new, {"set": [replaced], "patch": [*new, removed], "both": [*new, replaced]}[style]


def texts(parse, write, lines):
    return [
        line.partition(": ")[2] for line in said(parse(GeminiCliParser, write("a.jsonl", [HEADER, *lines])))
    ]


WORDS = ["go", "One.", "go", "Two."]
FIRST = chat("a", *WORDS)
STYLES = pytest.mark.parametrize("style", ["set", "patch", "both"])


@STYLES
def test_a_chat_mined_at_every_line_of_two_compressions_has_each_turn_once(palace, write, style):
    history, once = compression(style, "b", FIRST, WORDS[2:])
    more = chat("c", "go", "Three.")
    _, twice = compression(style, "d", history + more, ["go", "Two.", "go", "Three."])
    lines = [HEADER, *FIRST, *once, *more, *twice, *chat("e", "go", "Four.")]
    for length in range(5, len(lines) + 1):
        text = mined(palace, write("a.jsonl", lines[:length]), mode="convos")
    assert text == "".join(f"User: go\nGemini: {n}.\n" for n in ("One", "Two", "Three", "Four"))


@STYLES
@pytest.mark.parametrize(("kept", "summary"), [(WORDS[2:], "No tag."), ([], "No tag."), (WORDS, "")])
def test_a_history_that_is_written_anew_adds_and_loses_nothing(parse, write, style, kept, summary):
    assert texts(parse, write, FIRST + compression(style, "b", FIRST, kept, summary)[1]) == WORDS


@STYLES
def test_rewinding_to_a_copy_takes_back_its_original(parse, write, style):
    lines = [*FIRST, *compression(style, "b", FIRST, WORDS[2:])[1], {"$rewindTo": "ub2"}]
    assert texts(parse, write, lines + chat("c", "stop")) == ["go", "One.", "stop"]


def test_turns_trimmed_from_the_front_stay_and_a_cancelled_request_goes(parse, write):
    lines = [
        *FIRST,
        {"$set": {"messages": FIRST[2:]}},
        *chat("b", "oops", "Start"),
        {"$set": {"messages": FIRST[2:]}},
    ]
    assert texts(parse, write, lines) == WORDS


def test_a_real_thanks_for_context_is_kept(parse, write):
    words = ["It runs on ARM.", "Got it. Thanks for the additional context!"]
    assert texts(parse, write, chat("a", *words)) == words


ASKED_BY_GEMINI = {
    "id": "g9",
    "type": "gemini",
    "toolCalls": [
        {
            "name": "ask_user",
            "args": {"questions": QUESTIONS},
            "result": [{"functionResponse": {"response": {"output": '{"answers": {"1": "Tue"}}'}}}],
        }
    ],
}


def test_geminis_answers_are_kept(parse, write):
    assert texts(parse, write, [ASKED_BY_GEMINI]) == ['Which "store"?', "哪几天？ → Tue"]


LOGS = {
    ClaudeCodeParser: ASKED_BY_CLAUDE,
    CodexParser: [*asked_by_codex(OUTPUT), response("assistant", CITATION)],
    GeminiCliParser: [
        HEADER, *FIRST, *compression("patch", "b", FIRST, WORDS[2:])[1],
        *compression("set", "c", [], WORDS[2:])[1],
        ASKED_BY_GEMINI, {"$rewindTo": "uc2"},
    ],
}  # fmt: skip


@pytest.mark.parametrize("parser", LOGS)
@given(data=st.data())
def test_damaged_and_shuffled_lines_never_stop_a_reader(parse, write, parser, data):
    lines = data.draw(st.lists(st.sampled_from(LOGS[parser]), max_size=20)) + LOGS[parser]
    lines = [spoiled(data, line) if data.draw(st.booleans()) else line for line in lines]
    assert parse(parser, write("a.jsonl", lines), sure=0)


def test_a_session_without_a_name_is_titled_by_its_first_prompt(parse, write):
    prompt = "```\n" + "Mend the gate. " * 9
    logs = {
        ClaudeCodeParser: [claude(1, "user", prompt), {"type": "custom-title", "customTitle": SESSION}],
        CodexParser: [
            response("user", "<environment_context>x</environment_context>"),
            response("user", prompt),
        ],
        GeminiCliParser: [HEADER, *chat("a", prompt)],
    }
    titles = {parse(parser, write("a.jsonl", lines))[0].title for parser, lines in logs.items()}
    assert titles == {"Mend the gate. " * 5 + "Mend…"}


def test_codexs_sessions_have_their_names(palace, write):
    for key, more in (("s1", []), ("s2", [codex("event_msg", type="thread_name_updated", thread_name="窑")])):
        lines = [codex("session_meta", id=key), response("user", "Hi"), *more]
        write(f"sessions/2026/01/02/rollout-{key}.jsonl", lines)
    index = write("session_index.jsonl", [{"id": "s1", "thread_name": name} for name in ("Old", "Glaze")])
    palace.mine(index.parent, "convos")
    assert {document.content.title for document in palace.documents()} == {"Glaze", "窑"}


def test_a_title_never_holds_the_start_of_a_secret(palace, write):
    secret = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    palace.mine(write("a.jsonl", [claude(1, "user", "请" * 60 + f"：{secret}")]), "convos")
    [document] = palace.documents()
    assert "a1B2c3" not in document.model_dump_json()
