"""Cuts WebVTT or SubRip into cues. Only the lines of times are relied on, since blank lines go missing."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from palace_plugins.meetings.markup import Line, lines_of

_TIME = r"(?:(\d{1,4}):)?(\d\d?):(\d\d?)(?:[.,:，](\d{1,9}))?"
TIMING = re.compile(rf"[ \t\ufeff]*+{_TIME}[ \t]*+(?:-{{1,3}}|[–—]) ?>[ \t]*+{_TIME}")
_DAMAGED_TIMING = re.compile(r"\s*+[-\d]\S{0,20}:\S{0,20}\s*+-->")
_ASIDE = re.compile(r"NOTE(?:\s|$)|(?:STYLE|REGION)\s*$|WEBVTT\b")
_COUNTER = re.compile(r'[\s\ufeff]*+(?:(\d{1,9})|[\da-f-]{36}(?:/[\d-]++)?|\d++ "([^"]*+)" \(\d++\))\s*+')
_TOUCHING_SECONDS = 0.5
_ROLLING_SHARE = 0.25


class Cue(NamedTuple):
    start: float
    end: float
    lines: list[Line]


def read_cues(text: str, is_vtt: bool, left_out: Counter[str]) -> Iterator[Cue]:
    lines = text.split("\n")
    timed = [at for at, line in enumerate(lines) if TIMING.match(line) or _DAMAGED_TIMING.match(line)]
    if not timed:
        left_out.update("text that is in no cue" for _ in _spoken(lines, is_vtt, left_out, False)[:1])
        return
    before, name = _without_name(lines[: timed[0]], None, is_vtt)
    if opening := _spoken(before, is_vtt, left_out, False):
        yield Cue(0, 0, lines_of(opening))
    start = end = 0.0
    for at, following in pairwise([*timed, len(lines)]):
        if found := TIMING.match(lines[at]):
            start, end = _seconds(*found.groups()[:4]), _seconds(*found.groups()[4:])
        else:
            left_out["a cue's unreadable time; its words have the time of the cue before"] += 1
        body = lines[at + 1 : following]
        body, next_name = _without_name(body, name, is_vtt) if following < len(lines) else (body, "")
        counter = _COUNTER.fullmatch(name)  # Webex names the speaker there
        yield Cue(start, end, lines_of(_spoken(body, is_vtt, left_out, True), counter and counter[2]))
        name = next_name


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return int(hours or 0) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction or 0}")


def _without_name(lines: list[str], own: str | None, is_vtt: bool) -> tuple[list[str], str]:
    """Splits the next cue's id off the lines of the cue named `own`, which is None before the first."""
    filled = [at for at, line in enumerate(lines) if line.strip()]
    if not filled:
        return lines, ""
    at, last = filled[-1], lines[filled[-1]].strip()
    touches, stands_apart = at == len(lines) - 1, at > 0 and not lines[at - 1].strip()
    is_name = is_vtt and touches and stands_apart and len(filled) > 1 and not _ASIDE.match(last)
    if counter := _COUNTER.fullmatch(last):
        # A number that is spoken is followed by a blank line, or stands in a file whose cues have none.
        counts_on = not counter[1] or own in (None, str(int(counter[1]) - 1))
        is_name = counts_on or (touches and (stands_apart or bool(own)))
    return (lines[:at], last) if is_name else (lines, "")


def _spoken(lines: list[str], is_vtt: bool, left_out: Counter[str], in_cue: bool) -> list[str]:
    """All but the header and the blocks that no player shows. Stray lines stay with the cue before."""
    kept: list[str] = []
    for index, (is_filled, group) in enumerate(groupby(lines, lambda line: bool(line.strip()))):
        block = list(group) if is_filled else []
        aside = (
            _ASIDE.match(block[0].lstrip("\ufeff ")) if block and is_vtt and (index or not in_cue) else None
        )
        if not aside:
            kept += block
        elif aside[0] != "WEBVTT":
            left_out[f"a {aside[0].strip()} block, which no player shows"] += 1
    return kept


def without_repeats(cues: list[Cue]) -> list[Cue]:
    """Rolling captions show each line again above the next. Elsewhere, what is repeated was said twice."""
    cues = [cue for cue in cues if cue.lines]
    cues = cues[:1] + [cue for before, cue in pairwise(cues) if cue != before]
    shared = [_shared_lines(before, cue) for before, cue in pairwise(cues)]
    rolled = sum(
        count > 0 and (count < len(cue.lines) or cue.end - cue.start < 0.1)
        for count, cue in zip(shared, cues[1:], strict=True)
    )
    if not rolled or rolled < _ROLLING_SHARE * len(shared):
        return cues
    fresh = (cue._replace(lines=cue.lines[count:]) for count, cue in zip([0, *shared], cues, strict=True))
    return [cue for cue in fresh if cue.lines]


def _shared_lines(before: Cue, cue: Cue) -> int:
    if cue.start - before.end > _TOUCHING_SECONDS:
        return 0
    return next((n for n in (4, 3, 2, 1) if n <= len(cue.lines) and before.lines[-n:] == cue.lines[:n]), 0)
