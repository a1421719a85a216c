"""The words that a user saw in a Claude.ai message."""

import json
import re
from typing import Any

from palace_plugins.chats.assistant import TOOL_OUTPUT, Role, Words
from palace_plugins.chats.fields import Record, Tally, file_note, joined, listed, record, records, string

_UNSEEN = {"thinking", "redacted_thinking", "injected_prompt_block", "token_budget"}
_DOCUMENT_TOOLS = {"artifacts", "create_file", "Write"}
_FILLER = "This block is not supported on your current device yet\\."
_FILLERS = re.compile(f"```\n{_FILLER}\n```\n*|{_FILLER}\n*")
_THINKING = re.compile(r"<antThinking>(?:(?!</?antThinking>).)*+</antThinking>\n*", re.DOTALL)
_ARTIFACT_TAG = re.compile(r'<antArtifact((?:\s+[\w-]+="[^"]{0,500}"){0,12})\s*>\n?|</antArtifact>')
_TITLE = re.compile(r'\stitle="([^"]*)"')


def author(message: Record) -> str:
    return string(message.get("sender"), message.get("role")).lower()


def words(message: Record, tool_output: bool, tally: Tally) -> list[Words]:
    sender, content = author(message), message.get("content")
    role: Role = "user" if sender in ("human", "user") else "assistant"
    if sender not in ("human", "user", "assistant"):
        tally.add("any text was kept of a message from the unknown sender", sender)
    said, tools = [], []
    blocks = [_as_block(block) for block in (content if isinstance(content, list) else [content])]
    blocks = [block for block in blocks if block["type"] != "text" or string(block.get("text"))]
    for block in blocks:
        if not _is_tool_traffic(block):
            said.append(_visible(block, role, tally))
        elif tool_output:
            tools.append(_tool_text(block))
        else:
            tally.add(TOOL_OUTPUT)
    if not blocks:
        flat = string(message.get("text"))
        said.append(flat if role == "user" else _answer(_FILLERS.sub("", flat)))
    text = joined([*said, *_uploads(message)])
    if not text and not blocks:
        tally.add("message without text")
    return [("tool", joined(tools)), (role, text)]


def _as_block(block: Any) -> Record:
    fields = block if isinstance(block, dict) else {"text": block}
    return fields | {"type": string(fields.get("type"), "text")}


def _is_tool_traffic(block: Record) -> bool:
    called = block["type"] == "tool_use" and string(block.get("name")) not in _DOCUMENT_TOOLS
    return called or block["type"] == "tool_result"


def _visible(block: Record, role: Role, tally: Tally) -> str:
    kind, text = block["type"], string(block.get("text"))
    if kind == "text":
        return text if role == "user" else _answer(text)
    if kind == "voice_note":
        return joined([string(block.get("title")), text])
    if kind == "tool_use":
        made = record(block.get("input"))
        body = string(made.get("content"), made.get("file_text"), made.get("new_str"))
        path = string(made.get("path"), made.get("file_path"))
        return joined([string(made.get("title"), file_note(path)), body], "\n")
    if kind in _UNSEEN:
        tally.add("reasoning or service block of type", kind)
        return ""
    tally.add("any text was kept of a block of the unknown type", kind)
    return text


def _answer(text: str) -> str:
    """Drop the hidden notes of 2024 answers, and the tags around their artifacts."""

    def title(tag: re.Match[str]) -> str:
        found = _TITLE.search(tag[1] or "")
        return f"{found[1]}\n" if found else ""

    return _ARTIFACT_TAG.sub(title, _THINKING.sub("", text)).strip()


def _tool_text(block: Record) -> str:
    if block["type"] == "tool_use":
        return f"{string(block.get('name'))} {json.dumps(block.get('input'), ensure_ascii=False)}"
    content = block.get("content")
    parts = [joined([string(p.get("title")), string(p.get("text"))], "\n") for p in records(content)]
    return joined([string(content), *map(string, listed(content)), *parts])


def _uploads(message: Record) -> list[str]:
    """Pasted and attached texts in full, and the names of other uploads."""
    pieces, named = [], set()
    for upload in [u for key in ("attachments", "files", "files_v2") for u in records(message.get(key))]:
        name, text = string(upload.get("file_name")), string(upload.get("extracted_content"))
        if text or name not in named:
            pieces.append(joined([file_note(name), text], "\n"))
        named.add(name)
    return pieces
