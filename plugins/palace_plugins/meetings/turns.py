"""Joins what one speaker goes on saying into turns, each of which opens with its time in the recording."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import pairwise

from palace_core import Turn
from palace_plugins.meetings.speakers import SENTENCE_ENDS, Speech

# In bytes, which measure English and Chinese alike. The longest turn still fits one drawer.
_ENOUGH_BYTES, _MOST_BYTES = 300, 600
_PAUSE_SECONDS, _MOST_SECONDS = 15, 90
_UNSPACED = re.compile(r"[\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]{2}")
_SENTENCE = re.compile(r"(?<=[.?!]) |(?<=[。？！])(?![。？！”」』）])")


def joined_turns(speeches: Iterable[Speech], began: datetime | None) -> Iterator[Turn]:
    for number, run in enumerate(_runs(part for speech in speeches for part in _parts(speech))):
        minutes, seconds = divmod(int(run[0].start), 60)
        pieces = [run[0].text]
        for before, speech in pairwise(run):
            pieces += ["" if _UNSPACED.match(before.text[-1] + speech.text[0]) else " ", speech.text]
        yield Turn(
            id=str(number),
            speaker=run[0].speaker,
            text=f"[{minutes // 60:02}:{minutes % 60:02}:{seconds:02}] {''.join(pieces)}",
            time=began and began + timedelta(seconds=run[0].start),
        )


def _parts(speech: Speech) -> Iterator[Speech]:
    """A cue too long for a turn, sentence by sentence. Each has the cue's time."""
    if len(speech.text.encode()) <= _MOST_BYTES:
        yield speech
        return
    for number, sentence in enumerate(filter(None, map(str.strip, _SENTENCE.split(speech.text)))):
        yield speech._replace(text=sentence, is_change=speech.is_change and not number)


def _runs(speeches: Iterable[Speech]) -> Iterator[list[Speech]]:
    run: list[Speech] = []
    size = 0
    for speech in speeches:
        more = len(speech.text.encode()) + 1
        if run and (size + more > _MOST_BYTES or _ends(run, size, speech)):
            yield run
            run, size = [], 0
        run.append(speech)
        size += more
    if run:
        yield run


def _ends(run: list[Speech], size: int, following: Speech) -> bool:
    return (
        following.is_change
        or following.speaker != run[0].speaker
        or following.start - run[-1].end > _PAUSE_SECONDS
        or not 0 <= following.start - run[0].start <= _MOST_SECONDS
        or (size >= _ENOUGH_BYTES and run[-1].text.endswith(SENTENCE_ENDS))
    )
