"""Tells mail from other files."""

import re

from palace_core import Entry

# `From ann@example.org Tue Mar  4 09:00:00 2025`. The date tells it from prose that was not escaped.
SEPARATOR = re.compile(rb"From (?:-? ?\r?$|.{0,300}\b[A-Z][a-z]{2},? +\d+ .{0,12}\d:\d\d)")
FIELD = re.compile(rb"([A-Za-z][!-9;-~]{0,100})[ \t]?:")
# `git format-patch` opens a commit with this fixed date.
PATCH = re.compile(rb"From \w+ Mon Sep 17 00:00:00 2001")
MESSAGE_SUFFIXES = {".eml", ".emlx"}
MAILBOX_SUFFIXES = {".mbox", ".mbx", ".mbs"}
_FIELD_END = re.compile(rb"\n(?![ \t])")
_PATCH_SUFFIXES = {".patch", ".diff"}
_AUTHORED = {b"from", b"to", b"subject", b"date"}
_MACHINE_MADE = {b"message-id", b"received", b"return-path", b"mime-version", b"content-type"}
DELIVERED = ("cur", "new")


def is_mail(entry: Entry) -> bool:
    """Mostly by content: Thunderbird's mailboxes have no extension, and a list's archives end in `.txt`."""
    if entry.is_dir or entry.is_archive or entry.suffix in _PATCH_SUFFIXES:
        return False
    named = entry.suffix in MESSAGE_SUFFIXES | MAILBOX_SUFFIXES
    head = opening(entry)
    if SEPARATOR.match(head.partition(b"\n")[0]):
        fields = field_names(head.partition(b"\n")[2])
        return bool(fields & (_AUTHORED | _MACHINE_MADE)) and (named or not PATCH.match(head))
    if named or is_delivered(entry):
        return bool(field_names(without_length(head)) & (_AUTHORED | _MACHINE_MADE))
    if entry.suffix in ("", ".txt") or entry.suffix[1:].isdigit():
        fields = field_names(head)
        return {b"from", b"date"} <= fields and bool(fields & {b"message-id", b"received"})
    return False


def opening(entry: Entry) -> bytes:
    return (entry.head.encode() if is_resaved(entry) else entry.head_bytes).lstrip()


def is_resaved(entry: Entry) -> bool:
    """An editor gave the whole file a byte order mark, a wide encoding or old Mac line ends."""
    head = entry.head_bytes
    marked = head.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"))
    return marked or b"F\0r\0o\0m\0" in head or (b"\r" in head and b"\n" not in head)


def without_length(data: bytes) -> bytes:
    """Apple's `.emlx` states the message's length on a line of its own, and puts its own notes after it."""
    stated = re.match(rb"(\d{1,10}) *\r?\n", data)
    if not stated:
        return data
    notes = data.rfind(b"<?xml", stated.end() + int(stated[1]) - 2)
    return data[stated.end() : notes if notes > 0 else None]


def field_names(head: bytes) -> set[bytes]:
    names, start = set(), 0
    while field := FIELD.match(head, start):
        names.add(field[1].lower())
        start = end.end() if (end := _FIELD_END.search(head, start)) else len(head)
    return names


class Glance(Entry):
    """Another's file. What is read of it is cached here, and so does not pile up in a long listing."""

    def __init__(self, entry: Entry) -> None:
        super().__init__(entry.path, parent=entry.parent, is_dir=entry.is_dir, size=entry.size)
        self.is_archive = entry.is_archive
        vars(self)["open"] = entry.open


def is_delivered(entry: Entry) -> bool:
    """Whether it lies in a Maildir. A project may have a folder `new` too, but names its files otherwise."""
    if entry.is_dir or entry.parent is None or entry.parent.name not in DELIVERED:
        return False
    return entry.name[:1].isdigit() or entry.suffix in {*MESSAGE_SUFFIXES, ""} or "2," in entry.name
