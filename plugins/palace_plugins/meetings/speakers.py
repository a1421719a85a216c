"""Who says each line. A colon or a bracket names a speaker only if the file as a whole bears that out."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from palace_plugins.meetings.cues import Cue
from palace_plugins.meetings.labels import Label, after_change, label_of

SENTENCE_ENDS = (".", "?", "!", "。", "？", "！", "…")
_MOST, _MANY = 0.6, 0.3
_OPENING_CUES = 3


class Speech(NamedTuple):
    start: float
    end: float
    speaker: str
    text: str
    is_change: bool
    """Someone else speaks, even if neither has a name."""


class _Found(NamedTuple):
    cue: int
    label: Label
    is_announced: bool


def attributed(cues: list[Cue]) -> Iterator[Speech]:
    has_voices = 2 * sum(any(line.voice for line in cue.lines) for cue in cues) >= len(cues)
    names = set() if has_voices else _names(cues)
    stated = [[_stated(line.text, line.voice, names) for line in cue.lines] for cue in cues]
    firsts = [lines[0][0] for lines in stated]
    # Zoom and Teams name the speaker of every cue, unless they do not know. Others name only a change.
    names_each = sum(map(bool, firsts)) >= _MOST * len(cues) and any(
        a and a == b for a, b in pairwise(firsts)
    )
    speaker, said = "", ""
    for cue, lines in zip(cues, stated, strict=True):
        for index, (name, text, is_change) in enumerate(lines):
            is_unknown = names_each and not index and said.endswith(SENTENCE_ENDS) and not text[:1].islower()
            if name or is_change or is_unknown:
                speaker = name
            if said := text:
                yield Speech(cue.start, cue.end, speaker, text, is_change and not name)


def _stated(line: str, voice: str, names: set[str]) -> tuple[str, str, bool]:
    """A line's own word on its speaker, its words, and whether it marks a change of speaker."""
    if voice:
        return voice, line, False
    mark, rest = after_change(line)
    if names and (label := label_of(rest)) and label.name in names:
        return label.name, label.words, bool(mark)
    # A dash stays, since it may be an item's or a minus.
    return "", rest if mark.startswith(">") else line, bool(mark)


def _labels(cues: list[Cue]) -> Iterator[_Found]:
    for number, cue in enumerate(cues):
        before = "."
        for line in cue.lines:
            mark, rest = after_change(line.text)
            label = label_of(rest) if not line.voice else None
            # A line may be wrapped anywhere, and a bracket with no words after it describes a sound.
            may_open = mark or before.endswith(SENTENCE_ENDS) or (label and label_of(before))
            if label and may_open and (label.words or line is not cue.lines[-1]):
                yield _Found(number, label, mark.startswith(">"))
            before = line.text


def _names(cues: list[Cue]) -> set[str]:
    found = list(_labels(cues))
    counts = Counter(each.label.name for each in found)
    likely = [
        each
        for each in found
        if each.label.is_name or (each.label.has_colon and counts[each.label.name] > 1 + each.label.is_phrase)
    ]
    named = likely + [each for each in found if len(found) > 1 and _may_be_typed(each.label)]
    if len({each.cue for each in named}) < _MOST * len(cues):
        return _names_of_changes([each for each in likely if not each.label.is_phrase], counts, len(cues))
    has_colons = 2 * sum(each.label.has_colon for each in named) > len(named)
    return {
        label.name
        for _, label, _ in named
        if label.has_colon == has_colons or (label.is_name and counts[label.name] > 1)
    }


def _may_be_typed(label: Label) -> bool:
    """Where most cues have a name, `jsmith` and `ann lee` are names too, even if they speak once."""
    words = len(label.name.split())
    is_short = words == 1 or (words <= 3 and label.name.islower() and label.words[:1].isupper())
    return is_short and label.has_colon and label.name.isascii() and not label.is_phrase


def _names_of_changes(found: list[_Found], counts: Counter[str], cues: int) -> set[str]:
    """Few cues have a label, so one that `>>` does not announce must be like others that are speakers'."""
    found = [each for each in found if each.label.is_name or counts[each.label.name] > 2]
    announced = {each.label.name for each in found if each.is_announced}
    recurring = {each.label.name for each in found if counts[each.label.name] > 1}
    are_many = len(found) >= max(2, _MANY * cues)
    names = announced | recurring
    names |= {
        label.name for _, label, _ in found if label.stands_alone or (are_many and label.name.isascii())
    }
    first = next((each.cue for each in found if each.label.name in names), _OPENING_CUES)
    opens_file = first == 0 or (first < _OPENING_CUES and len(names) > 1)
    return names if announced or len(recurring) > 1 or opens_file else set()
