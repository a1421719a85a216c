"""Writes stored conversations as ChatGPT and Claude.ai export theirs."""

import json
import uuid
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import TextIO

from palace_core import StoredDocument, Turn
from palace_plugins.chats import stamp
from palace_plugins.chats.claude import ROOT
from palace_plugins.chats.destination import staged
from palace_plugins.chats.fields import Record


class ChatGPTExporter:
    def export(self, documents: Iterable[StoredDocument], destination: Path | None, out: TextIO) -> int:
        return _write(documents, destination, "chatgpt", _chatgpt_conversation)


class ClaudeExporter:
    def export(self, documents: Iterable[StoredDocument], destination: Path | None, out: TextIO) -> int:
        return _write(documents, destination, "claude", _claude_conversation)


def _write(
    documents: Iterable[StoredDocument],
    destination: Path | None,
    service: str,
    conversation: Callable[[StoredDocument], Record],
) -> int:
    count = 0
    with staged(destination, service) as folder, (folder / "conversations.json").open("wb") as file:
        file.write(b"[")
        for count, stored in enumerate((stored for stored in documents if stored.content.turns), 1):
            item = {stamp.KEY: stamp.of_document(stored)} | conversation(stored)
            file.write((b",\n" if count > 1 else b"") + json.dumps(item, ensure_ascii=False).encode())
        file.write(b"]\n")
    return count


def _ids(stored: StoredDocument, service: str) -> tuple[str, list[str]]:
    """The service's own ids for a conversation and its turns, or UUIDs that stand for them."""
    key, turns = stored.content.id or stored.id, [turn.id for turn in stored.content.turns]
    usable = len({turn for turn in turns if turn.strip()} - {ROOT}) == len(turns)
    if key.startswith(f"{service}:") and usable:
        return key.removeprefix(f"{service}:"), turns
    space = uuid.uuid5(uuid.NAMESPACE_URL, key)
    return str(space), [str(uuid.uuid5(space, f"{n}:{turn}")) for n, turn in enumerate(turns)]


def _span(stored: StoredDocument) -> tuple[datetime | None, datetime | None]:
    times = [turn.time for turn in stored.content.turns if turn.time]
    return stored.content.date or min(times, default=None), stored.content.updated or max(times, default=None)


def _chatgpt_conversation(stored: StoredDocument) -> Record:
    key, ids = _ids(stored, "chatgpt")
    mapping: dict[str, Record] = {ROOT: {"id": ROOT, "message": None, "parent": None, "children": ids[:1]}}
    for n, (parent, turn) in enumerate(zip([ROOT, *ids], stored.content.turns, strict=False)):
        message = {"id": ids[n]} | _chatgpt_message(turn)
        mapping[ids[n]] = {"id": ids[n], "message": message, "parent": parent, "children": ids[n + 1 : n + 2]}
    created, updated = _span(stored)
    return {
        "id": key,
        "conversation_id": key,
        "title": stored.content.title or stored.content.source,
        "create_time": created and created.timestamp(),
        "update_time": updated and updated.timestamp(),
        "current_node": ids[-1],
        "mapping": mapping,
    }


def _chatgpt_message(turn: Turn) -> Record:
    return {
        "author": {"role": "assistant" if turn.role == "bot" else turn.role, "name": turn.speaker},
        "create_time": turn.time and turn.time.timestamp(),
        "content": {"content_type": "text", "parts": [turn.text]},
        "status": "finished_successfully",
        "weight": 1.0,
        "metadata": {},
        "recipient": "all",
        stamp.KEY: stamp.of_turn(turn),
    }


def _claude_conversation(stored: StoredDocument) -> Record:
    key, ids = _ids(stored, "claude")
    created, updated = _span(stored)
    return {
        "uuid": key,
        "name": stored.content.title or stored.content.source,
        "created_at": _iso(created),
        "updated_at": _iso(updated),
        "current_leaf_message_uuid": ids[-1],
        "chat_messages": [
            {
                "uuid": turn_id,
                "sender": "human" if turn.role == "user" else "assistant",
                "text": turn.text,
                "content": [{"type": "text", "text": turn.text}],
                "created_at": _iso(turn.time),
                "updated_at": _iso(turn.edited or turn.time),
                "attachments": [],
                "files": [],
                "parent_message_uuid": parent,
                stamp.KEY: stamp.of_turn(turn),
            }
            for parent, turn_id, turn in zip([ROOT, *ids], ids, stored.content.turns, strict=False)
        ],
    }


def _iso(time: datetime | None) -> str | None:
    return time.isoformat(timespec="microseconds").replace("+00:00", "Z") if time else None
