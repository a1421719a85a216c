"""A message's parts, and their headers as a reader sees them."""

import base64
import binascii
import re
from contextlib import suppress
from datetime import UTC, datetime
from email.message import Message
from email.parser import BytesParser
from email.policy import Compat32
from email.utils import parsedate_to_datetime
from itertools import groupby

from palace_core import Entry
from palace_plugins.mail.charsets import decode

ENCODED_MESSAGE = "application/x-encoded-message"
_MAX_MIME_HEADER = 8000
_WORD = re.compile(r"=\?([^?\s]{1,40})\?([bq])\?([^?]*)\?=", re.IGNORECASE)
_ID = re.compile(r"<([^<>]{1,900})>")
_PERSON = re.compile(
    r'(?:"(?:[^"\\]|\\.){0,300}"|<[^<>]{0,300}>|\([^()]{0,300}\)|=\?[^\s]{0,300}?\?=|[^,;])+'
)
_PREFIX = re.compile(
    r"(\[[^\[\]]{1,60}\]\s*)?(?:(?P<reply>re|aw|sv|antw|回复|回覆|答复|答覆|返信)|fwd?|wg|tr|转发|轉寄|転送)"
    r"\s?(?:\[\d+\])?\s?[:：]\s*",
    re.IGNORECASE,
)


class Part(Message):
    def get_content_type(self) -> str:
        """The standard forbids a message in base64, and the library would take its code for headers."""
        kind = super().get_content_type()
        encoding = str(self.get("content-transfer-encoding", "")).lower()
        if kind in ("message/rfc822", "message/global"):
            return ENCODED_MESSAGE if encoding in ("base64", "quoted-printable") else kind
        return "text/plain" if kind.startswith("message/") else kind  # a report of delivery is text


class _Raw(Compat32):
    """Gives headers unfolded, but with their bytes as they came."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        # The library splits parameters in quadratic time.
        kept = value[:_MAX_MIME_HEADER] if name.lower().startswith("content-") else value
        return kept.replace("\r", "").replace("\n", "").strip()


def parse(data: bytes, headers_only: bool = False) -> Message:
    return BytesParser(Part, policy=_Raw()).parsebytes(data, headersonly=headers_only)


def unbase64(code: bytes) -> bytes:
    """As much as there is: the end may be cut off, or pieces padded one by one."""
    pieces = re.split(rb"=+", re.sub(rb"[^A-Za-z0-9+/=]+", b"", code))
    return b"".join(base64.b64decode((p[:-1] if len(p) % 4 == 1 else p) + b"==") for p in pieces if p)


class Headers:
    def __init__(self, part: Message, host: Entry) -> None:
        self._part, self._host = part, host

    def text(self, name: str) -> str:
        return self._words(self._written(self._part.get(name, "")))

    def ids(self, name: str) -> list[str]:
        written = self.text(name)
        found = _ID.findall(written) or ([written] if written and " " not in written else [])
        return [key for each in found if (key := each.replace(" ", ""))]

    def people(self, name: str) -> list[tuple[str, str]]:
        """Names and addresses. They are split first, since a decoded name may hold a comma."""
        written = ", ".join(map(self._written, self._part.get_all(name, [])))
        people = (_person(found.strip()) for found in _PERSON.findall(written))
        return [(self._words(who).strip("'\" "), self._words(at)) for who, at in people if who or at]

    def sender(self) -> tuple[str, str]:
        name, address = _person(self._written(self._part.get("from") or self._part.get("sender", "")))
        if not name:
            name, address = _person(self._words(address))  # some encode the address along with the name
        return self._words(name).strip("'\" "), address

    def time(self) -> datetime | None:
        for written in (self.text("date"), self.text("received").rpartition(";")[2].strip()):
            for read in (parsedate_to_datetime, datetime.fromisoformat):
                with suppress(ValueError, OverflowError, IndexError):
                    time = read(written[:200])
                    if 1970 <= time.year < 9999:
                        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        return None

    def file_name(self) -> str:
        given = self.parameter("filename", "content-disposition") or self.parameter("name")
        return given.replace("\\", "/").rpartition("/")[2][-200:]

    def parameter(self, name: str, header: str = "content-type") -> str:
        value = None
        with suppress(TypeError, ValueError):  # its pieces are numbered wrongly
            value = self._part.get_param(name, header=header)
        if isinstance(value, tuple):
            charset, _, text = value
            data = b"".join(c.encode("latin-1" if c <= "\xff" else "utf-8", "surrogateescape") for c in text)
            return self._words(decode(self._host, data, charset))
        return self._words(self._written(value or ""))

    def _written(self, value: str) -> str:
        """Raw bytes in a header are in the charset of the body, if anything says."""
        if value.isascii() and "\x1b" not in value:
            return value
        stated = re.search(
            r'charset="?([\w-]+)', " ".join(p.get("content-type", "") for p in self._part.walk())
        )
        return decode(self._host, value.encode("utf-8", "surrogateescape"), stated and stated[1])

    def _words(self, text: str) -> str:
        """Neighbouring encoded words are joined as bytes, since mailers split characters between them."""
        pieces: list[tuple[str | None, bytes]] = []
        end = 0
        for word in _WORD.finditer(text):
            if (between := text[end : word.start()]).strip() or not end:
                pieces.append((None, between.encode()))
            code = word[3].encode()
            data = unbase64(code) if word[2] in "bB" else binascii.a2b_qp(code, header=True)
            pieces.append((word[1].lower(), data))
            end = word.end()
        runs = ((label, b"".join(data for _, data in run)) for label, run in groupby(pieces, lambda p: p[0]))
        decoded = (decode(self._host, data, label) if label else data.decode() for label, data in runs)
        return " ".join(("".join(decoded) + text[end:]).split())


def _person(written: str) -> tuple[str, str]:
    """`Ann <ann@a.org>`, `ann@a.org (Ann)`, or a list archive's `ann at a.org (Ann)`."""
    if written.endswith(")") and "<" not in written:
        address, _, name = written[:-1].partition("(")
        return name, address.strip().replace(" at ", "@")
    name, bracket, address = written.rpartition("<")
    if not bracket:
        return "", written
    return re.sub(r"\\(.)", r"\1", name.strip()), address.partition(">")[0].strip()


def topic_of(subject: str) -> tuple[str, bool]:
    """The subject without `Re:` and `Fwd:`, and whether it says that it is a reply."""
    start, tag, is_reply = 0, "", False
    while prefix := _PREFIX.match(subject, start):
        is_reply = is_reply or (not start and bool(prefix["reply"]))
        start, tag = prefix.end(), prefix[1] or tag
    return subject[start:] if subject.startswith(tag.strip(), start) else tag + subject[start:], is_reply
