"""The exchanges that talk falls into. A topic takes one whole, by how it opens, so it stays put."""

from collections import defaultdict
from datetime import timedelta

from palace_core import Document, Turn

_PAUSE = timedelta(minutes=20)
_LONGEST_RUN, _OPENING_TURNS, _READ = 30, 3, 500
Opening = tuple[str, ...]


def openings(document: Document) -> dict[str, Opening]:
    """By turn, the first few texts of its thread or run of messages. Outside a channel, all is one thread."""
    turns = document.turns
    if not document.channel:
        return dict.fromkeys((turn.id for turn in turns), _opening(document.title, list(turns)))
    roots: dict[str, str] = {}
    for turn in turns:
        if turn.thread:
            roots[turn.id] = roots.setdefault(turn.thread, turn.thread)
    exchanges: dict[str, list[Turn]] = defaultdict(list)
    run: list[Turn] = []
    for turn in turns:
        if turn.id in roots:
            exchanges[roots[turn.id]].append(turn)
            continue
        if not run or len(run) == _LONGEST_RUN or turn.role == "bot" or _is_after_a_pause(turn, run[-1]):
            run = exchanges[turn.id]
        run.append(turn)
    return {turn.id: opening for its in exchanges.values() for opening in [_opening("", its)] for turn in its}


def _opening(title: str, turns: list[Turn]) -> Opening:
    first, *rest = [turn.text[:_READ] for turn in turns[:_OPENING_TURNS]] or [""]
    return (f"{title[:_READ]}\n{first}", *rest)


def _is_after_a_pause(turn: Turn, last: Turn) -> bool:
    return bool(turn.time and last.time and turn.time - last.time > _PAUSE)
