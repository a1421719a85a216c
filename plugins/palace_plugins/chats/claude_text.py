"""The words that a user saw in a Claude.ai message."""

import json
import re
from contextlib import suppress
from typing import Any

from palace_plugins.chats.assistant import TOOL_OUTPUT, Role, Words
from palace_plugins.chats.fields import Record, Tally, file_note, joined, listed, record, records, string

_UNSEEN = {"thinking", "redacted_thinking", "injected_prompt_block", "token_budget"}
_DRAFT_TOOL = re.compile(r"message_compose(?:_v\d+)?")
_QUESTION_TOOL = re.compile(r"ask_user_input(?:_v\d+)?")
_SHOWN_TOOL = re.compile(f"artifacts|create_file|Write|{_DRAFT_TOOL.pattern}|{_QUESTION_TOOL.pattern}")
_STRAY_TAG = re.compile(r"</?parameter\b[^<>]*+>")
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
    called = block["type"] == "tool_use" and not _SHOWN_TOOL.fullmatch(string(block.get("name")))
    return called or block["type"] == "tool_result"


def _visible(block: Record, role: Role, tally: Tally) -> str:
    kind, text = block["type"], string(block.get("text"))
    if kind == "text":
        return text if role == "user" else _answer(text)
    if kind == "voice_note":
        return joined([string(block.get("title")), text])
    if kind == "tool_use":
        shown = _made(string(block.get("name")), record(_decoded(block.get("input"))))
        if not shown:
            tally.add("a call without text to the tool", block.get("name"))
        return shown
    if kind in _UNSEEN:
        tally.add("reasoning or service block of type", kind)
        return ""
    tally.add("any text was kept of a block of the unknown type", kind)
    return text


def _made(tool: str, given: Record) -> str:
    """What a tool showed the user: a drafted message, questions, or a document."""
    if _DRAFT_TOOL.fullmatch(tool):
        return _draft(given)
    if _QUESTION_TOOL.fullmatch(tool):
        return joined(
            (string(each.get("question")) for each in records(_decoded(given.get("questions")))), "\n"
        )
    body = string(given.get("content"), given.get("file_text"), given.get("new_str"))
    path = string(given.get("path"), given.get("file_path"))
    return joined([string(given.get("title"), file_note(path)), body], "\n")


def _draft(given: Record) -> str:
    """The model may garble `variants` into a string: their JSON, a stray label, or the draft itself."""
    variants = _decoded(given.get("variants"))
    drafts = [variants] if isinstance(variants, dict) else listed(variants)
    drafts = [draft if isinstance(draft, dict) else {"body": draft} for draft in drafts]
    stray = _STRAY_TAG.sub("", string(variants)).strip()
    body = string(given.get("body"), "" if drafts else stray)
    if body and body not in [draft.get("body") for draft in drafts]:
        drafts.append(given | {"body": body})
    elif string(given.get("subject")) and not any(draft.get("subject") for draft in drafts):
        drafts.insert(0, {"subject": given["subject"]})
    return joined([string(given.get("summary_title")), *map(_variant, drafts)])


def _variant(draft: Record) -> str:
    label, subject = string(draft.get("label")), string(draft.get("subject"))
    body = string(draft.get("body"), draft.get("text"), draft.get("content"))
    return joined([label and f"[draft: {label}]", subject and f"Subject: {subject}", body], "\n")


def _decoded(value: Any) -> Any:
    """A list or an object, which may come as its JSON. Any other text stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.JSONDecoder(strict=False).raw_decode(value.lstrip())[0]
    return value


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
