"""The classify-room stage."""

from collections.abc import Iterable, Iterator, Sequence

from palace_core.api.config import WingConfig
from palace_core.api.errors import PalaceError, UnavailableError
from palace_core.api.protocols import Embedder
from palace_core.api.report import MineReport
from palace_core.host.hooks import Hooks
from palace_core.pipeline.items import Commit, Draft, Item, batches
from palace_core.pipeline.placing import placed


def classify_rooms(
    items: Iterable[Item], config: WingConfig, mode: str, hooks: Hooks, embedder: Embedder, report: MineReport
) -> Iterator[Item]:
    """One wing's drafts are handed on before the next is prepared for, so its halls are prepared for too."""
    for drafts, changes in batches(items):
        for name in dict.fromkeys(draft.record.wing for draft in drafts):
            wing = config.model_copy(update={"wing": name})
            ours = [draft for draft in drafts if draft.record.wing == name]
            delays = _prepare(ours, wing, mode, hooks, embedder)
            for delay in delays:
                report._warn(f"{delay} The text is stored; the next mine files it again.")
            for draft in ours:
                yield from placed(draft.unsettled() if delays else draft, "room", wing, mode, hooks, report)
        yield from changes
        yield Commit()


def _prepare(
    drafts: Sequence[Draft], wing: WingConfig, mode: str, hooks: Hooks, embedder: Embedder
) -> list[UnavailableError]:
    """An error for each classifier whose server is down. The others are prepared all the same."""
    chunks, delays = [chunk for draft in drafts for chunk in draft.chunks], []
    for _, ask in hooks.each("palace_prepare") if chunks else ():
        try:
            ask("to prepare a batch", chunks=chunks, wing=wing, mode=mode, embedder=embedder)
        except PalaceError as error:
            if drafts[0].is_by_words:  # it may need vectors, and is asked again with them
                continue
            if not isinstance(error, UnavailableError):
                raise
            delays.append(error)
    return delays
