"""Splits a mailbox into messages, and groups them into threads."""

import re
from collections.abc import Iterable, Iterator

from palace_core import Document, Entry, Failure, PalaceError, Parsed, Skip
from palace_plugin_mbox.mail import Mail, read_mail

# `From ann@example.org Tue Mar  4 09:00:00 2025`. The date tells it from prose that was not escaped.
# Some mailers write `From ` alone.
_SEPARATOR = re.compile(rb"From (?:\r?$|.{0,300}\b[A-Z][a-z]{2} +\d+ +\d+:\d\d(?::\d\d|.{0,7} \d{4}))")
_HEADER = re.compile(r"[!-9;-~]+:")
_ESCAPED = re.compile(rb"\A>(?=>*From )")


class MboxParser:
    kind = "chats"

    def sniff(self, entry: Entry) -> float:
        """By content, since Thunderbird's mailboxes have no extension."""
        first, _, rest = ("" if entry.is_dir else entry.head).lstrip().partition("\n")
        return 0.95 if _SEPARATOR.match(first.encode()) and _HEADER.match(rest) else 0

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        mails: dict[str, Mail] = {}
        for number, raw in enumerate(_messages(_lines(entry)), 1):
            try:
                mail = read_mail(raw)
            except (ValueError, RecursionError) as error:
                yield Failure(path=entry.path, reason=f"message {number} is damaged ({error}); mend it")
            else:
                mails.setdefault(mail.turn.id, mail)
        if attachments := sum(mail.attachments for mail in mails.values()):
            yield Skip(path=entry.path, reason="an attachment", count=attachments, part=True)
        for root, thread in _threads(mails).items():
            thread.sort(key=lambda mail: (mail.turn.order, mail.turn.id))
            times = [mail.turn.time for mail in thread if mail.turn.time]
            yield Document(
                id=f"mbox:{root}",
                source=f"mail: {thread[0].topic or root}",
                title=thread[0].topic,
                turns=tuple(mail.turn for mail in thread),
                date=min(times, default=None),
                updated=max(times, default=None),
                wing="mail",
            )


def _lines(entry: Entry) -> Iterator[bytes]:
    """Bytes, since each part names its own charset, unless an editor saved the whole file as Unicode."""
    if entry.head_bytes.lstrip().startswith(b"From "):
        with entry.open() as stream:
            yield from (line.replace(b"\r\n", b"\n") for line in stream)
    else:
        with entry.open_text() as text:
            yield from (line.encode() for line in text)


def _messages(lines: Iterable[bytes]) -> Iterator[bytes]:
    message: list[bytes] | None = None
    for line in lines:
        if _SEPARATOR.match(line):
            if message:
                yield b"".join(message)
            message = []
        elif message is not None:
            message.append(_ESCAPED.sub(b"", line))
        elif line.strip():
            raise PalaceError('it is not an mbox file, which opens with a "From " line. Leave out --format.')
    if message:
        yield b"".join(message)


def _threads(mails: dict[str, Mail]) -> dict[str, list[Mail]]:
    """By the id of each thread's first message, which need not be in this file."""
    threads: dict[str, list[Mail]] = {}
    roots: dict[str, str] = {}
    for key in sorted(mails):
        walked: dict[str, None] = {}
        at = key
        while at not in roots and at not in walked and at in mails and (ancestor := mails[at].ancestor):
            walked[at] = None
            at = ancestor
        root = roots.get(at, at)
        roots |= dict.fromkeys(walked, root)
        threads.setdefault(root, []).append(mails[key])
    return threads
