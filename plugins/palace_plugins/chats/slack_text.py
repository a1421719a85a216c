"""The words that a reader saw in a Slack message."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from palace_plugins.chats import slack_file
from palace_plugins.chats.fields import Record, Tally, file_note, joined, listed, record, records, string
from palace_plugins.chats.slack_workspace import Channel

_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">"}
_ENTITY = re.compile("|".join(_ENTITIES))
_MARKUP = re.compile(rf"<((?:[@#!]|[a-zA-Z][\w+.-]*+:)[^<>]*+)>|{_ENTITY.pattern}")
_ACCESS_TOKEN = re.compile(r"[?&](?:t|token)=xox[a-z]-[\w-]*")
_LAYOUT_BLOCKS = {"section", "context", "actions", "header", "divider", "image", "markdown", "table"}
_MAX_DEPTH = 20


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def unescape(text: str) -> str:
    return _ENTITY.sub(lambda found: _ENTITIES[found[0]], text)


def is_from_bot(message: Record) -> bool:
    return message.get("subtype") == "bot_message" or bool(
        message.get("bot_id") or message.get("bot_profile")
    )


@dataclass(frozen=True)
class Wording:
    """Renders the messages of one channel."""

    users: Mapping[str, str]
    channels: Mapping[str, Channel]
    tally: Tally

    def message(self, message: Record) -> str:
        comment = string(record(message.get("comment")).get("comment"))
        text = self.markup(string(comment, message.get("text")))
        blocks = records(message.get("blocks"))
        # A person's `rich_text` repeats `text`; an app's `text` may only hint at its blocks.
        if text and not is_from_bot(message):
            blocks = [block for block in blocks if block.get("type") != "rich_text"]
        if shown := self._blocks(blocks):
            text = shown if (_letters(text) or text) in _letters(shown) else joined([text, shown], "\n")
        attached = [self._attachment(item, bool(text), 0) for item in records(message.get("attachments"))]
        # A comment carries the whole of its file again.
        files = [self._file(file, with_text=not comment) for file in _files(message)]
        return _ACCESS_TOKEN.sub("", joined([text, *attached, *files], "\n"))

    def markup(self, text: str) -> str:
        return _MARKUP.sub(lambda found: self._token(found[1]) if found[1] else _ENTITIES[found[0]], text)

    def _token(self, token: str) -> str:
        target, _, label = map(unescape, token.partition("|"))
        sign, key = target[0], target[1:]
        if sign == "@":
            return f"@{self.users.get(key) or label.lstrip('@') or key}"
        if sign == "#":
            return f"#{self.channels[key].name if key in self.channels else label or key}"
        if sign == "!":
            special = key in ("channel", "everyone", "here") or not label
            return f"@{key.removeprefix('subteam^')}" if special else label
        return _link(target, label)

    def _blocks(self, blocks: list[Record]) -> str:
        for block in blocks:
            if string(block.get("type")) not in {"rich_text", *_LAYOUT_BLOCKS}:
                self.tally.add("any text was kept of a block of the unknown type", string(block.get("type")))
        return joined((self._element(block, 0) for block in blocks), "\n")

    def _element(self, element: Any, depth: int) -> str:
        if depth > _MAX_DEPTH:
            self.tally.add("a block that is nested too deeply")
            return ""
        if isinstance(element, list):
            return joined((self._element(item, depth + 1) for item in element), "\n")
        fields = record(element)
        kind = string(fields.get("type"))
        if not fields or kind in ("mrkdwn", "plain_text"):
            return self.markup(string(element, fields.get("text")))
        if kind in ("rich_text_section", "rich_text_quote", "rich_text_preformatted"):
            return "".join(map(self._inline, records(fields.get("elements"))))
        if kind == "table":
            rows = [
                [self._element(cell, depth + 1) for cell in listed(row)] for row in listed(fields.get("rows"))
            ]
            return joined(map(" | ".join, rows), "\n")
        parts = [fields.get(key) for key in ("title", "text", "fields", "elements")]
        return self._element([part for part in parts if part], depth)

    def _inline(self, element: Record) -> str:
        """A piece of `rich_text`, which is not escaped."""
        kind, text = string(element.get("type")), element.get("text")
        for sign, key in (("@", "user_id"), ("#", "channel_id"), ("!", "range"), ("!", "usergroup_id")):
            if string(element.get(key)):
                return self._token(sign + element[key])
        if kind == "link":
            return _link(string(element.get("url")), string(text))
        if kind == "emoji":
            return f":{string(element.get('name'))}:"
        return text if isinstance(text, str) else string(element.get("fallback"), element.get("value"))

    def _attachment(self, attachment: Record, has_text: bool, depth: int) -> str:
        if any(map(attachment.get, ("is_share", "is_msg_unfurl", "message_blocks"))):
            return self._forwarded(attachment, depth)
        if address := string(attachment.get("from_url")):
            self.tally.add("link preview")
            return "" if has_text else address
        return self._card(attachment) or self.markup(string(attachment.get("fallback")))

    def _forwarded(self, share: Record, depth: int) -> str:
        """Its original may be in a channel that the export lacks."""
        if depth > _MAX_DEPTH:
            self.tally.add("a forwarded message that is nested too deeply")
            return ""
        originals = [record(each.get("message")) for each in records(share.get("message_blocks"))]
        blocks = self._blocks([block for each in originals for block in records(each.get("blocks"))])
        text = self._card(share)
        # `text` repeats the blocks, but may be cut short, or only hint at an app's.
        if _letters(text) in _letters(blocks) or (blocks and text.endswith(("…", "..."))):
            text = blocks or text
        elif blocks and not (text and all(map(_is_rich_text_only, originals))):
            text = joined([text, blocks], "\n")
        text = text or joined(self.markup(string(each.get("text"))) for each in originals)
        holders = [share, *originals]
        files = dict.fromkeys(self._file(file) for each in holders for file in _files(each))
        inner = [item for each in holders for item in records(each.get("attachments"))]
        attached = dict.fromkeys(self._attachment(item, bool(text), depth + 1) for item in inner)
        text = joined([text, *attached, *files], "\n") or self.markup(string(share.get("fallback")))
        known = self.users.get(string(share.get("author_id")))
        author = string(share.get("author_name"), share.get("author_subname"), known, "another message")
        return joined([f"[forwarded from {author}]", text], "\n")

    def _card(self, attachment: Record) -> str:
        pieces = [string(attachment.get(key)) for key in ("pretext", "title", "text")]
        for field in records(attachment.get("fields")):
            value = field.get("value")
            shown = str(value) if isinstance(value, int | float) else string(value)
            pieces.append(joined([string(field.get("title")), shown], ": "))
        return joined([*map(self.markup, pieces), self._blocks(records(attachment.get("blocks")))], "\n")

    def _file(self, file: Record, with_text: bool = True) -> str:
        name, title = string(file.get("name")), unescape(string(file.get("title")))
        note = file_note(f"{title} ({name})" if name and title and name != title else name or title)
        text = slack_file.text(file, f"{name} {title}", self.tally) if with_text else ""
        if not note and not text:
            self.tally.add("a file that was deleted or is hidden")
        return joined([note, text], "\n")


def _files(message: Record) -> list[Record]:
    return records([message.get("file"), *listed(message.get("files"))])


def _is_rich_text_only(message: Record) -> bool:
    return all(block.get("type") == "rich_text" for block in records(message.get("blocks")))


def _link(address: str, label: str) -> str:
    if not label or not address:
        return label or address.removeprefix("mailto:")
    auto_linked = address.startswith("tel:") or address.rstrip("/").endswith((f":{label}", f"//{label}"))
    return label if auto_linked or label == address else f"{label} ({address})"


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))
