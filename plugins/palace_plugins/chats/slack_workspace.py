"""Who and what a Slack export's ids stand for, as its lists of users and channels tell."""

import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field

from palace_core import Entry, PalaceError
from palace_plugins.chats import stamp
from palace_plugins.chats.fields import Record, listed, record, string
from palace_plugins.chats.stream import Items

USER_LISTS = ("org_users.json", "users.json")
CHANNEL_LISTS = ("channels.json", "groups.json", "mpims.json", "dms.json")
_DIRECT = ("mpims.json", "dms.json")


@dataclass(frozen=True)
class Channel:
    name: str
    id: str = ""
    listed_in: str = "channels.json"
    members: tuple[str, ...] = ()

    @property
    def is_direct(self) -> bool:
        return self.listed_in in _DIRECT


@dataclass
class Workspace:
    users: dict[str, str] = field(default_factory=dict)
    channels: dict[str, Channel] = field(default_factory=dict)
    """By id, and by folded name."""
    own_channels: list[Channel] = field(default_factory=list)
    team: str = ""
    """Set in an Enterprise Grid export, whose teams can use the same channel names."""

    def channel(self, name: str) -> Channel | None:
        return self.channels.get(name) or self.channels.get(folded(name))


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def person_name(user: Record) -> str:
    """From an item of `users.json`, or from a message's `user_profile`."""
    profile = record(user.get("profile")) or user
    names = (profile.get("display_name"), user.get("real_name"), profile.get("real_name"), user.get("name"))
    return string(*names).strip()


def load(folder: Entry | None) -> Workspace:
    """Read the lists in an export's top folder, and for a Grid team those of its organisation."""
    workspace, teams = Workspace(), folder and folder.above
    organisation = teams.above if teams and teams.name.lower() == "teams" else None
    if folder and organisation and any(map(organisation.child, USER_LISTS + CHANNEL_LISTS)):
        workspace = load(organisation)
        workspace.team, workspace.own_channels = folder.name, []
        workspace.channels = {key: c for key, c in workspace.channels.items() if key == c.id}
    for name in USER_LISTS:
        workspace.users |= {string(u.get("id")): person_name(u) for u in _listing(folder, name)}
    for name in CHANNEL_LISTS:
        for item in _listing(folder, name):
            # In palace's own exports the members are only the speakers, which states no fact.
            members = [] if stamp.KEY in item else map(string, listed(item.get("members")))
            key = string(item.get("id"))
            channel = Channel(string(item.get("name"), key), key, name, tuple(filter(None, members)))
            workspace.channels |= {folded(channel.name): channel, key: channel}
            workspace.own_channels.append(channel)
    workspace.users = {key: name for key, name in workspace.users.items() if key and name}
    workspace.channels.pop("", None)
    return workspace


def _listing(folder: Entry | None, name: str) -> list[Record]:
    items: list[Record] = []
    with suppress(PalaceError, OSError):  # the list's own turn as a side file reports this
        entry = folder.child(name) if folder else None
        for item in Items(entry) if entry else ():
            items.append(record(item))
    return items
