"""One coding session's turns, and the files that it changed, on their way to a document."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from palace_core import Document, Entry, Failure, Model, Parsed, Skip, Turn
from palace_plugins.transcripts.records import BAD_LINE, LONG_LINE

TOOL_OUTPUT = "tool output, which the setting tool_output keeps"
HARNESS = "text that the coding tool added, and nobody typed"
IMAGE = "an image or attached file"

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_TITLE_LENGTH = 80

Role = Literal["user", "assistant", "tool"]


class SessionSettings(Model):
    tool_output: bool = False
    """Keep what tools printed. It is large, and may hold the content of any file that was read."""


@dataclass
class Said:
    id: str
    role: Role
    speaker: str
    text: str
    time: datetime | None
    shared: bool
    call: str = ""
    """For a change to a file, whose path is `text`: the tool call that made it."""


class Session:
    def __init__(self, tool: str, name: str) -> None:
        self.tool, self.name = tool, name
        self.folder = ""
        """The project's directory."""
        self.title = ""
        self.updated: datetime | None = None
        self.said: dict[str, Said] = {}
        self.succeeded: dict[str, bool] = {}
        """By tool call, once its result is known."""
        self.copies: list[str] = []
        """The ids of what only repeats a turn. An empty turn under each clears it from the palace."""

    def say(self, said: Said) -> None:
        """History is written again after a compaction or resume: a turn keeps its first place."""
        if said.text.strip():
            self.said[said.id] = said

    def document(self) -> Document | None:
        turns = tuple(self._turns())
        if not turns:
            return None
        cleared = [
            Turn(id=key, speaker="", text="", order=(0.0,)) for key in self.copies if key not in self.said
        ]
        times = [turn.time for turn in turns if turn.time]
        return Document(
            id=f"{self.tool}:{self.name}",
            source=f"{self.tool}/{self.name}",
            title=_title(self.title, turns),
            turns=(*turns, *cleared),
            date=times[0] if times else None,
            updated=max(filter(None, [*times, self.updated]), default=None),
            wing=_project(self.folder),
            meta={"cwd": self.folder} if self.folder else {},
        )

    def _turns(self) -> Iterator[Turn]:
        said = list(self.said.values())
        while said and said[-1].call and said[-1].call not in self.succeeded:
            said.pop()  # it may yet be refused
        clock = 0.0
        changed: set[str] = set()
        for index, turn in enumerate(said):
            # Times run backwards in places. Held level there, they give file order in any two copies.
            clock = max(clock, turn.time.timestamp() if turn.time else 0.0)
            text, meta = turn.text, {}
            if turn.role == "user":
                changed.clear()
            elif turn.call:
                path = _relative(turn.text, self.folder)
                if path in changed or not self.succeeded.get(turn.call, True):
                    continue
                changed.add(path)
                text, meta = path, {"changed": path}
            yield Turn(
                id=turn.id,
                speaker=turn.speaker,
                text=text,
                role=turn.role,
                time=turn.time,
                order=(clock, index),
                shared=turn.shared,
                meta=meta,
            )


def change(turn_id: str, path: str, time: datetime | None, call: str, *, shared: bool) -> Said:
    """Reads `Changed: path` in a drawer."""
    return Said(turn_id, "tool", "Changed", path, time, shared, call or turn_id)


def report(entry: Entry, sessions: Iterable[Session], left_out: Counter[str]) -> Iterator[Parsed]:
    documents = [document for session in sessions if (document := session.document())]
    yield from documents
    if not documents and (left_out[LONG_LINE] or left_out[BAD_LINE] > 1):
        fault = f"it has {LONG_LINE}" if left_out[LONG_LINE] else "it is not one JSON object a line"
        yield Failure(path=entry.path, reason=f"no message could be read: {fault}; mine the original log")
        return
    if not documents:
        yield Skip(path=entry.path, reason="a coding session with no messages")
    yield from (Skip(path=entry.path, reason=why, count=n, part=True) for why, n in left_out.items() if n)


def unknown(kind: object) -> str:
    return f'an unknown message type "{kind[:40] if isinstance(kind, str) else ""}"'


def may_be_log(entry: Entry) -> bool:
    """A log keeps its content under any name, but a page that quotes one is still a page."""
    if entry.is_dir or entry.is_archive or b"{" not in entry.head_bytes:
        return False
    return entry.suffix in (".json", ".jsonl") or entry.head[:200].lstrip("[ \t\r\n").startswith("{")


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


def cut_elements(text: str, opening: re.Pattern[str]) -> str:
    """Remove the elements whose name `opening` captures. A tag that is only mentioned stays."""
    kept: list[str] = []
    done = 0
    unclosed: set[str] = set()
    for tag in opening.finditer(text):
        if tag.start() < done or tag[1] in unclosed or text[tag.start() - 1 : tag.start()] == "`":
            continue
        end = text.find(f"</{tag[1]}>", tag.end())
        if end < 0:
            unclosed.add(tag[1])
        else:
            kept.append(text[done : tag.start()])
            done = end + len(tag[1]) + 3
    return "".join([*kept, text[done:]]).strip() if kept else text


def _title(name: str, turns: Sequence[Turn]) -> str:
    """Its name, or else how its first prompt begins: verbatim, so that it is forgotten with those words."""
    if name.strip() and not UUID.fullmatch(name.strip()):
        return name
    texts = (turn.text for turn in sorted(turns, key=lambda turn: (turn.role != "user", turn.role == "tool")))
    lines = (line.strip() for text in texts for line in text.splitlines())
    line = next((line for line in lines if re.search(r"\w", line) and not UUID.fullmatch(line)), "")
    if len(line) <= _TITLE_LENGTH:
        return line
    space = line.rfind(" ", _TITLE_LENGTH // 2, _TITLE_LENGTH)
    return line[: space if space > 0 else _TITLE_LENGTH - 1] + "…"


def _project(folder: str) -> str:
    return folder.replace("\\", "/").partition("/.claude/worktrees/")[0].rstrip("/").rpartition("/")[2]


def _relative(path: str, folder: str) -> str:
    path, folder = path.replace("\\", "/"), folder.replace("\\", "/").rstrip("/")
    return path.removeprefix(f"{folder}/") if folder else path
