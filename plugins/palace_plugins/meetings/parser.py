"""A file of captions as one conversation, which is known by its path."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from palace_core import Document, Entry, Failure, Parsed, Skip
from palace_plugins.meetings.cues import TIMING, read_cues, without_repeats
from palace_plugins.meetings.speakers import attributed
from palace_plugins.meetings.turns import joined_turns

_SUFFIXES = {".vtt", ".webvtt", ".srt"}
_RENAMED = {".txt", ""}
_BY_NAME_ALONE = 0.05
"""Below plain text, so that only a mode which reads nothing else reports the file as damaged."""
_HEADER = re.compile(r"\s*+WEBVTT\b[ \t-]*+(.*)")
_OPENING = re.compile(rf"\s*+(?:WEBVTT\b|\d{{1,9}}\s*\n{TIMING.pattern})")
_DATE = re.compile(
    r"(?<!\d)((?:19|20)\d\d)(?:([-._ ])(\d\d?)\2(\d\d?)|年(\d\d?)月(\d\d?)日?|(\d\d)(\d\d))"
    r"(?:(?:[-_T ]| at )?(?![\d.:]{4,8}\s?[AaPp][Mm]\b)"
    r"(\d\d)[-.:_]?(\d\d)(?:[-.:_]?(\d\d))?(?![\dpPxX]))?(?!\d)"
)


class MeetingParser:
    kind = "chats"
    defers = True
    sureness = 0.85
    """Above a plain transcript's, and below that at which a mode for files would pass the file over."""

    def sniff(self, entry: Entry) -> float:
        if entry.is_dir or entry.is_archive or entry.suffix not in _SUFFIXES | _RENAMED:
            return 0.0
        is_named = entry.suffix in _SUFFIXES
        if _OPENING.match(entry.head) or (is_named and any(map(TIMING.match, entry.head.split("\n")))):
            return self.sureness
        return _BY_NAME_ALONE if is_named else 0.0

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        text, left_out = entry.read_text(), Counter[str]()
        header = _HEADER.match(text)
        cues = without_repeats(list(read_cues(text, bool(header), left_out)))
        if text.strip() and not cues and not header:
            reason = "it has no times such as 00:01:02,500 --> 00:01:04,000; save it as WebVTT or SRT"
            yield Failure(path=entry.path, reason=reason)
            return
        date, has_clock = _stated_start(entry)
        turns = tuple(joined_turns(attributed(cues), date if has_clock else None))
        title = header[1].strip() if header and header[1].strip().lower() != "file" else ""
        yield Document(turns=turns, title=title[:200], date=date)
        for reason, count in left_out.items():
            yield Skip(path=entry.path, reason=reason, count=count, part=True)


class SubtitlesParser(MeetingParser):
    """The same, for the modes that read a project's files."""

    kind = "files"
    sureness = 0.6


def _stated_start(entry: Entry) -> tuple[datetime | None, bool]:
    """The date in a file's name, or that its folder's opens with; and whether it has a time of day."""
    folder = entry.above.name if entry.above else ""
    for name in (entry.name, folder if _DATE.match(folder) else ""):
        for found in _DATE.finditer(name):
            day = [int(part) for part in (found[1], *found.groups()[2:8]) if part]
            hour, minute, second = (int(part or 0) for part in found.groups()[8:])
            with suppress(ValueError):
                date = datetime(day[0], day[1], day[2], tzinfo=UTC)
                if not found[9] or hour > 23 or max(minute, second) > 59:
                    return date, False
                return date.replace(hour=hour, minute=minute, second=second), True
    return None, False
