"""What the headers of a message say of its place, and the threads that follow from that."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from sys import intern

from palace_plugins.mail.headers import Headers, topic_of
from palace_plugins.mail.stock import Place, Stock

_SAME_TOPIC_SECONDS = 30 * 86400
# The first 22 bytes of Outlook's Thread-Index name the conversation.
_THREAD_INDEX_CHARACTERS = 29


@dataclass(frozen=True, slots=True)
class Envelope:
    """All that is held of a message until its thread is read."""

    place: Place
    id: str
    ancestors: tuple[str, ...]
    """The oldest first."""
    time: datetime | None
    topic: str
    is_reply: bool
    conversation: str
    """Gmail's or Outlook's own id for its thread."""

    @property
    def rank(self) -> tuple[float, str]:
        """The same in every mailbox."""
        return self.time.timestamp() if self.time else 0, self.id


@dataclass(frozen=True, eq=False)
class Thread:
    root: str
    """The id of its first message, which need not be at hand."""
    envelopes: list[Envelope]
    """By rank. Copies of a message have the same id."""
    parents: dict[str, str]


def envelope_of(place: Place, headers: Headers, stock: Stock) -> Envelope:
    own = next(iter(headers.ids("message-id")), None) or _made_up_id(headers, stock.fetch(place))
    named = headers.ids("references") + headers.ids("in-reply-to")[:1]
    ancestors = tuple(intern(key) for key in dict.fromkeys(named) if key != own)
    conversation = headers.text("x-gm-thrid") or headers.text("thread-index")[:_THREAD_INDEX_CHARACTERS]
    topic, is_reply = topic_of(headers.text("subject"))
    return Envelope(place, intern(own), ancestors, headers.time(), intern(topic), is_reply, conversation)


def _made_up_id(headers: Headers, data: bytes) -> str:
    """From what every copy has alike: mail programs add headers, and change line ends."""
    body = b"".join(re.split(rb"\n\r?\n", data, maxsplit=1)[1:])
    said = "\0".join(headers.text(name) for name in ("from", "date", "subject")).encode()
    return hashlib.sha256(said + body.translate(None, b"> \t\r\n")).hexdigest()[:32]


def threads_of(envelopes: Sequence[Envelope]) -> list[Thread]:
    """The oldest first."""
    ranked = sorted(envelopes, key=lambda envelope: envelope.rank)
    parents = _stated_parents(ranked)
    _adopt_orphans(ranked, parents)
    roots: dict[str, str] = {}
    members = defaultdict(list)
    for envelope in ranked:
        members[_root(envelope.id, parents, roots)].append(envelope)
    return [Thread(root, held, parents) for root, held in members.items()]


def _stated_parents(ranked: Sequence[Envelope]) -> dict[str, str]:
    """A message's word on its own parent counts first. Others tell those of absent messages."""
    parents = {envelope.id: envelope.ancestors[-1] for envelope in reversed(ranked) if envelope.ancestors}
    for envelope in ranked:
        for parent, child in pairwise(envelope.ancestors):
            parents.setdefault(child, parent)
    return parents


def _adopt_orphans(ranked: Sequence[Envelope], parents: dict[str, str]) -> None:
    """A reply that names no parent follows the last message of its conversation, or else of its subject."""
    by_conversation: dict[str, Envelope] = {}
    by_topic: dict[str, Envelope] = {}
    seen: set[str] = set()
    for envelope in ranked:
        earlier, alike = by_conversation.get(envelope.conversation), by_topic.get(envelope.topic)
        if not earlier and envelope.is_reply and alike:
            earlier = alike if envelope.rank[0] - alike.rank[0] <= _SAME_TOPIC_SECONDS else None
        if earlier and envelope.id not in seen:
            parents.setdefault(envelope.id, earlier.id)
        seen.add(envelope.id)
        if envelope.conversation:
            by_conversation[envelope.conversation] = envelope
        if envelope.topic:
            by_topic[envelope.topic] = envelope


def _root(key: str, parents: dict[str, str], roots: dict[str, str]) -> str:
    """A loop is opened at its lowest id, wherever it is entered."""
    walked: dict[str, int] = {}
    while key not in roots and key not in walked and key in parents:
        walked[key] = len(walked)
        key = parents[key]
    if key in walked:
        key = min(list(walked)[walked[key] :])
        del parents[key]
    root = roots.get(key, key)
    roots.update(dict.fromkeys(walked, root))
    return root
