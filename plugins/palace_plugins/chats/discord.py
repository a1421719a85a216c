"""Reads the JSON that DiscordChatExporter writes: a file for each channel, thread or forum post."""

from palace_core import Document, PalaceError, Turn
from palace_plugins.chats import discord_text
from palace_plugins.chats.fields import Record, Tally, content_id, identifier, moment, record, string
from palace_plugins.chats.messenger import MessengerParser, place

# The exporter writes Discord's number for a type that it has no name for.
_CONTENT = {
    *("", "Default", "Reply", "ChatInputCommand", "ThreadStarterMessage", "ContextMenuCommand", "PollResult"),
    *("0", "19", "20", "21", "23", "46"),
}
_HOUSEKEEPING = {
    *("RecipientAdd", "RecipientRemove", "Call", "ChannelNameChange", "ChannelIconChange"),
    *("ChannelPinnedMessage", "GuildMemberJoin", "ThreadCreated"),
    *map(str, (*range(1, 19), 22, *range(24, 33), *range(36, 40), 44)),
}
_THREADS = {"GuildNewsThread", "GuildPublicThread", "GuildPrivateThread", "10", "11", "12"}
_NO_GUILD = "0"


class DiscordParser(MessengerParser):
    service = "Discord"
    marks = (b'"guild"',)
    header = ("guild", "channel")

    def _is_export(self, top: Record) -> bool:
        named = all("name" in record(top.get(key)) for key in self.header)
        return named and (isinstance(top.get("messages"), list) or "dateRange" in top)

    def _chat(self, fields: Record, tally: Tally) -> "_Channel":
        return _Channel(record(fields.get("guild")), record(fields.get("channel")), tally)


class _Channel:
    def __init__(self, guild: Record, channel: Record, tally: Tally) -> None:
        self._tally, self._id, kind = tally, identifier(channel.get("id")), identifier(channel.get("type"))
        self._name = string(channel.get("name"), self._id, "discord")
        self._guild, guild_id = string(guild.get("name")), identifier(guild.get("id"))
        self._is_direct = guild_id == _NO_GUILD or kind.startswith("Direct")
        # A thread's "category" is the channel that it lies in.
        self._parent = string(channel.get("category"), self._name) if kind in _THREADS else ""
        site = "@me" if self._is_direct else guild_id
        self._url = f"https://discord.com/channels/{site}/{self._id}" if site and self._id.isdigit() else ""

    def head(self, day: str) -> Document:
        key = f"discord:{self._id or f'{self._guild}#{self._name}'}"
        if self._parent:
            return Document(
                id=key,
                source=f"{self._guild}/#{self._parent}/{self._name}".lstrip("/"),
                title=self._name,
                wing="discord",
                channel=self._parent,
                labels={"topic": self._name[:200]},
                url=self._url,
            )
        label = f"dm-{self._name}" if self._is_direct else f"#{self._name}"
        return Document(
            id=f"{key}:{day}",
            source=f"{'' if self._is_direct else self._guild}/{label}/{day}".lstrip("/"),
            title=f"{label} {day}",
            date=moment(day),
            wing="discord",
            channel=label if self._is_direct else self._name,
        )

    def turn(self, message: Record) -> Turn | None:
        if not (text := self._text(message)):
            return None
        if not (time := moment(message.get("timestamp"))):
            raise PalaceError('it has no valid "timestamp", so it has no day; export the chat again')
        author = record(message.get("author"))
        speaker, key = discord_text.name_of(author), identifier(message.get("id"))
        return Turn(
            id=key or content_id(time.isoformat(), speaker, text),
            speaker=speaker,
            text=text,
            role="bot" if author.get("isBot") is True else "user",
            time=time,
            edited=moment(message.get("timestampEdited")),
            thread=parent if (parent := self._answered(message)) and parent != key else None,
            order=place(time, key),
            url=f"{self._url}/{key}" if self._url and key.isdigit() else "",
        )

    def _text(self, message: Record) -> str:
        kind = identifier(message.get("type"))
        if kind in _HOUSEKEEPING:
            self._tally.add("housekeeping message of type", kind)
            return ""
        text = discord_text.wording(message, self._tally)
        if kind not in _CONTENT:
            self._tally.add("any text was kept of a message of the unknown type", kind)
        elif not text:
            self._tally.add("message without text (the exporter leaves out polls, and a thread's opening)")
        self._tally["the reactions to a message"] += bool(message.get("reactions"))
        return text

    def _answered(self, message: Record) -> str:
        """A thread has the id of the message that began it. Forwards and crossposts have references too."""
        reference = record(message.get("reference"))
        is_here = identifier(reference.get("channelId"), self._id) == self._id
        is_reply = is_here and reference.get("type") != "Forward" and not message.get("forwardedMessage")
        return identifier(is_reply and reference.get("messageId"), self._parent and self._id)
