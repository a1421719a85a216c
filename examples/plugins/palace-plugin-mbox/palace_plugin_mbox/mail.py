"""Turns one message into a turn: its headers decoded, and its text taken out of its parts."""

import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email import message_from_bytes, policy
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import parseaddr, parsedate_to_datetime
from typing import IO, cast

from palace_core import Entry, Turn

_ID = re.compile(r"<([^<>]+)>")
_REPLY = re.compile(r"\A(?:\s*(?:re|aw|sv|回复|回覆|答复)\s*[:：])+\s*", re.IGNORECASE)
_ENCODED_WORD = re.compile(r"=\?[^?\s]+\?[bq]\?[^?]*\?=", re.IGNORECASE)
_ENCODED_RUN = re.compile(rf"{_ENCODED_WORD.pattern}(?:\s*{_ENCODED_WORD.pattern})*", re.IGNORECASE)
# Mailers name the old standard, and write its successor.
_MEANT = {"gb2312": "gb18030", "gbk": "gb18030", "iso-8859-1": "cp1252", "ks_c_5601-1987": "cp949"}
_BLOCKS = ["br", "p", "div", "li", "tr", "blockquote", "pre", "h1", "h2", "h3", "h4", "h5", "h6"]


@dataclass(frozen=True)
class Mail:
    turn: Turn
    topic: str
    """The subject, without `Re:`."""
    ancestor: str | None
    """The earliest message that it refers to."""
    attachments: int


def read_mail(raw: bytes) -> Mail:
    message = message_from_bytes(raw, policy=policy.compat32)
    sender, subject, sent = (_header(message, name) for name in ("from", "subject", "date"))
    texts = list(_texts(message))
    body = "\n\n".join(filter(None, texts))
    topic = _REPLY.sub("", _words(subject))
    own = next(iter(_ID.findall(written := _header(message, "message-id"))), written)
    parents = _ID.findall(_header(message, "in-reply-to"))
    ancestors = _ID.findall(_header(message, "references")) + parents
    # Split first: a name may hold a comma or brackets once it is decoded.
    name, address = parseaddr(sender)
    time = _time(sent)
    turn = Turn(
        id=own or hashlib.sha256(repr((sender, subject, sent, body)).encode()).hexdigest()[:32],
        speaker=_words(name or address or sender),
        text=body if body and topic != _words(subject) else f"{_words(subject)}\n\n{body}".strip(),
        time=time,
        thread=parents[0] if parents else None,
        order=(time.timestamp() if time else 0,),
        # Two mailboxes may put it in different threads, if one lacks the message that it answers.
        shared=True,
    )
    return Mail(turn, topic, ancestors[0] if ancestors else None, texts.count(None))


def _texts(part: Message) -> Iterator[str | None]:
    """The text of each part, or None for an attachment."""
    kind = part.get_content_type()
    if part.is_multipart():
        parts = cast(list[Message], part.get_payload())
        if kind == "multipart/alternative":
            choices = (
                list(_texts(p)) for p in sorted(parts, key=lambda p: p.get_content_type() != "text/plain")
            )
            yield from next(filter(any, choices), [])
            return
        for inner in parts:
            if kind == "message/rfc822":
                yield "\n".join(f"{name}: {_words(_header(inner, name))}" for name in ("From", "Subject"))
            yield from _texts(inner)
    elif part.get_content_disposition() == "attachment" or not (
        kind in ("text/plain", "text/html") or kind.startswith("multipart/")  # one whose boundary is lost
    ):
        yield None
    else:
        text = _decoded(cast(bytes, part.get_payload(decode=True)), part.get_content_charset())
        yield (_without_markup(text) if kind == "text/html" else text).strip()


def _without_markup(html: str) -> str:
    from bs4 import BeautifulSoup

    page = BeautifulSoup(f"<div>{html}</div>", "html.parser")
    for tag in page.find_all([*_BLOCKS, "td", "th"]):
        tag.insert(0, "\n" if tag.name in _BLOCKS else " ")
        tag.append("\n" if tag.name in _BLOCKS else " ")
    return "\n".join(filter(None, map(str.strip, page.get_text().splitlines())))


def _header(message: Message, name: str) -> str:
    """Unfolded, with its encoded words as they are."""
    value = next((value for key, value in message.raw_items() if key.lower() == name.lower()), "")
    return " ".join(_decoded(value.encode("ascii", "surrogateescape"), "utf-8").split())


def _words(header: str) -> str:
    def decoded(run: re.Match[str]) -> str:
        with suppress(HeaderParseError):
            pieces = decode_header(run[0])
            return "".join(_decoded(d, charset) if isinstance(d, bytes) else d for d, charset in pieces)
        return run[0]

    return _ENCODED_RUN.sub(decoded, header)


def _decoded(data: bytes, charset: str | None) -> str:
    """Where the stated charset is missing or wrong, palace detects one."""
    with suppress(LookupError, ValueError):
        return data.decode(_MEANT.get(charset or "", charset or "ascii"))
    return _Unlabelled(data).read_text()


class _Unlabelled(Entry):
    def __init__(self, data: bytes) -> None:
        super().__init__("")
        self._data = data

    def open(self) -> IO[bytes]:
        return io.BytesIO(self._data)


def _time(date: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        time = parsedate_to_datetime(date)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None
