"""Codex's rollouts: `~/.codex/sessions/YYYY/MM/DD/rollout-*.jsonl`, also compressed."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from palace_core import Entry, Parsed
from palace_plugins.transcripts.codex_names import SessionNames
from palace_plugins.transcripts.codex_reply import Reply, reply
from palace_plugins.transcripts.questions import WAITING, Question, answered_in_codex, asked, exchange
from palace_plugins.transcripts.records import (
    Record,
    blocks,
    decoded,
    first_records,
    items,
    mapping,
    moment,
    prose,
    records,
    string,
)
from palace_plugins.transcripts.session import (
    HARNESS,
    IMAGE,
    TOOL_OUTPUT,
    UUID,
    Role,
    Said,
    Session,
    SessionSettings,
    change,
    cut_elements,
    fingerprint,
    may_be_log,
    report,
    unknown,
)
from palace_plugins.transcripts.side_files import side_file

_ENVELOPES = ("session_meta", "response_item", "event_msg")
_BOOKKEEPING = re.compile(
    r"turn_\w+|task_\w+|token_count|compacted|compaction\w*|context_compacted|\w*reasoning\w*|\w+_begin|\w+_end"
    r"|\w+_delta|thread_\w+|item_started|ghost_snapshot|web_search_call|\w+_review_mode|plan_update|error"
)
_INJECTED = re.compile(
    r"<(environment_context|user_instructions|turn_aborted|user_shell_command|user_action|skill"
    r"|subagent_notification)>"
)
_PREAMBLES = ("# AGENTS.md instructions", "<environment_context>", "<user_instructions>")
_IMAGE_TAG = re.compile(r"</?image\b[^<>]*>")
_IDE_CONTEXT = re.compile(r"\s*# (?:Context from my IDE setup|Files mentioned by the user)")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.M)
_REFUSED = re.compile(r'verification failed|rejected|aborted|^error|^failed|exit.code"?: ?[1-9]', re.I)


class CodexParser:
    kind = "chats"
    Settings = SessionSettings

    def __init__(self, settings: SessionSettings) -> None:
        self._settings = settings
        self._names = SessionNames()

    def sniff(self, entry: Entry) -> float:
        name = entry.name.lower()
        if name.endswith(".jsonl.zst"):
            return 0.95 if name.startswith("rollout") else 0.0
        if not may_be_log(entry) or not ('"payload"' in entry.head or '"input_text"' in entry.head):
            return 0.0
        first = first_records(entry)
        enveloped = any(record.get("type") in _ENVELOPES and "payload" in record for record in first)
        bare = any(record.get("type") == "message" and "role" in record for record in first[1:])
        early = bare and {"id", "timestamp"} <= first[0].keys() and "type" not in first[0]
        return 0.95 if enveloped or early else 0.6 * bare

    def depends_on(self, entry: Entry) -> str | None:
        """The name that the user gave the session, whose id ends its file's name."""
        named = entry.name.startswith("rollout") and UUID.findall(entry.name)
        return self._names.of(named[-1], entry) if named else None

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        if skip := side_file(entry):
            yield skip
            return
        reader = _Reader(self._settings.tool_output)
        for record in records(entry, reader.left_out):
            reader.read(record)
        session = reader.session
        session.name = session.name or next(iter(session.said), "")
        session.title = self._names.of(session.name, entry) or session.title
        reader.left_out[WAITING] += len(reader.questions)
        yield from report(entry, [session], reader.left_out)


class _Recent(NamedTuple):
    said: Said
    logged: str
    """Its words as they were first logged."""
    common: str
    """The words that each of its copies has."""
    logs: set[str]
    """The kinds of record that have logged it."""


class _Reader:
    def __init__(self, tool_output: bool) -> None:
        self.left_out: Counter[str] = Counter()
        self.session = Session("codex", "")
        self.questions: dict[str, list[Question]] = {}
        """By call, until its output comes."""
        self._tool_output = tool_output
        self._time: datetime | None = None
        self._origin = ""
        """The session that the first turn was said in: for a fork, its oldest ancestor."""
        self._previous = ""
        self._repeats: Counter[str] = Counter()
        self._recent: deque[_Recent] = deque(maxlen=8)

    def read(self, record: Record) -> None:
        self._time = moment(record.get("timestamp")) or self._time
        item = mapping(record.get("payload")) if record.get("type") in _ENVELOPES else record
        kind = string(item.get("type"))
        if record.get("type") == "session_meta" or ("type" not in record and "id" in record):
            self._meta(mapping(item.get("meta")) or item)
        elif kind in ("user_message", "agent_message"):
            self._message("user" if kind == "user_message" else "assistant", item.get("message"), "event")
        elif kind == "item_completed":
            self._completed(mapping(item.get("item")))
        elif kind == "message":
            if item.get("role") in ("user", "assistant"):
                self._message(item["role"], item.get("content"), "response")
        elif kind == "function_call" and item.get("name") == "request_user_input":
            self.questions[string(item.get("call_id"))] = asked(_fields(item.get("arguments")))
        elif kind.endswith("_call_output") and string(item.get("call_id")) in self.questions:
            self._answers(item)
        elif kind == "thread_name_updated":
            self.session.title = string(item.get("thread_name"))
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            self._changed(_PATCHED.findall(_patch(item)), string(item.get("call_id")))
        elif kind.endswith("_call_output"):
            self._output(item)
        elif kind == "patch_apply_end":
            self._changed(list(mapping(item.get("changes"))), string(item.get("call_id")))
            self.session.succeeded[string(item.get("call_id"))] = bool(item.get("success"))
        elif kind == "turn_context":
            self.session.folder = self.session.folder or string(mapping(item.get("payload")).get("cwd"))
        elif not _BOOKKEEPING.fullmatch(kind[:80]) and "record_type" not in record:
            self.left_out[unknown(kind)] += 1

    def _meta(self, meta: Record) -> None:
        self.session.name = self.session.name or string(meta.get("id"))
        self.session.folder = self.session.folder or string(meta.get("cwd"))
        if not self.session.said:
            self._origin = string(
                meta.get("forked_from_id") or meta.get("parent_thread_id") or meta.get("id")
            )

    def _completed(self, item: Record) -> None:
        kind = item.get("type")
        if kind in ("UserMessage", "AgentMessage"):
            self._message("user" if kind == "UserMessage" else "assistant", item.get("content"), "item")
        elif kind == "FileChange":
            self._changed(list(mapping(item.get("changes"))), string(item.get("id")))
            self.session.succeeded[string(item.get("id"))] = item.get("status") in (None, "completed")

    def _message(self, role: Role, content: object, log: str) -> None:
        text = self._typed(content, log) if role == "user" else prose(content)
        if not text.strip():
            return
        words = "".join(text.split())
        shown = reply(text) if role == "assistant" else Reply(text, "", words)
        for recent in self._recent:
            is_latest = recent is self._recent[-1]
            if recent.said.role == role and log not in recent.logs and _is_copy(recent, shown, is_latest):
                self._copy(recent, shown, words, log)
                return
        said = self._said(role, shown.text, words)
        if self._recent and self._recent[-1].said.role != role:
            self._recent.clear()
        self._recent.append(_Recent(said, words, shown.common, {log}))
        self.session.say(said)

    def _copy(self, first: _Recent, shown: Reply, words: str, log: str) -> None:
        first.logs.add(log)
        if first.said.role == "user" or words == first.logged:
            first.said.text = first.said.text if log == "response" else shown.text
        elif fingerprint(words) != self._previous:
            # A copy in other words has an id of its own, on which the ids of later turns depend.
            rest = self._said("assistant", "" if shown.plan in first.said.text else shown.plan, words)
            self.session.say(rest)
            self.session.copies.append(rest.id)

    def _said(self, role: Role, text: str, words: str) -> Said:
        # Turns have no ids, and a fork gives its copies new times. The words are what stays the same.
        key = fingerprint(self._origin, self._previous, role, words)
        self._repeats[key] += 1
        self._previous = fingerprint(words)
        speaker = "User" if role == "user" else "Codex"
        return Said(f"{key}:{self._repeats[key]}", role, speaker, text, self._time, bool(self._origin))

    def _answers(self, item: Record) -> None:
        call, output = string(item.get("call_id")), _fields(item.get("output"))
        output = output if "answers" in output else _fields(output.get("output") or output.get("content"))
        unanswered, answers = exchange(answered_in_codex(self.questions.pop(call), output), self.left_out)
        key, shared = fingerprint(self._origin, call), bool(self._origin)
        self._repeats[key] += 1
        if self._repeats[key] > 1:  # some models number their calls anew in each turn
            key += f":{self._repeats[key]}"
        self.session.say(Said(f"{key}:question", "assistant", "Codex", unanswered, self._time, shared))
        self.session.say(Said(key, "user", "User", answers, self._time, shared))

    def _typed(self, content: object, log: str) -> str:
        typed: list[str] = []
        for block in blocks(content):
            text = string(block.get("text"))
            self.left_out[IMAGE] += log == "response" and block.get("type") == "input_image"
            if not self.session.folder and text.startswith("<environment_context>"):
                self.session.folder = text.partition("<cwd>")[2].partition("</cwd>")[0]
            if _IDE_CONTEXT.match(text):
                text = text.partition("## My request for Codex:")[2].strip() or text
            kept = cut_elements(text, _INJECTED)
            if kept.lstrip().startswith(_PREAMBLES) or (log == "response" and _is_element(kept)) or not kept:
                self.left_out[HARNESS] += bool(text)
            elif not _IMAGE_TAG.fullmatch(kept):
                typed.append(kept)
        return "\n\n".join(typed)

    def _changed(self, paths: list[str], call: str) -> None:
        for path in map(str.strip, paths):
            turn_id = fingerprint(self._origin, call or self._previous, path)
            self.session.say(change(turn_id, path, self._time, call, shared=bool(self._origin)))

    def _output(self, item: Record) -> None:
        call, output = string(item.get("call_id")), item.get("output")
        result = mapping(output) or decoded(string(output))
        text = prose(result.get("output") or result.get("content") or ("" if result else output))
        failed = mapping(result.get("metadata")).get("exit_code") or _REFUSED.search(text[:200])
        self.session.succeeded[call] = "Success. Updated" in text[:200] or not failed
        if self._tool_output:
            turn_id = fingerprint(self._origin, call or text)
            self.session.say(Said(turn_id, "tool", "Tool", text, self._time, bool(self._origin)))
        else:
            self.left_out[TOOL_OUTPUT] += 1


def _is_copy(first: _Recent, shown: Reply, is_latest: bool) -> bool:
    """The model's copy of a prompt may carry more than was typed, and comes just before it."""
    if first.said.role != "user":
        return first.common == shown.common
    known = "".join(first.said.text.split())
    return known == shown.common or (is_latest and shown.common in known)


def _fields(value: object) -> Record:
    """An object, or the JSON of one as a string or in text blocks."""
    return mapping(value) or decoded(prose(value))


def _is_element(text: str) -> bool:
    """Codex wraps what it adds in a tag such as `<collaboration_mode>`, and invents new ones."""
    name = re.match(r"\s*<(\w+[_ ]\w+)>", text[:100])
    return bool(name and text.rstrip().endswith(f"</{name[1]}>"))


def _patch(call: Record) -> str:
    """A patch is a tool's whole input, one of its arguments, or part of a shell command."""
    arguments = decoded(string(call.get("arguments"))) or mapping(call.get("action"))
    values = [call.get("input"), *arguments.values(), *items(arguments.get("command"))]
    return "\n".join(text for text in map(string, values) if "*** Begin Patch" in text)
