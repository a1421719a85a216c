"""A conversation as a tree, in which each edit or retry starts a branch."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from palace_plugins.chats.fields import Record

Order = tuple[float, float]


@dataclass(frozen=True)
class Node:
    parent: str
    time: datetime | None
    message: Record


class MessageTree:
    """Never recurses, and reads a loop of parents as if it were cut."""

    def __init__(self, nodes: Mapping[str, Node], current: str) -> None:
        self.nodes = nodes
        self.has_cycle = False
        self.order: dict[str, Order] = {}
        """The latest time on the way from the root, then the depth. An answer can be stamped earlier
        than its question; this still rises along a branch, and is the same in every export."""
        self._parents: dict[str, str] = {}
        for key in [current, *nodes] if current in nodes else nodes:
            self._place(key)
        self.live: set[str] = set()
        """The branch that the user sees."""
        leaf = current if current in nodes else self._newest_leaf()
        while leaf is not None:
            self.live.add(leaf)
            leaf = self._parents.get(leaf)

    def _place(self, key: str) -> None:
        climbed: dict[str, None] = {}
        while key in self.nodes and key not in self.order and key not in climbed:
            climbed[key] = None
            key = self.nodes[key].parent
        self.has_cycle |= key in climbed
        for below in reversed(climbed):
            latest, depth = self.order.get(key, (0.0, -1.0))
            if key in self.order:
                self._parents[below] = key
            self.order[below] = (max(latest, self._seconds(below)), depth + 1)
            key = below

    def _seconds(self, key: str) -> float:
        time = self.nodes[key].time
        return time.timestamp() if time else 0.0

    def _newest_leaf(self) -> str | None:
        inner = set(self._parents.values())
        leaves = [key for key in reversed(list(self.nodes)) if key not in inner and self.nodes[key].message]
        return max(
            leaves or self.nodes, key=lambda key: (self.order[key][0], self._seconds(key)), default=None
        )
