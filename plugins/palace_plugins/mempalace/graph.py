"""MemPalace's knowledge graph, fact by fact, each with the window that it had there."""

import calendar
import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

from palace_core import Fact, NotFoundError, Palace, PalaceError
from palace_plugins.mempalace.report import Report

FORGOTTEN = "forgotten in this palace"
Triple = dict[str, Any]
_PERIOD = re.compile(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?))?)?")


def triples(db: sqlite3.Connection) -> list[Triple]:
    """Older files lack some columns, so each is a mapping of those that it has."""
    names = {row["id"]: row["name"] for row in db.execute("SELECT id, name FROM entities")}
    return [
        {**row, **{side: names.get(row[side]) or row[side] for side in ("subject", "object")}}
        for row in map(dict, db.execute("SELECT * FROM triples ORDER BY rowid"))
    ]


def import_facts(
    palace: Palace, found: list[Triple], drawer_of: Callable[[str], str | None], report: Report
) -> None:
    known: dict[tuple[str | None, ...], list[Fact]] = defaultdict(list)
    for fact in palace.facts.timeline():
        known[_key((fact.subject, fact.predicate, fact.object), fact.valid_from, fact.recorded_at)].append(
            fact
        )
    for triple in found:
        subject, predicate, thing = parts = [
            str(triple.get(key) or "") for key in ("subject", "predicate", "object")
        ]
        try:
            start, end = _moment(triple.get("valid_from")), _moment(triple.get("valid_to"), last=True)
            recorded = _moment(triple.get("extracted_at"))
            # Imported before, and perhaps ended since, here or there.
            if twins := known.get(_key(parts, start, recorded)):
                if end and all(twin.valid_to is None for twin in twins):
                    palace.facts.end(subject, predicate, thing, at=end)
                report.facts.count(False)
                continue
            change = palace.facts.add(
                subject,
                predicate,
                thing,
                valid_from=start,
                valid_to=end,
                drawer=drawer_of(str(triple.get("source_drawer_id"))),
                source=str(triple.get("source_file") or "") or None,
                confidence=1.0 if triple.get("confidence") is None else float(triple["confidence"]),
                single=False,
                recorded_at=recorded,
                revive=False,
            )
            report.facts.count(change.new)
        except NotFoundError:
            report.skipped[FORGOTTEN] += 1
        except (PalaceError, ValueError, OverflowError) as error:
            said = " ".join(part[:80] for part in parts)
            report.failures.append(
                f'the fact "{said}": {str(error).rstrip(".")}. Add it with `palace facts add`.'
            )


def _key(parts: Sequence[str], start: str | None, recorded: str | None) -> tuple[str | None, ...]:
    return (*("_".join(part.casefold().replace("_", " ").split()) for part in parts), start, recorded)


def _moment(value: object, last: bool = False) -> str | None:
    """A day, month or year stands for its first second; as an end it is inclusive, so for its last."""
    if not (text := str(value or "").strip()):
        return None
    if period := _PERIOD.fullmatch(text):
        year, month = int(period[1]), int(period[2] or (12 if last else 1))
        day = int(period[3] or (calendar.monthrange(year, month)[1] if last else 1))
        moment = datetime(year, month, day, 23, 59, 59) if last else datetime(year, month, day)
    else:
        moment = datetime.fromisoformat(text)
    moment = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    return moment.isoformat(timespec="seconds") + "Z"
