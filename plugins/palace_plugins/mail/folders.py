"""How mail programs lay out their folders."""

import re
from collections.abc import Iterator
from contextlib import suppress

from palace_core import Entry, PalaceError
from palace_plugins.mail.recognition import (
    DELIVERED,
    MAILBOX_SUFFIXES,
    MESSAGE_SUFFIXES,
    Glance,
    is_delivered,
    is_mail,
)

_BOOKKEEPING = re.compile(
    r"\..*|dovecot.*|courier.*|maildirfolder|maildirsize|subscriptions|(?:.*\.)?palace\.json"
)
_MAX_DEPTH = 20


def holds_only_messages(folder: Entry, depth: int = 0) -> bool:
    """A Maildir, or a folder of `.eml` files, with any more of them inside. It is judged by names."""
    if folder.name in DELIVERED and (files := [file for file in folder.children() if not _is_aside(file)]):
        return all(map(is_delivered, files)) and any(map(_looks_like_mail, files[:3]))
    found = False
    for child in folder.children():
        if _is_aside(child):
            continue
        if not child.is_dir and child.suffix not in MESSAGE_SUFFIXES:
            return False
        if not child.is_dir or (depth < _MAX_DEPTH and holds_only_messages(child, depth + 1)):
            found = True
        elif not _is_bare(child):
            return False
    return found


def messages_in(folder: Entry) -> Iterator[tuple[Entry, str | None]]:
    """Each file below such a folder, with the reason why it is not read, if there is one."""
    for child in folder.children():
        if _is_aside(child):
            yield child, child.skip or "a mail program's own file"
        elif child.is_dir:
            yield from messages_in(child)
        else:
            yield child, None


def mail_beside(folder: Entry) -> Iterator[Entry]:
    """The mail among the other files of a folder."""
    for child in folder.children():
        if child.is_dir and not child.skip and child.suffix == ".mbox":
            with suppress(OSError, PalaceError):
                yield from filter(_looks_like_mail, filter(None, [child.child("mbox")]))
        elif not child.is_dir and not child.skip and _looks_like_mail(child):
            yield child


def home_of(entry: Entry) -> Entry | None:
    """The folder in which a file has its siblings. Apple Mail exports a mailbox as `Inbox.mbox/mbox`."""
    return entry.parent.parent if entry.parent and _is_apples(entry) else entry.parent


def folder_name(entry: Entry, is_mailbox: bool) -> str:
    """What the mail program calls the folder that a message is in."""
    if entry.parent and _is_apples(entry):
        return entry.parent.name.rpartition(".")[0]
    if is_mailbox:
        return entry.name.rpartition(".")[0] if entry.suffix in {*MAILBOX_SUFFIXES, ".txt"} else entry.name
    if entry.parent and is_delivered(entry) and (maildir := entry.parent.above):
        name = re.sub(r"&([\w+,]*)-", _from_imap, maildir.name, flags=re.ASCII)
        if name.startswith("."):
            return name[1:].replace(".", "/")
        return "Inbox" if name.lower() in ("maildir", "") else name
    return ""


def _from_imap(shifted: re.Match[str]) -> str:
    """IMAP spells names in its own kind of UTF-7."""
    return f"+{shifted[1].replace(',', '/')}-".encode().decode("utf-7", "replace") if shifted[1] else "&"


def _looks_like_mail(entry: Entry) -> bool:
    """As `is_mail`, for a file whose faults are not ours to report."""
    try:
        return is_mail(Glance(entry))
    except (OSError, PalaceError):
        return False


def _is_apples(entry: Entry) -> bool:
    return entry.name == "mbox" and entry.parent is not None and entry.parent.suffix == ".mbox"


def _is_aside(entry: Entry) -> bool:
    """Excluded, or the mail program's bookkeeping."""
    if entry.skip:
        return True
    if entry.is_dir:  # a Maildir's `tmp` holds what has not fully arrived
        return entry.name == "tmp" and entry.parent is not None and any(map(entry.parent.child, DELIVERED))
    return entry.suffix not in MESSAGE_SUFFIXES and bool(_BOOKKEEPING.fullmatch(entry.name.lower()))


def _is_bare(folder: Entry) -> bool:
    """A subfolder with no mail in it yet."""
    return all(_is_aside(child) or (child.is_dir and not child.children()) for child in folder.children())
