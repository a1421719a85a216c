"""`palace import mempalace`."""

import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from palace_core import Note, Palace, PalaceError, UsageError, json_text, printable
from palace_plugins.mempalace import drawers, graph
from palace_plugins.mempalace.original import DRAWERS, GRAPH, Original, copy_of, locate
from palace_plugins.mempalace.report import Report, Tally

IDENTITY = "identity.txt"


def import_mempalace(
    palace: Palace,
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="MemPalace's palace, or the folder above it: ~/.mempalace.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Drawers, diaries, facts and hand-made tunnels come over.

    The original is only copied, never opened. Importing again adds what is new, and nothing twice.
    """
    original = locate(folder)
    if palace.path.resolve().is_relative_to(original.folder) or palace.path.resolve() in original.homes:
        raise UsageError(f"{palace.path} is MemPalace's own folder. Import into another --palace.")
    report = _Import(palace, original).run()
    print(json_text(report, indent=2) if as_json else printable(_summary(report)))
    for kind, messages in (("warning", report.warnings), ("error", report.failures)):
        for message in messages:
            print(printable(f"{kind}: {message}"), file=sys.stderr)
    if report.failures:
        raise typer.Exit(1)


class _Import:
    def __init__(self, palace: Palace, original: Original) -> None:
        self.palace, self.original, self.report = palace, original, Report(str(original.folder))
        self._cited: dict[str, Note | None] = {}
        self._diaries: dict[str, dict[str, list[datetime]]] = {}

    def run(self) -> Report:
        triples = []
        for file in self.original.files(GRAPH):
            with self._apart(), copy_of(file) as db:
                triples += graph.triples(db)
        if not self.original.files(GRAPH):
            self.report.warnings.append(
                f"no {GRAPH} lies in or above {self.original.folder}, so no facts were imported."
                " If yours is in ~/.mempalace, import that folder too."
            )
        self._cited = dict.fromkeys(_whole(str(triple.get("source_drawer_id"))) for triple in triples)
        if (self.original.folder / DRAWERS).is_file():
            with self._apart():
                self._drawers()
        graph.import_facts(self.palace, triples, self._drawer_of, self.report)
        for file in self.original.files("tunnels.json"):
            with self._apart():
                self._tunnels(file)
        for file in self.original.files(IDENTITY)[:1]:
            with self._apart():
                self._identity(file)
        return self.report

    @contextmanager
    def _apart(self) -> Iterator[None]:
        """One bad file does not keep the others out."""
        try:
            yield
        except (PalaceError, OSError) as error:
            self.report.failures.append(str(error))

    def _drawers(self) -> None:
        with copy_of(self.original.folder / DRAWERS) as db:
            names = drawers.collections(db, self.original.collection, self.report)
            for diaries, tally in ((False, self.report.drawers), (True, self.report.diary_entries)):
                self._write(drawers.notes(db, names, diaries, self.report), tally)

    def _write(self, notes: Iterable[tuple[str, Note]], tally: Tally) -> None:
        def new() -> Iterator[Note]:
            for old_id, note in notes:
                if note.topic is None and old_id in self._cited:
                    self._cited[old_id] = note
                if note.topic is not None and self._in_diary(note):
                    tally.unchanged += 1
                else:
                    yield note

        written = self.palace.add_all(new(), revive=False)
        self.report.skipped += Counter({graph.FORGOTTEN: written.skipped})
        tally.added += written.added
        tally.unchanged += written.unchanged + written.updated

    def _in_diary(self, note: Note) -> bool:
        """MemPalace's times are local, so an earlier import in another time zone dated it otherwise."""
        if note.author not in self._diaries:
            self.palace.agent(note.author)
            self._diaries[note.author] = defaultdict(list)
            for entry in self.palace.read_diary(note.author):
                self._diaries[note.author][entry.text].append(datetime.fromisoformat(entry.date))
        earlier = self._diaries[note.author].get(note.text, ())
        gaps = (abs(note.date.replace(microsecond=0) - date) for date in earlier if note.date)
        return any(gap < timedelta(days=1) and not gap % timedelta(minutes=15) for gap in gaps)

    def _drawer_of(self, old_id: str) -> str | None:
        """Adding a note again changes nothing, and gives its drawer."""
        note = self._cited.get(_whole(old_id))
        if not note or self.palace.add_all([note], revive=False).skipped:
            return None
        return self.palace.add(note.text, note.wing, note.room, source=note.source).id

    def _tunnels(self, file: Path) -> None:
        try:
            tunnels = json.loads(file.read_bytes())
            if not isinstance(tunnels, list):
                raise ValueError("it is not a list")
        except (ValueError, RecursionError) as error:
            raise PalaceError(f"{file} cannot be read ({error}). Mend it, and import again.") from None
        known = {frozenset(tunnel.ends) for tunnel in self.palace.tunnels() if tunnel.by == "hand"}
        rooms = {(shelf.wing, shelf.room) for shelf in self.palace.shelves()}
        for number, tunnel in enumerate(tunnels, 1):
            match tunnel:
                case {"kind": str(kind)} if kind != "explicit":
                    self.report.skipped["a tunnel that MemPalace derived; palace finds its own"] += 1
                case {"source": {"wing": str(a), "room": str(b)}, "target": {"wing": str(c), "room": str(d)}}:
                    with self._apart():
                        if is_new := frozenset(ends := {(a, b), (c, d)}) not in known:
                            self.palace.add_tunnel(a, b, c, d, str(tunnel.get("label") or ""))
                        if ends <= rooms:
                            self.report.tunnels.count(is_new)
                        else:
                            self.report.skipped["a tunnel to an empty room; it shows once that fills"] += 1
                case _:
                    self.report.failures.append(
                        f"{file}: tunnel {number} lacks an end. Add it with `palace link`."
                    )

    def _identity(self, file: Path) -> None:
        ours = self.palace.path / IDENTITY
        if not ours.exists():
            self.palace.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            ours.write_bytes(file.read_bytes())
            self.report.identity = True
        elif ours.read_bytes() != file.read_bytes():
            self.report.skipped[f"{IDENTITY}, since this palace has its own"] += 1


def _summary(report: Report) -> str:
    tallies = {
        "drawers": report.drawers,
        "diary entries": report.diary_entries,
        "facts": report.facts,
        "tunnels": report.tunnels,
    }
    return "\n".join(
        [
            f"From {report.source}:",
            *(f"  {name}: {t.added:,} added, {t.unchanged:,} already here" for name, t in tallies.items()),
            *([f"  {IDENTITY}: copied"] if report.identity else []),
            *(f"  skipped {count:,}: {reason}" for reason, count in report.skipped.most_common()),
        ]
    )


def _whole(old_id: str) -> str:
    """A fact may cite one part of a split drawer."""
    return re.sub(r"_chunk_\d{6}$", "", old_id)
