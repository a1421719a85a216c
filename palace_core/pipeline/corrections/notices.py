"""What a mine tells the user when a correction could not simply be kept as it was."""

from collections.abc import Iterator, Sequence

from palace_core.anchors.anchor import Anchor
from palace_core.pipeline.corrections.forgotten import Cuts

_REVIVE = "Mine with --revive to bring back what was forgotten."


def like_a_forgotten_file(source: str) -> str:
    return f"{source} is left out: it looks like a forgotten file, renamed or copied, and edited. {_REVIVE}"


def about_forgettings(source: str, cuts: Cuts) -> Iterator[str]:
    if cuts.edited:
        yield f"{source}: a forgotten passage was edited, and its new wording is left out too. {_REVIVE}"
    if cuts.strayed:
        yield f"{source}: a passage that was forgotten in another file is left out here too. {_REVIVE}"
    if cuts.lost:
        yield (
            f"{source}: a forgotten passage is no longer there."
            " If it was only reworded, search for it and forget it again."
        )


def about_lost(source: str, lost: Sequence[Anchor]) -> Iterator[str]:
    for anchor in lost:
        if anchor.fact:
            yield (
                f"{source}: the passage that the fact {anchor.fact} cites is no longer there."
                " The fact stays, and cites it again if it comes back."
            )
        elif not anchor.successor:  # it is only right that an outdated passage goes
            place = "/".join(filter(None, (anchor.room, anchor.hall)))
            yield f'{source}: the passage that was moved to "{place}" is no longer there.'
