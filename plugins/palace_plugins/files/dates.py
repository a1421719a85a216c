"""Dates that a file states, in its name or its metadata. `01/02/2024` could be two days, and is none."""

import re
from contextlib import suppress
from datetime import UTC, datetime

_YEAR_FIRST = re.compile(
    r"(?<!\d)((?:19|20)\d\d)(?: ?[-_./年] ?(\d\d?) ?[-_./月] ?(\d\d?)(?!\d)"
    r"|(\d\d)(\d\d)(?:\d{4}|\d{6})?(?!\w))"
)
_AT_THE_TOP = re.compile(r"(?im)^[-* ]*(?:date|日期)\**[:：]\** ?(.{6,40})$|\A\s*# .*\b(\d{4}-\d\d-\d\d)\W*$")
_IN_WORDS = ("%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y")
_AROUND_WORDS = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b|[,.]|^(?:mon|tues|wednes|thurs|fri|satur|sun)day", re.I)


def stated_date(value: str) -> datetime | None:
    value = value.strip()[:100]
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(value)
        return moment.astimezone(UTC) if moment.tzinfo else moment
    words = " ".join(_AROUND_WORDS.sub(" ", value).split()[:3])
    for spelling in _IN_WORDS if words[-4:].isdigit() else ():
        with suppress(ValueError):
            return datetime.strptime(words, spelling)
    return _year_first(value)


def date_in_path(path: str) -> datetime | None:
    """For daily notes and posts: `2024-03-05.md`, `2024年3月5日 周会.txt`, `journal/2024/03/05.md`."""
    stem = path.rpartition(".")[0] or path
    name = stem.rpartition("/")[2]
    if name.isdigit() and len(name) <= 2:
        return _year_first("/".join(stem.split("/")[-3:]))
    return _year_first(name) or (stated_date(name) if " " in name else None)


def date_at_the_top(text: str) -> datetime | None:
    """For minutes and design records: a line such as `Date: 2024-03-05`, or a title that ends in a date."""
    found = _AT_THE_TOP.search("\n".join(text[:1000].split("\n")[:12]))
    return stated_date(found[1] or found[2]) if found else None


def _year_first(text: str) -> datetime | None:
    for found in _YEAR_FIRST.finditer(text.replace("_", "-")):
        with suppress(ValueError):
            year, month, day = (int(part) for part in found.groups() if part)
            return datetime(year, month, day)
    return None
