"""What ChatGPT and Claude.ai exports share: arrays of conversations, each a tree of messages."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, Literal

from palace_core import Document, Entry, Failure, Model, PalaceError, Parsed, Skip, Turn
from palace_plugins.chats import stamp, titles
from palace_plugins.chats.fields import Record, Tally, listed, record, string
from palace_plugins.chats.parser import ExportParser
from palace_plugins.chats.stream import Damaged, Items, preview
from palace_plugins.chats.tree import MessageTree

Role = Literal["user", "assistant", "tool"]
Words = tuple[Role, str]

CONVERSATIONS = re.compile(r"conversations(?:-(\d{1,6}))?(?: \(\d+\))?\.json", re.IGNORECASE)
TOOL_OUTPUT = "tool call or output (the setting tool_output keeps it)"


def first_records(entry: Entry) -> list[Record]:
    """The conversations, or whatever else, that a file begins with."""
    items = [] if entry.is_dir else preview(entry)
    if len(items) == 1:
        items = listed(record(items[0]).get("conversations")) or items
    return [item for item in items if isinstance(item, dict)]


def _titled(head: Document, turns: list[Turn]) -> Document:
    if titles.is_name(head.title):
        return head
    title, service = titles.opening(turns), head.source.partition("/")[0]
    return head.model_copy(update={"title": title, "source": f"{service}/{title}" if title else head.source})


class AssistantParser(ExportParser):
    class Settings(Model):
        all_branches: bool = False
        """Keep the prompts and answers that an edit or a retry replaced."""
        tool_output: bool = False
        """Keep tool calls and what they returned."""

    speaker: str

    def __init__(self, settings: Settings | None = None) -> None:
        super().__init__()
        self.settings = settings or self.Settings()

    def _named_like_export(self, entry: Entry) -> bool:
        return bool(CONVERSATIONS.fullmatch(entry.name))

    def _read(self, entry: Entry) -> Iterator[Parsed]:
        tally, number = Tally(), 0
        try:
            for number, item in enumerate(Items(entry, "conversations"), 1):
                try:
                    yield from self._checked(entry, item, tally)
                except PalaceError as error:
                    title = string(record(item).get("title"), record(item).get("name"))[:60]
                    which = f'conversation {number} ("{title}")' if title else f"conversation {number}"
                    yield Failure(path=entry.path, reason=f"{which}: {error}")
        except PalaceError as error:
            done = f"after conversation {number}: " if number else ""
            yield Failure(path=entry.path, reason=f"{done}{error}")
        else:
            if not number:
                yield Skip(path=entry.path, reason=f"{self.service} export: no conversations")
        yield from tally.skips(entry.path)

    def _checked(self, entry: Entry, item: Any, tally: Tally) -> Iterator[Parsed]:
        if isinstance(item, Damaged):
            raise PalaceError(f"{item.reason}; mend it, or download the export again")
        if not record(item):
            tally.add("an array item that is no conversation")
            return
        try:
            yield from self._item(entry, item, tally)
        except RecursionError:
            raise PalaceError("it is nested too deeply; download the export again") from None

    def _conversation(
        self, entry: Entry, item: Record, head: Document, tree: MessageTree, tally: Tally
    ) -> Iterator[Parsed]:
        """Fill `head` with the tree's turns, and yield it."""
        turns, shown = [], []
        for key in sorted(tree.nodes, key=tree.order.__getitem__):
            message = tree.nodes[key].message
            if not message:
                continue
            if key not in tree.live and not self.settings.all_branches and not tree.has_cycle:
                if any(text.strip() for _, text in self._words(message, tally)):
                    tally.add("message on an abandoned branch (the setting all_branches keeps it)")
            elif stamp.KEY in message:
                turns.append(stamp.turn(message[stamp.KEY], self._plain_text(message)))
            else:
                turns += self._turns(tree, key, tally)
                shown.append(key)
        if embedded := self._embedded(tree, shown, turns, tally):
            turns = sorted([*turns, *embedded], key=lambda turn: turn.order)
        if stamp.KEY in item:
            head = stamp.document(item[stamp.KEY])
        elif turns:
            head = _titled(head, turns).model_copy(update={"date": head.date or turns[0].time})
        if turns:
            yield head.model_copy(update={"turns": tuple(turns)})
        else:
            yield Skip(path=entry.path, reason="a conversation with no visible text")
        if tree.has_cycle:
            raise PalaceError("its messages form a loop, so their order is a guess; export it again")

    def _turns(self, tree: MessageTree, key: str, tally: Tally) -> Iterator[Turn]:
        node = tree.nodes[key]
        speakers = {"user": "User", "assistant": self.speaker, "tool": "Tool"}
        said = [(role, text) for role, text in self._words(node.message, tally) if text.strip()]
        for role, text in said:
            # A message's tool output is a turn of its own, so the setting leaves the others alone.
            turn_id, order = (f"{key}:tool", (0.0,)) if role == "tool" else (key, (1.0,))
            yield Turn(
                id=turn_id,
                speaker=speakers[role],
                text=text,
                role=role,
                time=node.time,
                order=tree.order[key] + order,
            )

    def _embedded(self, tree: MessageTree, shown: list[str], turns: list[Turn], tally: Tally) -> list[Turn]:
        """Answers that lie inside the messages `shown`, and are not among their `turns`."""
        return []

    @abstractmethod
    def _item(self, entry: Entry, item: Record, tally: Tally) -> Iterator[Parsed]:
        """Read one item of a file's array. Raise `PalaceError` to fail that item alone."""

    @abstractmethod
    def _words(self, message: Record, tally: Tally) -> list[Words]:
        """What to keep of a message: at most one text of its author's, and one of tools."""

    @abstractmethod
    def _plain_text(self, message: Record) -> str:
        """The text of a message that palace exported."""
