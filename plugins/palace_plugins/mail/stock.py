"""Finds the messages in files, and fetches each again when its thread is read."""

import io
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import IO

from palace_core import Entry, PalaceError
from palace_plugins.mail.recognition import (
    FIELD,
    PATCH,
    SEPARATOR,
    Glance,
    is_resaved,
    opening,
    without_length,
)

MAX_MESSAGE_BYTES = 150 * 2**20
_MAX_HEAD_BYTES = 2**20
_SPOOLED_IN_MEMORY = 16 * 2**20
_ESCAPE = re.compile(rb"^>(?=>*From )", re.MULTILINE)
_BLANK_LINE = re.compile(rb"\n\r?\n")


@dataclass(frozen=True, slots=True)
class Place:
    """Where one message lies."""

    file: Entry
    start: int
    size: int
    spooled: bool
    number: int
    """Its position in a mailbox, from 1. It is 0 if the file is this one message."""


class Stock:
    """Threads are read in any order, so a mailbox that cannot seek is copied to a temporary file."""

    @cached_property
    def _spool(self) -> IO[bytes]:
        spool = tempfile.SpooledTemporaryFile(_SPOOLED_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, spool.close)
        return spool

    def scan(self, file: Entry) -> Iterator[tuple[Place, bytes]]:
        """Each message of a file, with its header block."""
        glance = Glance(file)
        first, resaved = opening(glance), is_resaved(glance)
        is_mailbox = bool(SEPARATOR.match(first.partition(b"\n")[0]))
        if not is_mailbox and not FIELD.match(without_length(first)):
            raise PalaceError(
                "it does not open with the headers of a mail; export it again, or mine it with --format text"
            )
        with file.open() as own:
            spooled = resaved or (is_mailbox and not isinstance(own, io.BufferedReader | io.BytesIO))
            stream, start = (self._spool, self._copy(glance, own, resaved)) if spooled else (own, 0)
            if is_mailbox:
                spans = _spans(stream, start, of_patches=bool(PATCH.match(first)))
                for number, (offset, size, head) in enumerate(spans, 1):
                    yield Place(file, offset, size, spooled, number), head
            else:
                head = _BLANK_LINE.split(without_length(stream.read(_MAX_HEAD_BYTES).lstrip()), maxsplit=1)[0]
                size = stream.seek(0, io.SEEK_END) - start if spooled else file.size
                yield Place(file, start, size, spooled, 0), head

    def fetch(self, place: Place) -> bytes:
        if place.size > MAX_MESSAGE_BYTES:
            raise PalaceError(
                f"it is over the limit of {MAX_MESSAGE_BYTES >> 20} MB; save its parts as files"
            )
        if place.spooled:
            position = self._spool.tell()  # a scan may be under way
            data = _read(self._spool, place)
            self._spool.seek(position)
        else:
            with place.file.open() as stream:
                data = _read(stream, place)
        return _ESCAPE.sub(b"", data) if place.number else without_length(data.lstrip())

    def _copy(self, file: Entry, stream: IO[bytes], resaved: bool) -> int:
        """Leave the spool at the start of the copy, and return that."""
        start = self._spool.seek(0, io.SEEK_END)
        marked_only = file.head_bytes.startswith(b"\xef\xbb\xbf") and b"\n" in file.head_bytes
        if resaved and not marked_only:
            with file.open_text() as text:
                for piece in iter(partial(text.read, 2**20), ""):
                    self._spool.write(piece.encode())
        else:
            stream.read(3 if marked_only else 0)
            shutil.copyfileobj(stream, self._spool)
        return self._spool.seek(start)


def _read(stream: IO[bytes], place: Place) -> bytes:
    stream.seek(place.start)
    return stream.read(place.size)


def _spans(stream: IO[bytes], offset: int, of_patches: bool) -> Iterator[tuple[int, int, bytes]]:
    """The start, size and headers of each message. One starts where a header follows a `From ` line."""
    start, separator_at, in_head = None, None, False
    head = bytearray()
    for line in iter(partial(stream.readline, _MAX_HEAD_BYTES), b""):
        if separator_at is not None and FIELD.match(line):
            if start is not None:
                yield start, separator_at - start, bytes(head)
            start, in_head, head = offset, True, bytearray()
        if in_head := in_head and len(head) < _MAX_HEAD_BYTES and line not in (b"\n", b"\r\n"):
            head += line
        separates = line.startswith(b"From ") and SEPARATOR.match(line)
        separator_at = offset if separates and (of_patches or not PATCH.match(line)) else None
        offset += len(line)
    if start is None:
        raise PalaceError('no mail follows its "From " line; mine it with --format text')
    yield start, offset - start, bytes(head)
