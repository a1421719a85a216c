"""The words that a reader saw in a Discord message."""

import re

from palace_plugins.chats.fields import Record, Tally, file_note, identifier, joined, record, records, string
from palace_plugins.chats.messenger import link

# Left as they are by the exporter's `--markdown false`.
_MARKUP = re.compile(r"<@!?(\d{1,20})>|<a?(:\w{1,32}:)\d{1,20}>")
_ADDRESS = re.compile(r"https?://")


def name_of(user: Record) -> str:
    return identifier(user.get("nickname"), user.get("name"), user.get("id"), "unknown")


def wording(message: Record, tally: Tally) -> str:
    pieces = [_body(message, record(message.get("author")).get("isBot") is True, tally)]
    if used := record(message.get("interaction")):
        pieces.insert(0, f"[{name_of(record(used.get('user')))} used /{string(used.get('name'))}]")
    if forwarded := _body(record(message.get("forwardedMessage")), False, tally):
        pieces += ["[forwarded from another message]", forwarded]
    names = {identifier(user.get("id")): f"@{name_of(user)}" for user in records(message.get("mentions"))}
    return _MARKUP.sub(lambda found: found[2] or names.get(found[1], found[0]), joined(pieces, "\n"))


def _body(message: Record, by_bot: bool, tally: Tally) -> str:
    content = string(message.get("content"))
    pieces = [content]
    for embed in records(message.get("embeds")):
        # People cannot write embeds. Discord adds them for links, at times under another address.
        address = string(embed.get("url"))
        if (address and address in content) or (not by_bot and _ADDRESS.search(content)):
            tally.add("link preview")
        else:
            pieces.append(_embed(embed))
    pieces += [file_note(string(file.get("fileName"))) for file in records(message.get("attachments"))]
    pieces += [f"[sticker: {string(sticker.get('name'))}]" for sticker in records(message.get("stickers"))]
    return joined(pieces, "\n")


def _embed(embed: Record) -> str:
    fields = [(string(f.get("name")), identifier(f.get("value"))) for f in records(embed.get("fields"))]
    if "poll_question_text" in (named := dict(fields)):
        return _poll_result(named)
    pieces = [
        string(record(embed.get("author")).get("name")),
        link(string(embed.get("title")), string(embed.get("url"))),
        string(embed.get("description")),
        # A field that only makes a gap is named with a zero-width space.
        *(joined((part.strip("\u200b") for part in field), ": ") for field in fields),
        string(record(embed.get("footer")).get("text")),
    ]
    return joined(pieces, "\n")


def _poll_result(fields: dict[str, str]) -> str:
    votes = f"{fields.get('victor_answer_votes', '?')} of {fields.get('total_votes', '?')} votes"
    winner = string(fields.get("victor_answer_text"), fields.get("victor_answer_emoji_name"))
    outcome = f"Winner: {winner} ({votes})" if winner else "No winner"
    return f"[poll closed: {fields['poll_question_text']}]\n{outcome}"
