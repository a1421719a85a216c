"""What a mine did."""

from collections import Counter
from collections.abc import Callable

from pydantic import ConfigDict, Field

from palace_core.model import Failure, Model, Skip

Progress = Callable[[int, int, str], None]
"""Called with the work done, the whole, and what is in hand."""


class MineReport(Model):
    """Counts are of documents, but for `embedded` (texts) and `secrets` (masked)."""

    model_config = ConfigDict(frozen=False)

    source: str = ""
    mode: str = ""
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: int = 0
    failed: int = 0
    embedded: int = 0
    secrets: int = 0
    dry_run: bool = False
    rooms: dict[str, dict[str, int]] = Field(default_factory=dict)
    """The drawers that this run filed, by wing and room."""
    skips: list[Skip] = Field(default_factory=list)
    left_out: dict[str, int] = Field(default_factory=dict)
    """Messages and blocks left out of documents that were kept, by reason."""
    failures: list[Failure] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    fitting_modes: list[str] = Field(default_factory=list)
    """The modes that would read what this one skipped."""
    nothing_to_mine: str | None = None
    """Set if the source held nothing for this mode. It names the mode that fits."""

    @property
    def changed(self) -> bool:
        return bool(self.added or self.updated or self.removed)

    @property
    def skips_by_reason(self) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for skip in self.skips:
            counts[skip.reason] += skip.count
        return dict(counts.most_common())

    def _note(self, item: Skip | Failure) -> None:
        if isinstance(item, Failure):
            self.failed += 1
            self.failures.append(item)
        elif item.part:
            self.left_out[item.reason] = self.left_out.get(item.reason, 0) + item.count
        else:
            self.skipped += item.count
            self.skips.append(item)

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)
