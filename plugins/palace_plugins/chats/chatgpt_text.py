"""The words that a user saw in a ChatGPT message."""

import json
import re
from typing import Any

from palace_plugins.chats import chatgpt_research
from palace_plugins.chats.assistant import TOOL_OUTPUT, Role, Words
from palace_plugins.chats.fields import Record, Tally, file_note, joined, listed, record, records, string

_SPOKEN = {"text", "multimodal_text"}
_CONTEXT = {"user_editable_context", "model_editable_context", "thoughts", "reasoning_recap"}
_FROM_TOOLS = {"code", "execution_output", "system_error", "tether_quote", "tether_browsing_display"}
_CANVAS = {"canmore.create_textdoc", "canmore.update_textdoc"}
_MARKER = re.compile(
    "\ue200([^\ue200\ue201]*+)\ue201"
    "|\ue200[a-z_]*+(?:\ue202[a-z0-9]*+)*+"  # an answer that was stopped inside a marker
    "|[\ue201-\ue206]"
    "|【[^【】†]*+†[^【】]*+】"
)


def words(message: Record, tool_output: bool, tally: Tally) -> list[Words]:
    content = message.get("content")
    content = content if isinstance(content, dict) else {"parts": content}
    kind = string(content.get("content_type"), "text")
    author = string(record(message.get("author")).get("role"), message.get("role"))
    recipient = string(message.get("recipient"), "all")
    metadata = record(message.get("metadata"))
    if kind in _CONTEXT:
        tally.add("reasoning or custom instructions of type", kind)
    elif author == "assistant" and recipient in _CANVAS:
        return [("assistant", _without_markers(_canvas(_text(content, tally))))]
    elif chatgpt_research.in_text(message):
        return []  # the report becomes an answer
    elif author == "tool" or recipient != "all" or kind in _FROM_TOOLS:
        if tool_output:
            return [("tool", _without_markers(_text(content, tally)))]
        tally.add(TOOL_OUTPUT)
    elif author == "system" or metadata.get("is_visually_hidden_from_conversation") is True:
        tally.add("hidden or system message")
    else:
        return _spoken(author, kind, content, metadata, tally)
    return []


def report(message: Record, tally: Tally) -> str:
    content = message.get("content")
    return _without_markers(_text(content if isinstance(content, dict) else {"parts": content}, tally))


def _spoken(author: str, kind: str, content: Record, metadata: Record, tally: Tally) -> list[Words]:
    role: Role = "user" if author == "user" else "assistant"
    text = _text(content, tally)
    if author != role:
        tally.add("any text was kept of a message with the unknown role", author)
    if kind not in _SPOKEN:
        tally.add("any text was kept of a message of the unknown type", kind)
    uploads = [file_note(string(upload.get("name"))) for upload in records(metadata.get("attachments"))]
    text = joined([text if role == "user" else _without_markers(text), *uploads])
    if not text and kind in _SPOKEN:
        tally.add("message without text")
    return [(role, text)]


def _text(content: Record, tally: Tally) -> str:
    parts = content.get("parts")
    pieces = [_part(part, tally) for part in (parts if isinstance(parts, list) else [parts])]
    return joined(pieces) or joined(
        [string(content.get("text"), content.get("result"), content.get("content"))]
    )


def _part(part: Any, tally: Tally) -> str:
    text = string(part, record(part).get("text"))
    if isinstance(part, dict) and not text:
        tally.add("message part without text, of type", string(part.get("content_type")))
    return text


def _canvas(body: str) -> str:
    """A canvas document, or the passages that an update put into one."""
    canvas = record(_decoded(body))
    updates = [string(update.get("replacement")) for update in records(canvas.get("updates"))]
    text = joined([string(canvas.get("content")), *updates])
    return joined([string(canvas.get("name")), text]) if text else body


def _without_markers(text: str) -> str:
    return _MARKER.sub(_shown, text).strip()


def _shown(marker: re.Match[str]) -> str:
    """What a marker adds to its sentence: nothing, unless it is a name or a link."""
    kind, *payload = (marker[1] or "").split("\ue202")
    if kind.endswith("entity") and payload:
        return string(*listed(_decoded(payload[0]))[1:2])
    if kind == "url" and payload:
        return " ".join([payload[0], *(f"({address})" for address in payload[1:] if "://" in address)])
    return ""


def _decoded(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
