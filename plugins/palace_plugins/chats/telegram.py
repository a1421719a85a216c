"""Reads the `result.json` that Telegram Desktop writes, for one chat or for a whole account."""

from datetime import datetime

from palace_core import Document, PalaceError, Turn
from palace_plugins.chats import telegram_text
from palace_plugins.chats.fields import Record, Tally, content_id, identifier, moment, record, records, string
from palace_plugins.chats.messenger import MessengerParser, place

# Users, groups and channels are numbered apart. A supergroup is a channel, and may turn public.
_PEERS = {
    **dict.fromkeys(("personal_chat", "bot_chat", "saved_messages", "replies", "verification_codes"), "user"),
    "private_group": "chat",
    **dict.fromkeys(("private_supergroup", "public_supergroup"), "channel"),
    **dict.fromkeys(("private_channel", "public_channel"), "channel"),
}
_DIRECT = ("personal_chat", "bot_chat")
_LISTS = ("chats", "left_chats")
_ACCOUNT = ("personal_information", "profile_pictures", "stories", "contacts", "frequent_contacts", *_LISTS)
_DELETED = "Deleted Account"


def _is_chat(chat: Record) -> bool:
    if string(chat.get("type")) in _PEERS and isinstance(chat.get("messages"), list):
        return True
    return any(
        {"id", "date", "text"} <= message.keys()
        and message.get("type") in ("message", "service")
        and bool({"from_id", "actor_id", "date_unixtime"} & message.keys())
        for message in records(chat.get("messages"))
    )


class TelegramParser(MessengerParser):
    service = "Telegram"
    marks = (b'"messages"', b'"about"', b'"personal_information"')
    header = ("type", "id")
    within = (*_LISTS, "list")

    def _is_export(self, top: Record) -> bool:
        if any(
            map(_is_chat, [top, *(c for key in _LISTS for c in records(record(top.get(key)).get("list")))])
        ):
            return True
        # An account's contacts come first, and may fill all that is looked at.
        is_signed = "Telegram" in string(top.get("about")) and any(key in top for key in _ACCOUNT)
        has_owner = "user_id" in record(top.get("personal_information"))
        return is_signed or (has_owner and "list" in record(top.get("contacts")))

    def _chat(self, fields: Record, tally: Tally) -> "_Chat":
        return _Chat(fields, tally)


class _Chat:
    def __init__(self, fields: Record, tally: Tally) -> None:
        self._tally, self._id, self._kind = tally, identifier(fields.get("id")), string(fields.get("type"))
        unnamed = f"{_DELETED} {self._id}" if self._kind in _DIRECT else self._kind.replace("_", " ").title()
        self._name = string(fields.get("name"), unnamed.strip(), "telegram")
        self._peer = _PEERS.get(self._kind, "chat") + (self._id or f"#{self._name}")
        self._topics: dict[str, tuple[float, str]] = {}
        """By message, the number and title of its forum topic."""

    def head(self, day: str) -> Document:
        name = f"dm-{self._name}" if self._kind in _DIRECT else self._name
        return Document(
            id=f"telegram:{self._peer}:{day}",
            source=f"telegram/{name}/{day}",
            title=f"{name} {day}",
            date=moment(day),
            wing="telegram",
            channel=name,
        )

    def turn(self, message: Record) -> Turn | None:
        key, time = identifier(message.get("id")), _time(message, "date")
        is_here = identifier(message.get("reply_to_peer_id"), self._peer) == self._peer
        parent = identifier(is_here and message.get("reply_to_message_id"))
        number, topic = self._topic(message, key, parent, time)
        if not (text := self._text(message)):
            return None
        if not time:
            raise PalaceError('it has no valid "date", so it has no day; export the chat again')
        sender = identifier(message.get("from_id"))
        is_bot = self._kind == "bot_chat" and sender in (self._peer, self._id)
        has_link = self._peer.startswith("channel") and self._id.isdigit() and key.isdigit()
        return Turn(
            id=key or content_id(time.isoformat(), sender, text),
            speaker=self._speaker(message, sender),
            text=text,
            role="bot" if is_bot else "user",
            time=time,
            edited=_time(message, "edited"),
            thread=parent if parent and parent != key else None,
            order=(number, *place(time, key)),
            labels={"topic": topic} if topic else {},
            url=f"https://t.me/c/{self._id}/{key}" if has_link else "",
        )

    def _topic(self, message: Record, key: str, parent: str, time: datetime | None) -> tuple[float, str]:
        """No message names its topic: it replies to the notice of its creation, or to another in it."""
        if message.get("action") == "topic_created" and key and time:
            self._topics[key] = (time.timestamp(), string(message.get("title"))[:200])
        elif key and parent in self._topics:
            self._topics[key] = self._topics[parent]
        return self._topics.get(key, (0.0, ""))

    def _text(self, message: Record) -> str:
        kind = string(message.get("type"), "message")
        if kind == "service":
            self._tally.add("housekeeping message of type", string(message.get("action"), "service"))
            return ""
        text = telegram_text.wording(message, self._tally)
        if kind == "unsupported":
            self._tally.add("a message that Telegram Desktop could not export; update it, and export again")
        elif kind != "message":
            self._tally.add("any text was kept of a message of the unknown type", kind)
        elif not text:
            self._tally.add("message without text")
        self._tally["the reactions to a message"] += bool(message.get("reactions"))
        return text

    def _speaker(self, message: Record, sender: str) -> str:
        """A channel's post may be signed. A deleted account keeps its number, which tells it from others."""
        is_deleted = "from" in message and not sender.startswith(("channel", "chat"))
        deleted = f"{_DELETED} {sender.removeprefix('user')}".strip() if is_deleted else ""
        return string(message.get("author"), message.get("from"), deleted, self._name)


def _time(message: Record, key: str) -> datetime | None:
    """`date` is the exporting computer's local time. Old exports date a missing edit to 1970."""
    time = moment(message.get(f"{key}_unixtime")) or moment(message.get(key))
    return time if time and time.year > 1970 else None
