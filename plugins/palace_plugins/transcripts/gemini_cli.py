"""Gemini CLI's chats: `~/.gemini/tmp/<project>/chats/session-*.json`, or `.jsonl`."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from weakref import WeakKeyDictionary

from palace_core import Entry, Parsed
from palace_plugins.transcripts.gemini_history import History
from palace_plugins.transcripts.questions import answered_in_gemini, asked, exchange
from palace_plugins.transcripts.records import (
    Record,
    blocks,
    decoded,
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

_SESSION_KEY, _PROJECT_KEY = re.compile(r'"sessionId"\s*:\s*"'), re.compile(r'"projectHash"\s*:\s*"')
_GEMINI_TURN = re.compile(r'"type"\s*:\s*"gemini"')
_INJECTED = re.compile(r"<(session_context|state_snapshot|hook_context)>")
_FILES_BEGIN, _FILES_END = "--- Content from referenced files ---", "--- End of content ---"
_QUOTED_PATH = re.compile(r'"((?:/|[A-Za-z]:\\)[^"\n]{1,300})"')
_HASH = re.compile(r"[0-9a-f]{64}")
_COPY = "a second copy of a message, written when the chat was compressed"


class GeminiCliParser:
    kind = "chats"
    Settings = SessionSettings

    def __init__(self, settings: SessionSettings) -> None:
        self._settings = settings
        self._folders: WeakKeyDictionary[Entry, dict[str, str]] = WeakKeyDictionary()

    def sniff(self, entry: Entry) -> float:
        if not may_be_log(entry):
            return 0.0
        if _SESSION_KEY.search(entry.head) and _PROJECT_KEY.search(entry.head):
            has_turns = '"messages"' in entry.head or '"startTime"' in entry.head or '"content"' in entry.head
            return 0.96 if has_turns else 0.0
        return 0.6 if '"content"' in entry.head and _GEMINI_TURN.search(entry.head) else 0.0

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        if skip := side_file(entry):
            yield skip
            return
        left_out: Counter[str] = Counter()
        history = History(records(entry, left_out), left_out)
        header, messages = history.header, history.messages
        session = Session(
            "gemini-cli", string(header.get("sessionId")) or fingerprint([*messages.values()][:1])
        )
        session.title, session.updated = string(header.get("summary")), moment(header.get("lastUpdated"))
        session.folder = self._folder(entry, header, messages.values())
        for turn_id, message in messages.items():
            if turn_id in history.summaries or turn_id in history.originals:
                session.copies.append(turn_id)
                left_out[HARNESS if turn_id in history.summaries else _COPY] += 1
                continue
            _add_turn(session, turn_id, message, header.get("kind") == "subagent", left_out)
            self._add_calls(session, turn_id, message, left_out)
        yield from report(entry, [session], left_out)

    def _add_calls(self, session: Session, turn_id: str, message: Record, left_out: Counter[str]) -> None:
        time = moment(message.get("timestamp"))
        for index, call in enumerate(map(mapping, items(message.get("toolCalls")))):
            call_id = f"{turn_id}:{index}"
            if call.get("name") in ("write_file", "replace", "edit"):
                path = string(mapping(call.get("args")).get("file_path"))
                session.say(change(call_id, path, time, call_id, shared=False))
                session.succeeded[call_id] = call.get("status") in (None, "success")
            if call.get("name") == "ask_user":
                _add_answers(session, call_id, call, time, left_out)
            elif self._settings.tool_output:
                session.say(Said(f"{call_id}:output", "tool", "Tool", _printed(call), time, shared=False))
            else:
                left_out[TOOL_OUTPUT] += 1

    def _folder(self, entry: Entry, header: Record, messages: Iterable[Record]) -> str:
        """A chat holds only the SHA-256 of its directory, which the paths that it names can reveal."""
        project_hash = string(header.get("projectHash"))
        chats = entry.parent
        chats = chats.parent if chats and chats.parent and chats.parent.name == "chats" else chats
        project = chats.parent if chats and chats.name == "chats" else None
        if project and (marker := project.child(".project_root")):
            return marker.head.strip()
        calls = (mapping(call) for message in messages for call in items(message.get("toolCalls")))
        named = [value for call in calls for value in mapping(call.get("args")).values()]
        if folder := _hashed([*items(header.get("directories")), *named]).get(project_hash):
            return folder
        if project and project.name and not _HASH.fullmatch(project.name):
            return project.name
        if chats and project and chats not in self._folders:
            others = (other for other in chats.children() if not other.skip and not other.is_dir)
            self._folders[chats] = _hashed(path for other in others for path in _paths_in(other))
        known = self._folders.get(chats, {}) if chats else {}
        return known.get(project_hash) or f"gemini-{project_hash[:8]}".rstrip("-")


def _paths_in(chat: Entry) -> list[str]:
    with chat.open_text() as stream:
        return [path.replace("\\\\", "\\") for path in _QUOTED_PATH.findall(stream.read(2**18))]


def _hashed(paths: Iterable[object]) -> dict[str, str]:
    """Those paths and every folder above them, by SHA-256."""
    distinct = {path for path in map(string, paths) if len(path) < 400}
    folders = {path[: end.start()] for path in distinct for end in re.finditer(r"[/\\]|\Z", path)}
    return {hashlib.sha256(folder.encode("utf-8", "replace")).hexdigest(): folder for folder in folders}


def _add_answers(
    session: Session, call_id: str, call: Record, time: datetime | None, left_out: Counter[str]
) -> None:
    questions = answered_in_gemini(asked(mapping(call.get("args"))), decoded(_printed(call)))
    unanswered, answers = exchange(questions, left_out)
    session.say(Said(f"{call_id}:question", "assistant", "Gemini", unanswered, time, shared=False))
    session.say(Said(f"{call_id}:output", "user", "User", answers, time, shared=False))


def _printed(call: Record) -> str:
    results = [mapping(part.get("functionResponse")) for part in blocks(call.get("result"))]
    printed = [text for result in results for text in mapping(result.get("response")).values()]
    return prose(printed) or prose(call.get("result")) or string(call.get("resultDisplay"))


def _add_turn(
    session: Session, turn_id: str, message: Record, subagent: bool, left_out: Counter[str]
) -> None:
    kind, time = message.get("type"), moment(message.get("timestamp"))
    parts = [part for part in blocks(message.get("content")) if not part.get("thought")]
    left_out[IMAGE] += sum("inlineData" in part or "fileData" in part for part in parts)
    if kind == "gemini":
        text = prose(parts) or prose(message.get("displayContent"))
        session.say(
            Said(turn_id, "assistant", "Subagent" if subagent else "Gemini", text, time, shared=False)
        )
    elif kind == "user" and not subagent:
        # `content` has the whole of each file that the prompt names with @.
        typed, _, files = (prose(message.get("displayContent")) or prose(parts)).partition(_FILES_BEGIN)
        after = files.rpartition(_FILES_END)[2] if _FILES_END in files else ""
        text = cut_elements(f"{typed.rstrip()}\n{after}".strip() if files else typed, _INJECTED)
        session.say(Said(turn_id, "user", "User", text, time, shared=False))
        left_out[HARNESS] += bool(files) or text != typed
    else:
        left_out[HARNESS if kind in ("user", "info", "error", "warning") else unknown(kind)] += 1
