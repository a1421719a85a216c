"""Claude Code's transcripts: `~/.claude/projects/<project>/<session>.jsonl`."""

import re
from collections import Counter, deque
from collections.abc import Iterator

from palace_core import Entry, Parsed
from palace_plugins.transcripts.questions import (
    CLAUDE_ANSWERED,
    WAITING,
    Question,
    answered_in_claude_code,
    asked,
    exchange,
    refused_in_claude_code,
)
from palace_plugins.transcripts.records import (
    Record,
    blocks,
    first_records,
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

_BOOKKEEPING = {
    "file-history-snapshot", "progress", "system", "summary", "custom-title", "ai-title", "last-prompt",
    "tag", "agent-name", "agent-color", "agent-setting", "permission-mode", "mode", "pr-link",
}  # fmt: skip
_OWN_RECORD = re.compile(r'"(?:parentUuid|leafUuid|sessionId|file-history-snapshot)"')
_INJECTED = re.compile(
    r"<(system-reminder|ide_\w{1,30}|task-notification|local-command-\w{1,10}|bash-std(?:out|err)"
    r"|command-(?:name|message|args|contents)|user-prompt-submit-hook|bash-input)>"
)
_INTERRUPTED = re.compile(r"\[Request interrupted by user[^\]\n]{0,40}\]\s*")
# What a person types into a permission prompt comes back as the tool's result.
_TYPED_IN_RESULT = re.compile(r"\AThe user doesn.t want to proceed.{0,400}?the user said:\s*", re.S)
_EDITORS = {"Edit", "MultiEdit", "Write", "NotebookEdit"}


class ClaudeCodeParser:
    kind = "chats"
    Settings = SessionSettings

    def __init__(self, settings: SessionSettings) -> None:
        self._settings = settings

    def sniff(self, entry: Entry) -> float:
        if not may_be_log(entry) or not _OWN_RECORD.search(entry.head):
            return 0.0
        return 0.95 if any(map(_is_own, first_records(entry))) else 0.0

    def depends_on(self, entry: Entry) -> str:
        return ""

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        if skip := side_file(entry):
            yield skip
            return
        reader = _Reader(self._settings.tool_output)
        for record in records(entry, reader.left_out):
            reader.read(record)
        reader.finish()
        yield from report(entry, reader.sessions.values(), reader.left_out)


def _is_own(record: Record) -> bool:
    if record.get("type") in ("user", "assistant"):
        return isinstance(record.get("message"), dict) and ("uuid" in record or "sessionId" in record)
    return record.get("type") == "file-history-snapshot" or ("leafUuid" in record and "summary" in record)


class _Reader:
    def __init__(self, tool_output: bool) -> None:
        self.left_out: Counter[str] = Counter()
        self.sessions: dict[str, Session] = {}
        self._tool_output = tool_output
        self._session_id = ""
        self._summaries: dict[str, str] = {}
        self._places: dict[str, Session] = {}
        """By the UUID of each record, in file order."""
        self._title = ""
        self._questions: dict[str, Record] = {}
        """By call, the input of each `AskUserQuestion`."""
        self._calls: set[str] = set()
        self._warm_ups: set[str] = set()
        self._queue = _Queue()

    def read(self, record: Record) -> None:
        kind = string(record.get("type"))
        if kind in ("user", "assistant"):
            self._message(record, kind)
        elif kind == "attachment":
            attachment = mapping(record.get("attachment"))
            if attachment.get("type") == "queued_command" and attachment.get("commandMode") in (
                None,
                "prompt",
            ):
                self._prompt(record, attachment.get("prompt"), queued=True)
        elif kind == "queue-operation":
            self._queue.operate(record)
        elif kind not in _BOOKKEEPING:
            self.left_out[unknown(kind)] += 1
        elif kind == "summary":
            self._summaries[string(record.get("leafUuid"))] = string(record.get("summary"))
        else:
            self._title = string(record.get("customTitle")) or self._title or string(record.get("aiTitle"))

    def finish(self) -> None:
        self.left_out["a queued prompt that has not been sent"] += self._queue.unsent()
        answered = {call for session in self.sessions.values() for call in session.succeeded}
        self.left_out[WAITING] += len(self._questions.keys() - answered)
        for uuid, session in self._places.items():
            session.title = self._summaries.get(uuid, session.title)
        for name, session in self.sessions.items():
            own = self._title if name == self._session_id else ""
            session.title = own or session.title

    def _session(self, record: Record) -> Session:
        """A resumed file starts with records of the session before it, and they stay that session's."""
        stated = string(record.get("sessionId"))
        self._session_id = name = stated or self._session_id or _turn_id(record, "")
        if record.get("isSidechain"):
            name += f"/agent-{string(record.get('agentId'))}".rstrip("-")
        session = self.sessions.setdefault(name, Session("claude-code", name))
        session.folder = session.folder or string(record.get("cwd"))
        self._places[string(record.get("uuid")) or "-"] = session
        return session

    def _say(self, record: Record, role: Role, speaker: str, text: str, part: str = "") -> None:
        time = moment(record.get("timestamp"))
        self._session(record).say(Said(_turn_id(record, text) + part, role, speaker, text, time, shared=True))

    def _message(self, record: Record, kind: str) -> None:
        message, session = mapping(record.get("message")), self._session(record)
        content = blocks(message.get("content"))
        made_up = ("isMeta", "isCompactSummary", "isApiErrorMessage")
        if any(map(record.get, made_up)) or message.get("model") == "<synthetic>":
            self.left_out[HARNESS] += 1
            return
        if kind == "user" and record.get("isSidechain"):
            self.left_out[HARNESS] += bool(prose(content))  # this "user" is the parent agent
            if prose(content) == "Warmup":
                self._warm_ups.add(session.name)
        elif kind == "user":
            self._prompt(record, content)
        elif session.name not in self._warm_ups:
            for taken in self._queue.answered():
                self._prompt(taken, taken.get("content"))
            self._say(
                record, "assistant", "Subagent" if record.get("isSidechain") else "Claude", prose(content)
            )
        for index, block in enumerate(content):
            self._block(record, block, f":{index}")

    def _prompt(self, record: Record, content: object, *, queued: bool = False) -> None:
        raw = prose(content)
        if not raw or self._queue.is_repeat(raw, queued):
            return
        text = _INTERRUPTED.sub("", cut_elements(raw, _INJECTED))
        if arguments := _element(raw, "command-args"):
            text = f"{_element(raw, 'command-name')} {arguments}\n\n{text}".strip()
        command = _element(raw, "bash-input")
        self._say(record, "user", "User", text)
        self._say(record, "tool", "Shell", command, ":shell")
        self.left_out[HARNESS] += not (text or command)

    def _block(self, record: Record, block: Record, part: str) -> None:
        kind, session = string(block.get("type")), self._session(record)
        if kind == "tool_use":
            given, name = mapping(block.get("input")), string(block.get("name"))
            path = string(given.get("file_path") or given.get("notebook_path"))
            self._calls.add(string(block.get("id")))
            if name == "AskUserQuestion":
                self._questions[string(block.get("id"))] = given
            elif name in _EDITORS:
                turn_id, time = _turn_id(record, path) + part, moment(record.get("timestamp"))
                session.say(change(turn_id, path, time, string(block.get("id")), shared=True))
            elif name == "ExitPlanMode":
                self._say(record, "assistant", "Claude", string(given.get("plan")), part)
        elif kind == "tool_result":
            session.succeeded[string(block.get("tool_use_id"))] = not block.get("is_error")
            self._result(record, block, part)
        elif kind in ("image", "document"):
            self.left_out[IMAGE] += 1
        elif (
            kind not in ("thinking", "redacted_thinking") and not string(block.get("text")) and kind != "text"
        ):
            self.left_out[unknown(kind)] += 1

    def _result(self, record: Record, block: Record, part: str) -> None:
        text = cut_elements(prose(block.get("content")), _INJECTED)
        if questions := self._answered(record, string(block.get("tool_use_id")), text):
            unanswered, answers = exchange(questions, self.left_out)
            self._say(record, "assistant", "Claude", unanswered, f"{part}:question")
            self._say(record, "user", "User", answers, part)
        elif typed := _TYPED_IN_RESULT.match(text):
            self._say(record, "user", "User", text[typed.end() :], part)
        elif self._tool_output:
            self._say(record, "tool", "Tool", text, part)
        else:
            self.left_out[TOOL_OUTPUT] += 1

    def _answered(self, record: Record, call: str, text: str) -> list[Question]:
        """That call's questions, with their answers. If the call is in another file, its result tells."""
        fields = mapping(record.get("toolUseResult"))
        is_answer = {"questions", "answers"} <= fields.keys() or CLAUDE_ANSWERED.match(text)
        if call not in self._questions and (call in self._calls or not is_answer):
            return []
        questions = asked(self._questions.get(call, fields))
        if typed := _TYPED_IN_RESULT.match(text):
            return refused_in_claude_code(questions, text[typed.end() :])
        content = blocks(mapping(record.get("message")).get("content"))
        alone = sum(block.get("type") == "tool_result" for block in content) == 1
        own = alone or any(each.text in mapping(fields.get("answers")) for each in questions)
        return answered_in_claude_code(questions, fields if own else {}, text)


class _Queue:
    """Prompts typed while Claude was busy. Each is logged up to three times, and was said once."""

    def __init__(self) -> None:
        self._waiting: deque[Record] = deque()
        self._taken: list[Record] = []
        self._attached: set[str] = set()
        self._unlogged: Counter[str] = Counter()

    def operate(self, record: Record) -> None:
        if record.get("operation") == "enqueue":
            self._waiting.append(record)
            self._unlogged[prose(record.get("content"))] += 1
        elif record.get("operation") == "popAll":  # back into the input box
            self._waiting.clear()
        elif self._waiting:
            first = self._waiting.popleft()
            if record.get("operation") == "remove":
                self._taken.append(first)

    def is_repeat(self, text: str, queued: bool) -> bool:
        """Note a prompt, and tell whether it is the `user` copy of an attachment."""
        if not queued and text in self._attached:
            self._attached.remove(text)
            return True
        self._unlogged[text] = max(self._unlogged[text] - 1, 0)
        if queued:
            self._attached.add(text)
        return False

    def answered(self) -> list[Record]:
        """At a reply: the prompts that were taken from the queue and logged nowhere else."""
        taken = [record for record in self._taken if self._unlogged[prose(record.get("content"))]]
        self._taken.clear()
        self._attached.clear()
        return taken

    def unsent(self) -> int:
        return sum(self._unlogged.values())


def _turn_id(record: Record, text: str) -> str:
    """Only a real UUID is sure to be unique in the world."""
    uuid = string(record.get("uuid"))
    return uuid if UUID.fullmatch(uuid) else fingerprint(uuid or string(record.get("timestamp")), text)


def _element(text: str, name: str) -> str:
    """The content of a wrapper that opens the message, or stands among others that do."""
    content, closed, _ = text.partition(f"<{name}>")[2].partition(f"</{name}>")
    return content.strip() if closed and text.lstrip().startswith("<") else ""
