"""The words that a reader saw in a Telegram message."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from palace_plugins.chats.fields import Record, Tally, file_note, joined, listed, record, records, string
from palace_plugins.chats.messenger import link

_MAX_DEPTH = 40
# Without its mark, such a piece would say something else.
_MARKED = {"strikethrough": "~~{}~~", "superscript": "^({})", "subscript": "_({})"}
_TEXT_KEYS = ("title", "author", "description", "text", "formula")
_BLOCK_KEYS = ("block", "blocks", "items", "articles")
_TASKS = {"checked": "[x] ", "unchecked": "[ ] "}


def wording(message: Record, tally: Tally) -> str:
    text = _inline(message.get("text")) or _inline(message.get("text_entities"))
    rich = _block(record(message.get("rich_message")), tally)
    body = joined([text, rich, _file(message), *_lists(message), *_cards(message), *_buttons(message)], "\n")
    if body and "forwarded_from" in message:
        return f"[forwarded from {string(message['forwarded_from'], 'another message')}]\n{body}"
    return body


def _inline(text: Any, depth: int = 0) -> str:
    """A string, a styled piece, or a list of either."""
    if isinstance(text, str):
        return text
    if depth > _MAX_DEPTH or not isinstance(text, list | dict):
        return ""
    if isinstance(text, list):
        return "".join(_pieces(text, depth + 1))
    words = _inline(text.get("text"), depth + 1) or string(text.get("source"))
    label = words.rstrip()
    marked = _MARKED.get(string(text.get("type")), "{}").format(label) if label else ""
    return link(marked, string(text.get("href"))) + words[len(label) :]


def _pieces(pieces: list[Any], depth: int) -> Iterator[str]:
    """A quotation and a block of code stand on lines of their own, whether or not the text has breaks."""
    last, after_block = "\n", False
    for piece in pieces:
        if words := _inline(piece, depth):
            is_block = record(piece).get("type") in ("blockquote", "pre")
            yield "\n" + words if (is_block or after_block) and "\n" not in (last, words[0]) else words
            last, after_block = words[-1], is_block


def _block(block: Any, tally: Tally, depth: int = 0) -> str:
    """A part of a rich message, which has headings, lists and tables in place of `text`."""
    if depth > _MAX_DEPTH:
        tally.add("a block that is nested too deeply")
        return ""
    if isinstance(block, list):
        return joined((_block(item, tally, depth + 1) for item in block), "\n")
    if not isinstance(block, dict):
        return ""
    tally["a block that Telegram Desktop could not export"] += block.get("type") == "unsupported"
    lines = [_inline(block.get(key)) for key in _TEXT_KEYS]
    lines += [_block(block.get(key), tally, depth + 1) for key in _BLOCK_KEYS if key in block]
    lines += [" | ".join(map(_inline, listed(row.get("cells")))) for row in records(block.get("rows"))]
    lines += [_inline(block.get("caption")), _inline(record(block.get("caption")).get("credit"))]
    lines += [file_note(string(block.get("file_name"))), string(block.get("url"))]
    lines += [f"[button: {_inline(button)}]" for button in records(block.get("buttons"))]
    bullet = f"{string(block.get('num'), '-')} " if "task_state" in block else ""
    return bullet + _TASKS.get(string(block.get("task_state")), "") + joined(lines, "\n")


def _file(message: Record) -> str:
    """Only a name that the sender gave. A photo's is made up anew by each export."""
    kind, path = string(message.get("media_type")), string(message.get("file"))
    if kind == "sticker":
        return f"[{joined(['sticker', string(message.get('sticker_emoji'))], ': ')}]"
    if not (path or kind or message.get("file_name")):
        return "[photo]" if message.get("photo") else ""
    is_named = not (path.startswith("(") or kind in ("voice_message", "video_message"))
    name = string(message.get("file_name"), path.rpartition("/")[2] if is_named else "")
    song = joined([string(message.get("performer")), string(message.get("title"))], " - ")
    return file_note(link(song, name)) or f"[{kind.replace('_', ' ') or 'file'}]"


def _lists(message: Record) -> Iterator[str]:
    if poll := record(message.get("poll")):
        yield f"[poll: {_inline(poll.get('question'))}]"
        for answer in records(poll.get("answers")):
            votes = answer.get("voters")
            counted = f" ({votes} vote{'s' * (votes != 1)})" if isinstance(votes, int) else ""
            yield f"- {_inline(answer.get('text'))}{counted}"
    if tasks := record(message.get("todo_list")):
        yield f"[checklist: {_inline(tasks.get('title'))}]"
        yield from (f"- {_inline(task.get('text'))}" for task in records(tasks.get("answers")))


def _cards(message: Record) -> Iterator[str]:
    invoice = message.get("invoice_information")
    if isinstance(invoice, str):  # it is written as JSON inside a string
        with suppress(ValueError, RecursionError):
            invoice = json.loads(invoice)
    place = message | record(message.get("location_information"))
    cards = {
        "contact": (record(message.get("contact_information")), ("first_name", "last_name", "phone_number")),
        "location": (place, ("place_name", "address", "latitude", "longitude")),
        "game": (message, ("game_title", "game_description")),
        "invoice": (record(invoice), ("title", "description")),
    }
    for name, (fields, keys) in cards.items():
        values = (str(fields[key]) for key in keys if isinstance(fields.get(key), str | int | float))
        if shown := joined(values, " " if name == "contact" else ", "):
            yield f"[{name}: {shown}]"


def _buttons(message: Record) -> Iterator[str]:
    for row in listed(message.get("inline_bot_buttons")):
        for button in records(row):
            address = string(button.get("data")) if button.get("type") == "url" else ""
            if shown := link(string(button.get("text")), address):
                yield f"[button: {shown}]"
