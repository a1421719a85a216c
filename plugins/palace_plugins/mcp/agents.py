"""The tools for an agent's own memory: its wake-up, its config and its diary."""

from typing import Annotated

from pydantic import AliasChoices, Field

from palace_core import Palace, UsageError, slug
from palace_plugins.mcp.arguments import Limit, Offset, check_labels, place
from palace_plugins.mcp.replies import TEXT_BYTES, Paged, Quoting, Reply, clip, fitting, page


class Woken(Quoting):
    text: str
    tokens: int


class Shorthand(Reply):
    aaak_spec: str


class Profile(Reply):
    name: str
    focus: str
    wing: str


class Profiles(Paged, Quoting):
    agents: list[Profile]


class Focused(Profile):
    success: bool


class Written(Reply):
    success: bool
    entry_id: str
    agent: str
    topic: str
    timestamp: str


class Entry(Reply):
    entry_id: str
    date: str
    timestamp: str
    topic: str
    content: str
    truncated: bool = False


class Diary(Paged, Quoting):
    agent: str
    entries: list[Entry]
    showing: int
    known_agents: list[str] = Field(default_factory=list)


def wake_up(
    palace: Palace,
    wing: str | None = None,
    tokens: Annotated[int, Field(ge=1, le=3000)] = 170,
    aaak: bool = False,
) -> Woken:
    """The user, the project, what holds now, and where work stopped. Call at a session's start."""
    woken = palace.wake_up(place(palace, wing)[0], tokens, aaak=aaak)
    return Woken(text=woken.text, tokens=woken.tokens)


def get_aaak_spec(palace: Palace) -> Shorthand:
    """How to read AAAK, the shorthand that wake_up and get_closet use with aaak=true."""
    return Shorthand(aaak_spec=palace.aaak_spec())


def list_agents(palace: Palace, offset: Offset = 0) -> Profiles:
    """The agents that use this palace, each with its focus and its diary's wing."""
    agents = [Profile(name=a.name, focus=clip(a.focus, 2000), wing=a.wing) for a in palace.agents()]
    shown, paging = page(agents, len(agents), offset, len(agents))
    return Profiles(agents=shown, **paging)


def set_agent(palace: Palace, agent_name: str, focus: str) -> Focused:
    """Set what an agent is for."""
    check_labels(agent_name=agent_name, focus=focus)
    agent = palace.agent(agent_name, focus)
    return Focused(success=True, name=agent.name, focus=agent.focus, wing=agent.wing)


def diary_write(
    palace: Palace,
    agent_name: str,
    entry: Annotated[str, Field(validation_alias=AliasChoices("entry", "content"))],
    topic: str = "general",
    wing: str | None = None,
) -> Written:
    """Add an entry to an agent's diary: what happened, what was decided, what to remember."""
    check_labels(agent_name=agent_name, topic=topic)
    written = palace.write_diary(agent_name, entry, topic or "general", wing=wing)
    return Written(
        success=True, entry_id=written.id, agent=written.agent, topic=written.topic, timestamp=written.date
    )


def diary_read(
    palace: Palace, agent_name: str, last_n: Limit = 10, wing: str | None = None, offset: Offset = 0
) -> Diary:
    """An agent's diary, newest first. get_drawer(entry_id) gives the whole of a truncated entry."""
    if not (agent := slug(agent_name)):
        raise UsageError("an agent's name needs a letter or a digit.")
    wing = place(palace, wing)[0]
    written = palace.read_diary(agent_name)
    kept = [entry for entry in written if not wing or palace.show(entry.id, 0).drawer.wing == wing]
    entries = (
        Entry(
            entry_id=entry.id,
            date=entry.date[:10],
            timestamp=entry.date,
            topic=clip(entry.topic),
            content=content,
            truncated=content != entry.text,
        )
        for entry in kept
        for content in [clip(entry.text, TEXT_BYTES)]
    )
    shown, paging = page(entries, len(kept), offset, last_n)
    # A new agent's diary is rightly empty; the others' names show up a misspelling.
    others = [] if written else fitting((other.name for other in palace.agents()), 1000)
    return Diary(agent=agent, entries=shown, showing=len(shown), known_agents=others, **paging)
