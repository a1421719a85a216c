"""What an import did."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Tally:
    added: int = 0
    unchanged: int = 0

    def count(self, is_new: bool) -> None:
        self.added += is_new
        self.unchanged += not is_new


@dataclass
class Report:
    source: str
    drawers: Tally = field(default_factory=Tally)
    diary_entries: Tally = field(default_factory=Tally)
    facts: Tally = field(default_factory=Tally)
    tunnels: Tally = field(default_factory=Tally)
    identity: bool = False
    """`identity.txt` was copied."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Left out on purpose, by reason."""
    failures: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
