"""Walks a message's MIME parts, and sorts them into its text and its attachments."""

import mimetypes
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from email.errors import CloseBoundaryNotFoundDefect, InvalidBase64LengthDefect
from email.message import Message
from typing import cast

from palace_core import Entry, PalaceError
from palace_plugins.mail.charsets import decode
from palace_plugins.mail.headers import ENCODED_MESSAGE, Headers, parse, unbase64
from palace_plugins.mail.wording import (
    ENCRYPTED,
    SIGNATURE,
    as_unicode,
    html_text,
    unflowed,
    without_armour,
)

MAX_NESTING = 30
TOO_DEEP = f"its parts are nested over {MAX_NESTING} deep; save the inner message as a file"
_WRAPPED = "mail sealed in an S/MIME signature; save it as text from your mail program, and mine that"
CUT_SHORT = "the end of a mail that was cut short"
_SIGNATURES = {"pgp-signature", "pkcs7-signature", "x-pkcs7-signature"}
_STUB_CHARACTERS = 400
_RAISED = re.compile(rb"<su[bp]\b", re.IGNORECASE)
_STRUCK = re.compile(rb"<(?:s|strike|del)[\s>]|line-through", re.IGNORECASE)


@dataclass(frozen=True)
class Attachment:
    name: str
    part: Message
    is_named: bool
    """False for a picture that the text shows, such as a logo."""

    def data(self, host: Entry) -> bytes:
        is_text = self.part.get_content_maintype() == "text"
        return _in_stated_charset(self.part, host) if is_text else _payload(self.part)


class Body:
    def __init__(self, message: Message, host: Entry) -> None:
        self._host = host
        self.attachments: list[Attachment] = []
        self.left_out: Counter[str] = Counter()
        texts = [text for piece in self._texts(message, 0) if (text := piece.rstrip().lstrip("\n"))]
        names = [f"[attachment: {each.name}]" for each in self.attachments if each.is_named]
        self.text = "\n\n".join(texts)
        self.names = "\n".join(names)
        """A line for each attachment."""

    def _texts(self, part: Message, depth: int) -> Iterator[str]:
        kind, subtype = part.get_content_type(), part.get_content_subtype()
        if depth > MAX_NESTING:
            raise PalaceError(TOO_DEEP)
        if any(isinstance(defect, CloseBoundaryNotFoundDefect) for defect in part.defects):
            self.left_out[CUT_SHORT] = 1
        if kind == "multipart/encrypted" or subtype in ("pkcs7-mime", "x-pkcs7-mime"):
            is_signed = Headers(part, self._host).parameter("smime-type").lower() == "signed-data"
            self.left_out[_WRAPPED if is_signed else ENCRYPTED] += 1
        elif subtype in _SIGNATURES:
            self.left_out[SIGNATURE] += 1
        elif kind == ENCODED_MESSAGE:
            yield from self._forwarded(parse(_payload(part)), depth)
        elif not part.is_multipart():
            yield from self._leaf(part)
        elif kind == "multipart/alternative":
            yield self._best_of(part, depth)
        else:
            read = self._forwarded if kind.startswith("message/") else self._texts
            for inner in _children(part):
                yield from read(inner, depth + 1)

    def _forwarded(self, message: Message, depth: int) -> Iterator[str]:
        headers = Headers(message, self._host)
        fields = ((name, headers.text(name)) for name in ("From", "Date", "Subject", "To", "Cc"))
        yield "\n".join(f"{name}: {value}" for name, value in fields if value)
        yield from self._texts(message, depth + 1)

    def _leaf(self, part: Message) -> Iterator[str]:
        headers, kind = Headers(part, self._host), part.get_content_type()
        name, is_attached = headers.file_name(), part.get_content_disposition() == "attachment"
        # A multipart is a leaf if its boundary was lost.
        is_text = kind in ("text/plain", "text/html", "text/rfc822-headers") or kind.startswith("multipart/")
        if is_attached or not is_text or (name and part.get_content_disposition() != "inline"):
            is_shown = kind.startswith("image/") and "content-id" in part and not is_attached
            self.attachments.append(Attachment(_with_suffix(name, kind), part, not is_shown))
        elif kind == "text/html":
            yield html_text(self._host, _in_stated_charset(part, self._host))
        else:
            text = decode(self._host, _payload(part), headers.parameter("charset"))
            if headers.parameter("format").lower() == "flowed":
                text = unflowed(text, headers.parameter("delsp").lower() == "yes")
            yield without_armour(text, self.left_out)

    def _best_of(self, alternatives: Message, depth: int) -> str:
        """The plain one, unless it only points to the other, or has lost superscripts or strikes."""
        best = ""
        for part in sorted(_children(alternatives), key=lambda part: part.get_content_type() != "text/plain"):
            pages = b"".join(_payload(each) for each in part.walk() if each.get_content_type() == "text/html")
            is_richer, may_strike = bool(_RAISED.search(pages)), bool(_STRUCK.search(pages))
            is_enough = len(best) > _STUB_CHARACTERS and not (is_richer or may_strike)
            if part.get_content_type() == "text/html" and is_enough:
                continue
            try:  # even one that is not chosen may hold attachments
                text = "\n\n".join(self._texts(part, depth + 1))
            except PalaceError:
                if not best:
                    raise
                continue
            is_richer |= may_strike and "~~" in text  # a style sheet may have a rule that nothing uses
            if text.strip() and (is_richer or _letters(text) > 2 * _letters(best) or not best.strip()):
                best = text
        return best


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _children(part: Message) -> list[Message]:
    return cast(list[Message], part.get_payload())


def _payload(part: Message) -> bytes:
    data = cast(bytes, part.get_payload(decode=True) or b"")
    is_cut = any(isinstance(defect, InvalidBase64LengthDefect) for defect in part.defects)
    return unbase64(data) if is_cut else data


def _in_stated_charset(part: Message, host: Entry) -> bytes:
    """For another parser, which does not see the part's headers."""
    data, charset = _payload(part), Headers(part, host).parameter("charset")
    return as_unicode(decode(host, data, charset)) if charset else data


def _with_suffix(name: str, kind: str) -> str:
    """Parsers go by the extension."""
    if "." in name or (name and kind == "application/octet-stream"):
        return name
    return (name or "attachment") + (mimetypes.guess_extension(kind) or "")
