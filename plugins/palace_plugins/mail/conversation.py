"""Reads the messages of one thread, and makes turns of them."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from palace_core import Entry, Turn
from palace_plugins.mail.body import CUT_SHORT, Body
from palace_plugins.mail.folders import folder_name
from palace_plugins.mail.headers import Headers, parse
from palace_plugins.mail.quotations import Said
from palace_plugins.mail.threads import Envelope, Thread

MAX_LABEL_CHARACTERS = 1000
_GMAIL_LABEL = re.compile(r'"([^"]*)"|([^,]+)')


@dataclass(frozen=True)
class Mail:
    """One copy of a message, without the bytes of its attachments."""

    envelope: Envelope
    speaker: str
    text: str
    attached: str
    """The lines that name its attachments."""
    has_attachments: bool
    people: str
    labels: dict[str, list[str]]
    left_out: Counter[str]

    @property
    def path(self) -> str:
        return self.envelope.place.file.path


def read_mail(envelope: Envelope, data: bytes, host: Entry) -> Mail:
    message = parse(data)
    headers, body = Headers(message, host), Body(message, host)
    if not (data.endswith(b"\n") or message.get_payload()):  # it ends inside a header
        body.left_out[CUT_SHORT] = 1
    people = {"from": [headers.sender()], "to": headers.people("to"), "cc": headers.people("cc")}
    gmail_labels = ["".join(found) for found in _GMAIL_LABEL.findall(headers.text("x-gmail-labels"))]
    labels = {
        **{role: [address.lower() or name for name, address in each] for role, each in people.items()},
        "subject": [envelope.topic],
        "list": headers.ids("list-id")[:1],
        "folder": gmail_labels or [folder_name(envelope.place.file, bool(envelope.place.number))],
    }
    return Mail(
        envelope,
        speaker=next(filter(None, people["from"][0]), ""),
        text=body.text,
        attached=body.names,
        has_attachments=bool(body.attachments),
        people=" ".join(f"{name} {address}" for each in people.values() for name, address in each),
        labels={name: [value[:MAX_LABEL_CHARACTERS] for value in values] for name, values in labels.items()},
        left_out=body.left_out,
    )


@dataclass(frozen=True)
class Spoken:
    turn: Turn
    copies: list[Mail]
    is_trimmed: bool


def title_of(thread: Thread) -> str:
    first = sorted(thread.envelopes, key=lambda envelope: envelope.id != thread.root)
    return next((envelope.topic for envelope in first if envelope.topic), "")[:MAX_LABEL_CHARACTERS]


def conversation(thread: Thread, mails: Sequence[Mail]) -> list[Spoken]:
    versions, title = _versions(mails), title_of(thread)
    said = Said(" ".join(f"{mail.people} {mail.envelope.topic}" for mail in mails))
    orders = _orders(thread)
    spoken, heard = [], set()
    for key, copies in versions.items():
        mail, parent = copies[0], thread.parents.get(copies[0].envelope.id)
        if parent in versions and parent not in heard:  # a clock was wrong
            said.hear(versions[parent][0].text)
        heard |= {key, parent}
        news, time = said.news_in(mail.text), mail.envelope.time
        topic = mail.envelope.topic
        subject = topic if topic != title or not (news or mail.attached) else ""
        cut = len(mail.text) - len(news)
        turn = Turn(
            id=key,
            speaker=mail.speaker,
            text="\n\n".join(filter(None, (subject, news, mail.attached))),
            time=time,
            # Of two copies the palace keeps the later edit, which must be the one that repeats less.
            edited=time + timedelta(microseconds=min(cut, 999_999)) if time and cut > 0 else None,
            thread=parent,
            order=orders[mail.envelope.id],
            labels={name: [v for copy in copies for v in copy.labels[name]] for name in mail.labels},
        )
        spoken.append(Spoken(turn, copies, news != mail.text))
    return sorted(spoken, key=lambda each: (each.turn.order, each.turn.id))


def _versions(mails: Sequence[Mail]) -> dict[str, list[Mail]]:
    """Copies by turn id, the fullest first. A list adds a footer; a broken mailer uses an id twice."""
    by_id: dict[str, list[Mail]] = {}
    for mail in mails:
        by_id.setdefault(mail.envelope.id, []).append(mail)
    versions: dict[str, list[Mail]] = {}
    for key, copies in by_id.items():
        copies.sort(key=lambda mail: (-len(mail.text) - len(mail.attached), mail.text))
        fullest = "".join(copies[0].text.split()) if len(copies) > 1 else ""
        for mail in copies:
            words = "".join(mail.text.split()) if len(copies) > 1 else ""
            is_copy = words in fullest and mail.envelope.time == copies[0].envelope.time
            mark = "" if is_copy else "#" + hashlib.sha256(words.encode()).hexdigest()[:8]
            versions.setdefault(key + mark, []).append(mail)
    return dict(sorted(versions.items(), key=lambda item: item[1][0].envelope.rank))


def _orders(thread: Thread) -> dict[str, tuple[float, float]]:
    """By time, but never before the message that it answers."""
    times = {envelope.id: envelope.rank[0] for envelope in thread.envelopes}
    orders: dict[str, tuple[float, float]] = {}
    for start in times:
        waiting, key = [], start
        while key in times and key not in orders:
            waiting.append(key)
            key = thread.parents.get(key, "")
        time, step = orders.get(key, (-1, 0))
        for key in reversed(waiting):
            time, step = orders[key] = (times[key], 0) if times[key] > time else (time, step + 1)
    return orders
