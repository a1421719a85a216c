"""Builds small exports, and reads them as the pipeline offers entries to parsers."""

import io
import json
import zipfile
from dataclasses import dataclass

from palace_core import Document, Failure, Scope, Skip, Statement
from palace_plugins.chats.chatgpt import ChatGPTParser
from palace_plugins.chats.claude import ClaudeParser
from palace_plugins.chats.slack import SlackParser
from palace_plugins.sources.folder import FolderSource


@dataclass
class Result:
    items: list
    unclaimed: list

    def of(self, kind):
        return [item for item in self.items if isinstance(item, kind)]

    @property
    def documents(self):
        return sorted(self.of(Document), key=lambda document: document.id)

    @property
    def turns(self):
        return [turn for document in self.documents for turn in document.turns]

    @property
    def texts(self):
        return [turn.text for turn in self.turns]

    @property
    def failures(self):
        return [f"{failure.path}: {failure.reason}" for failure in self.of(Failure)]

    @property
    def facts(self):
        return self.of(Statement)

    def skipped(self, words):
        return sum(skip.count for skip in self.of(Skip) if words in skip.reason)


def read(path, **settings):
    parsers = [SlackParser(), *(cls(cls.Settings(**settings)) for cls in (ChatGPTParser, ClaudeParser))]
    result = Result([], [])

    def offer(entry):
        best = max(parsers, key=lambda parser: parser.sniff(entry))
        if best.sniff(entry):
            result.items += best.parse(entry)
        elif entry.is_dir or entry.is_archive:
            for child in entry.children():
                offer(child)
        else:
            result.unclaimed.append(entry.path)

    with FolderSource().open(str(path), Scope()) as tree:
        offer(tree.start)
    return result


def encoded(content):
    return content if isinstance(content, bytes) else json.dumps(content).encode()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, encoded(content))
    return packed.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encoded(content))
    return folder


USERS = [
    {"id": "U1", "name": "ann.b", "real_name": "Ann B", "profile": {"display_name": "Ann"}},
    {"id": "U2", "name": "bo", "real_name": "Bo", "profile": {"display_name": "", "email": "b@x.invalid"}},
]
NOON = 1717243200  # 2024-06-01 12:00 UTC
DAY = 86400


def ts(offset):
    return f"{NOON + offset}.000100"


def post(offset, text, user="U1", **more):
    return {"type": "message", "user": user, "ts": ts(offset), "text": text} | more


def slack_files(*messages):
    return {
        "users.json": USERS,
        "channels.json": [{"id": "C1", "name": "general", "members": ["U1", "U2"]}],
        "general/2024-06-01.json": list(messages),
    }


def gpt_message(role, content, **more):
    content = {"content_type": "text", "parts": [content]} if isinstance(content, str) else content
    return {"author": {"role": role}, "content": content} | more


def gpt_chat(*messages, key="c1", **more):
    """One branch. A plain string is said by the user and the assistant in turn."""
    mapping = {"0": {"id": "0", "parent": None, "message": None}}
    for n, message in enumerate(messages, 1):
        if isinstance(message, str):
            message = gpt_message("user" if n % 2 else "assistant", message)
        message = {"create_time": NOON + n} | message
        mapping[str(n)] = {"id": str(n), "parent": str(n - 1), "message": message}
    chat = {"id": key, "title": "Glue", "create_time": NOON, "current_node": str(len(messages))}
    return chat | {"mapping": mapping} | more


def claude_chat(*messages, key="c1", **more):
    listed = [
        {
            "uuid": f"m{n}",
            "sender": "assistant" if n % 2 else "human",
            "created_at": f"2025-03-01T10:{n:02}:00Z",
        }
        | ({"text": message} if isinstance(message, str) else message)
        for n, message in enumerate(messages)
    ]
    return {"uuid": key, "name": "Lease", "chat_messages": listed} | more
