"""Which drawers a search or a listing covers."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from palace_core.errors import UsageError
from palace_core.model import iso

When = str | date | datetime | None


def span(when: str | date) -> tuple[str, str]:
    """The first and last second of a year, month, day or moment."""
    text = when.strip() if isinstance(when, str) else when.isoformat()
    try:
        if not (parts := re.fullmatch(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?))?)?", text)):
            return iso(datetime.fromisoformat(text)), iso(datetime.fromisoformat(text))
        year, month, day = parts.groups()
        first = datetime(int(year), int(month or 1), int(day or 1))
        after = (
            first + timedelta(days=1)
            if day
            else (first + timedelta(days=31 if month else 366)).replace(day=1)
        )
    except (ValueError, OverflowError):
        raise UsageError(f'"{text}" is not a date. Write 2025-03-01, 2025-03 or 2025-03-01T09:00Z.') from None
    return iso(first), iso(after - timedelta(seconds=1))


@dataclass(frozen=True)
class Filter:
    wing: str | None = None
    room: str | None = None
    hall: str | None = None
    speaker: str | None = None
    since: When = None
    until: When = None

    @property
    def labels(self) -> dict[str, str]:
        """The part that a store can apply."""
        given = {"wing": self.wing, "room": self.room, "hall": self.hall}
        return {key: name for key, name in given.items() if name}

    @property
    def labels_only(self) -> bool:
        return not (self.speaker or self.since or self.until)

    def sql(self) -> tuple[str, list[str]]:
        """A condition on `drawers d`, and its parameters."""
        tests = {f"d.{key} = ?": name for key, name in self.labels.items()}
        if self.since:
            tests["d.date >= ?"] = span(self.since)[0]
        if self.until:
            tests["d.date <= ?"] = span(self.until)[1]
        if self.speaker:
            # A whole name, or whole words of one: "ann" finds "Ann Lee" and not "Joanna".
            spaced = "' ' || replace(lower(d.speakers), char(10), ' ') || ' '"
            tests[f"instr({spaced}, lower(?))"] = f" {self.speaker.strip().lstrip('@')} "
        return " AND ".join(tests) or "1", list(tests.values())
