"""Turns what sources state (joined, left, is a member) into facts, whatever order they come in."""

from collections.abc import Iterable, Iterator

from palace_core.catalog.database import Db
from palace_core.memory.facts import entity, key_of, now
from palace_core.model import Statement, iso
from palace_core.text import digest

_TRIPLE = "(subject, predicate, object) = (?, ?, ?)"


def record_statements(db: Db, statements: Iterable[Statement], wing: str) -> None:
    touched = set()
    for stated in statements:
        if all(
            0 < len(part.strip(" _")) <= 500 for part in (stated.subject, stated.predicate, stated.object)
        ):
            triple = (
                entity(db, stated.subject, True),
                key_of(stated.predicate),
                entity(db, stated.object, True),
            )
            window = [iso(time) if time else "" for time in (stated.valid_from, stated.valid_to)]
            if db.execute(
                "INSERT OR IGNORE INTO statements VALUES (?, ?, ?, ?, ?, ?)", (*triple, *window, wing)
            ).rowcount:
                touched.add(triple)
    for triple in sorted(touched):
        # A fact that the user ended stays as the user left it.
        db.execute(f"DELETE FROM facts WHERE mined AND ended_at IS NULL AND {_TRIPLE}", triple)
        stated_windows = db.execute(
            f"SELECT valid_from, valid_to FROM statements WHERE {_TRIPLE}", triple
        ).fetchall()
        for start, end in _windows([(row[0], row[1]) for row in stated_windows]):
            db.execute(
                "INSERT OR IGNORE INTO facts (id, subject, predicate, object, valid_from, valid_to,"
                " recorded_at,"
                " confidence, wing, mined) VALUES (?, ?, ?, ?, ?, ?, ?, 1, ?, 1)",
                (digest(*triple, start or ""), *triple, start, end, now(), wing),
            )


def _windows(stated: list[tuple[str, str]]) -> Iterator[tuple[str | None, str | None]]:
    events = sorted({(time, bool(ends)) for window in stated for ends, time in enumerate(window) if time})
    if not events:
        yield None, None
    start, is_open = None, bool(events) and events[0][1]  # whoever leaves first had been there
    for time, ends in events:
        if ends and is_open:
            yield start, time
        elif not ends and not is_open:
            start = time
        is_open = not ends
    if is_open:
        yield start, None
