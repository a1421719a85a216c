"""Gemini CLI's chats: `~/.gemini/tmp/<project>/chats/session-*.json`, or `.jsonl`."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from weakref import WeakKeyDictionary

from palace_core import Entry, Parsed
from palace_plugins.transcripts.records import (
    Record,
    blocks,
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
        header, messages = _replay(records(entry, left_out), left_out)
        session = Session(
            "gemini-cli", string(header.get("sessionId")) or fingerprint([*messages.values()][:1])
        )
        session.title, session.updated = string(header.get("summary")), moment(header.get("lastUpdated"))
        session.folder = self._folder(entry, header, messages.values())
        for turn_id, message in messages.items():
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
            if not self._settings.tool_output:
                left_out[TOOL_OUTPUT] += 1
                continue
            results = [mapping(part.get("functionResponse")) for part in blocks(call.get("result"))]
            printed = [text for result in results for text in mapping(result.get("response")).values()]
            text = prose(printed) or prose(call.get("result")) or string(call.get("resultDisplay"))
            session.say(Said(f"{call_id}:output", "tool", "Tool", text, time, shared=False))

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


def _replay(lines: Iterable[Record], left_out: Counter[str]) -> tuple[Record, dict[str, Record]]:
    """The header and the messages by id, once every operation has been applied."""
    header: Record = {}
    messages: dict[str, Record] = {}
    for line in lines:
        if "$rewindTo" in line:
            while string(line["$rewindTo"]) in messages:
                messages.popitem()
                left_out["a message that was rewound"] += 1
        elif "$patch" in line:
            _patch(messages, mapping(line["$patch"]))
        elif "$set" in line or ("content" not in line and ("sessionId" in line or "messages" in line)):
            update = mapping(line.get("$set", line))
            header |= update
            if "messages" in update:
                listed = map(mapping, items(update["messages"]))
                messages = {_id(message, index): message for index, message in enumerate(listed)}
        elif line.get("type") != "session_metadata":
            messages[_id(line, len(messages))] = line
    return header, messages


def _id(message: Record, index: int) -> str:
    return string(message.get("id")) or f"#{index}"


def _patch(messages: dict[str, Record], patch: Record) -> None:
    for removed in items(patch.get("removeIds")):
        messages.pop(string(removed), None)
    keyed = [{**mapping(fields), "id": key} for key, fields in mapping(patch.get("updates")).items()]
    for update in [patch, *keyed, *map(mapping, items(patch.get("updates")))]:
        if message := messages.get(string(update.get("id"))):
            message |= {key: value for key, value in update.items() if key != "toolCalls"}
            calls = {
                string(mapping(call).get("id")): mapping(call) for call in items(message.get("toolCalls"))
            }
            for call in map(mapping, items(update.get("toolCalls"))):
                calls.setdefault(string(call.get("id")), {}).update(call)
            message["toolCalls"] = list(calls.values())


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
