"""The `Palace` class: all that palace can do. The command line, MCP and the web view only call it.

Each method imports what it needs, so that opening a palace stays quick.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TextIO

from palace_core.catalog import documents, lookup
from palace_core.catalog.database import get_meta, value
from palace_core.catalog.filters import Filter, When
from palace_core.config import WingConfig
from palace_core.errors import NotFoundError, PalaceError, PluginError, UsageError, log
from palace_core.model import Drawer, Hit, StoredDocument, iso
from palace_core.parts import Parts
from palace_core.pipeline.report import MineReport, Progress
from palace_core.plugins import STAGE_HOOKS, PluginInfo
from palace_core.results import (
    Agent,
    Check,
    Closet,
    DiaryEntry,
    Filing,
    Forgotten,
    Imported,
    KnownSource,
    Memory,
    Note,
    Passage,
    Reindexed,
    Restored,
    Shelf,
    Status,
    Step,
    Tunnel,
    WakeUp,
)
from palace_core.text import storable

if TYPE_CHECKING:
    from palace_core.memory.facts import FactGraph
    from palace_core.memory.tunnels import Tunnels
    from palace_core.search.searcher import Searcher

Location = str | os.PathLike[str]
MAX_HITS = 10_000
_FAILURES = "failures.log"


class Palace:
    """A palace in `path`, else `$PALACE_HOME`, else `~/.palace`. It is created by the first write.

    `plugins` are Python files, or objects with hooks, called before the installed ones. Any number of
    threads and processes may use one palace at once. Wherever an id is asked for, its first six or
    more characters will do, and so will a document's id or source.
    """

    def __init__(self, path: Location | None = None, *, plugins: Iterable[object] = ()) -> None:
        self.path = Path(path or os.environ.get("PALACE_HOME") or "~/.palace").expanduser().absolute()
        if self.path.exists() and not self.path.is_dir():
            raise UsageError(f"{self.path} is a file, and a palace is a folder. Give another path.")
        self._parts = Parts(self.path, plugins)
        self._catalog = self._parts.catalog

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of files and processes. If it is used again, it reads its config and plugins afresh."""
        self._parts.close()

    # Mining

    def mine(
        self,
        source: Location,
        mode: str = "projects",
        wing: str | None = None,
        *,
        format: str | None = None,
        dry_run: bool = False,
        force: bool = False,
        revive: bool = False,
        separate: bool = False,
        progress: Progress | None = None,
    ) -> MineReport:
        """Bring the palace up to date with a folder, file, zip or git URL.

        A bad file is counted in the report. It raises if the source cannot be opened, if most of its
        files would go, or if it may be a known project or a new one of that name. `force` goes on all
        the same, as the known project; `separate` makes it a new one. `revive` brings back what was
        forgotten.
        """
        from palace_core.pipeline.run import mine
        from palace_core.pipeline.survey import Request

        request = Request(os.fspath(source), mode, wing, format, dry_run, force, revive, progress, separate)
        return mine(self._parts, request)

    def sync(
        self,
        only: str | None = None,
        *,
        dry_run: bool = False,
        force: bool = False,
        progress: Progress | None = None,
    ) -> list[MineReport]:
        """Mine every remembered source again, or the one whose location is `only`."""
        from palace_core.pipeline.remembered import sync

        return sync(self._parts, only, dry_run, force, progress)

    def sources(self) -> list[KnownSource]:
        from palace_core.pipeline.remembered import known_sources

        with self._catalog.read() as db:
            return known_sources(db)

    def drop_source(self, source: Location, mode: str | None = None) -> None:
        """Stop following a source, in one mode or in all. Its drawers stay."""
        from palace_core.pipeline.remembered import drop_source

        with self._catalog.write() as db:
            drop_source(db, os.fspath(source), mode)

    def propose(
        self, source: Location, mode: str | None = None, *, progress: Progress | None = None
    ) -> tuple[str, WingConfig]:
        """The mode that fits a source, and a `palace.json` with its rooms. Nothing is stored."""
        from palace_core.pipeline.remembered import propose

        return propose(self._parts, os.fspath(source), mode, progress)

    def wing_of(self, source: Location) -> str:
        """The wing that mining a project's folder would fill."""
        from palace_core.pipeline.remembered import wing_of

        return wing_of(self._parts, os.fspath(source))

    # Reading

    def search(
        self,
        query: str,
        limit: int = 10,
        *,
        wing: str | None = None,
        room: str | None = None,
        hall: str | None = None,
        speaker: str | None = None,
        since: When = None,
        until: When = None,
        rerank: bool = False,
        explain: bool = False,
        prefix: bool = False,
    ) -> list[Hit]:
        """The drawers that best answer a query; none if nothing bears on it.

        What stands in double quotes must be in a hit as it is. `since` and `until` are inclusive.
        With `prefix`, the last word may be unfinished.
        """
        from palace_core.search.query import Query

        if not 1 <= limit <= MAX_HITS:
            raise UsageError(f"the limit must be from 1 to {MAX_HITS}.")
        where = Filter(wing, room, hall, speaker, since, until)
        hits = self._searcher.search(Query.parse(query), where, limit, rerank, explain, prefix)
        if not hits and where.labels:
            with self._catalog.read() as db:
                if message := lookup.unknown_place(db, where):
                    log.warning("%s", message)
        return hits

    def similar(self, text: str, threshold: float = 0.9, limit: int = 5) -> list[Hit]:
        """Drawers whose vectors are near a text's. Near is not equal: a negation hardly moves one."""
        return self._searcher.similar(storable(text), threshold, limit)

    def show(self, id: str, context: int = 1) -> Passage:
        """A drawer, with up to `context` drawers on each side."""
        with self._catalog.read() as db:
            record, row = lookup.drawer_row(db, id)
            sql = f"{documents.DRAWERS} WHERE d.document = ? AND abs(d.position - ?) <= ? ORDER BY d.position"
            near = lookup.as_drawers(
                db.execute(sql, (record.id, row["position"], min(max(context, 0), MAX_HITS)))
            )
        at = [drawer.id for drawer in near].index(row["id"])
        return Passage(drawer=near[at], before=tuple(near[:at]), after=tuple(near[at + 1 :]))

    def explain(self, id: str) -> Filing:
        with self._catalog.read() as db:
            record, row = lookup.drawer_row(db, id)
            parser = documents.header(db, record.id).format
        drawer = lookup.as_drawers([row])[0]
        return Filing(
            drawer=drawer, mode=record.mode, format=parser, room_by=row["room_by"], hall_by=row["hall_by"]
        )

    def drawers(
        self,
        *,
        wing: str | None = None,
        room: str | None = None,
        hall: str | None = None,
        since: When = None,
        until: When = None,
        limit: int = 50,
        offset: int = 0,
    ) -> list[Drawer]:
        """Newest first; the undated follow, in the order of their files."""
        with self._catalog.read() as db:
            return lookup.listing(db, Filter(wing, room, hall, None, since, until), limit, offset)

    def decisions(self, wing: str | None = None, limit: int = 50) -> list[Drawer]:
        """Newest first: the drawers of the room `decisions`, and dated ones that state a decision."""
        from palace_core.memory.sentences import decisions

        with self._catalog.read() as db:
            return decisions(db, wing, limit)

    def document(self, id: str) -> StoredDocument:
        """The whole document of that id, or of the drawer of that id."""
        with self._catalog.read() as db:
            return documents.stored(db, lookup.locate(db, id)[0])

    def documents(self, wing: str | None = None) -> Iterator[StoredDocument]:
        """One at a time, from one consistent view of the palace."""
        with self._catalog.read() as db:
            if wing and (message := lookup.unknown_place(db, Filter(wing=wing))):
                raise NotFoundError(message)
            for record in documents.records(db, "wing = coalesce(?, wing) ORDER BY wing, source, id", wing):
                if (found := documents.stored(db, record)).drawers:
                    yield found

    def export(
        self,
        format: str = "jsonl",
        destination: Location | None = None,
        *,
        wing: str | None = None,
        out: TextIO | None = None,
    ) -> int:
        """Write documents to `destination`, else to `out` or standard output. Return how many."""
        from palace_core.memory.transfer import export

        path = Path(destination).expanduser() if destination else None
        return export(self._parts, format, self.documents(wing), wing, path, out or sys.stdout)

    def take_in(self, notes: Iterable[StoredDocument], memory: Memory) -> Imported:
        """Bring back the notes, diaries and `Memory` that an exporter was given. Twice changes nothing."""
        from palace_core.memory.transfer import take_in

        return take_in(self._parts, notes, memory)

    def shelves(self) -> list[Shelf]:
        """How many drawers each hall of each room holds."""
        with self._catalog.read() as db:
            return [Shelf(**row) for row in db.execute("SELECT * FROM shelves")]

    def status(self) -> Status:
        wings: dict[str, dict[str, int]] = {}
        config, failures = self._parts.config, self.path / _FAILURES
        with self._catalog.read() as db:
            for wing, room, count in db.execute("SELECT wing, room, sum(drawers) FROM shelves GROUP BY 1, 2"):
                wings.setdefault(wing, {})[room] = count
            return Status(
                path=str(self.path),
                documents=value(db, "SELECT count(*) FROM documents"),
                drawers=sum(sum(rooms.values()) for rooms in wings.values()),
                facts=value(db, "SELECT count(*) FROM facts"),
                wings=wings,
                halls={
                    row[0]: row[1] for row in db.execute("SELECT hall, sum(drawers) FROM shelves GROUP BY 1")
                },
                embedder=get_meta(db, "embedder") or config.embedder,
                store=get_meta(db, "store") or config.store,
                failures=failures.read_text("utf-8", "replace").splitlines()[-5:]
                if failures.is_file()
                else [],
            )

    # Writing and correcting

    def add(
        self,
        text: str,
        wing: str,
        room: str | None = None,
        *,
        hall: str | None = None,
        source: str = "",
        author: str = "",
    ) -> Drawer:
        """Write a note, and return its first drawer. Adding the same note again changes nothing."""
        from palace_core.memory.notes import write

        (document,), _ = write(
            self._parts, [Note(text=text, wing=wing, room=room, hall=hall, source=source, author=author)]
        )
        return self.show(document, 0).drawer

    def add_all(self, notes: Iterable[Note], *, revive: bool = True) -> MineReport:
        """Write many notes or diary entries, in batches. Without `revive`, a forgotten one is skipped."""
        from palace_core.memory.notes import write

        return write(self._parts, notes, revive=revive)[1]

    def update(
        self,
        id: str,
        *,
        text: str | None = None,
        wing: str | None = None,
        room: str | None = None,
        hall: str | None = None,
    ) -> Drawer:
        """Correct a drawer. With new text or another wing it becomes a note, and gets a new id.

        The rest of a long note stays, and changes wings with it. The note's own id means all its text.
        """
        from palace_core.upkeep.corrections import rewrite

        old = self.show(id, 0).drawer
        whole = self.document(id)
        is_note = whole.kind in ("note", "diary") and not old.id.startswith(id.strip())
        target, was = (whole.id, whole.content.text) if is_note else (old.id, old.text)
        if text in (None, was) and wing in (None, old.wing):
            self.move(target, room=room or (None if hall else old.room), hall=hall)
            return self.show(old.id, 0).drawer
        return self.show(rewrite(self._parts, target, text, wing, room, hall), 0).drawer

    def move(self, id: str, *, room: str | None = None, hall: str | None = None) -> int:
        """Put a drawer or a whole document in another room or hall, for good. Return how many drawers."""
        from palace_core.upkeep.corrections import move

        with self._catalog.write() as db:
            return move(db, id, room, hall)

    def rename_room(self, wing: str, old: str, new: str) -> int:
        """Rename a room, for good; if `new` exists, the two merge. Return how many drawers moved."""
        from palace_core.upkeep.corrections import rename_room

        with self._catalog.write() as db:
            return rename_room(db, wing, old, new)

    def forget(
        self, id: str | None = None, *, wing: str | None = None, dry_run: bool = False, facts: bool = False
    ) -> Forgotten:
        """Erase a drawer, document or wing from every file of the palace. Later mines leave it out.

        A drawer of a note takes the whole note. With `facts`, the facts that cite it are erased too.
        """
        from palace_core.upkeep.forget import forget

        return forget(self._parts, id, wing, dry_run, facts)

    # Memory for agents

    @cached_property
    def facts(self) -> "FactGraph":
        from palace_core.memory.facts import FactGraph

        return FactGraph(self._catalog, self._parts.config)

    def wake_up(self, wing: str | None = None, tokens: int = 170, *, aaak: bool = False) -> WakeUp:
        """`identity.txt`, then the weightiest current facts, decisions and preferences, each whole."""
        from palace_core.memory.wakeup import wake_up

        return wake_up(self._parts, self.facts, wing, tokens, aaak)

    def closet(self, wing: str, room: str, lines: int = 7, *, aaak: bool = False) -> Closet:
        from palace_core.memory.closets import closet

        with self._catalog.read() as db:
            return closet(db, wing, room, lines, aaak)

    def aaak_spec(self) -> str:
        from palace_core.memory.aaak import SPEC

        return SPEC

    def tunnels(self, wing_a: str | None = None, wing_b: str | None = None) -> list[Tunnel]:
        """Largest first. Given wings, only the tunnels that reach them."""
        return self._tunnels.between(wing_a, wing_b)

    def add_tunnel(self, wing: str, room: str, other_wing: str, other_room: str, label: str = "") -> None:
        """Link two rooms by hand. The tunnel shows while both hold drawers."""
        from palace_core.catalog import own

        with self._catalog.write() as db:
            own.add_link(db, wing, room, other_wing, other_room, self._parts.masked(storable(label)))

    def traverse(self, room: str, hops: int = 2) -> list[Step]:
        """The rooms within reach of one, through its wings' halls and through tunnels."""
        return self._tunnels.walk(room, hops)

    def agent(self, name: str, focus: str | None = None) -> Agent:
        """An agent's config, created if need be; with `focus`, changed."""
        from palace_core.memory.notes import agent

        return agent(self._parts, name, focus and self._parts.masked(focus))

    def agents(self) -> list[Agent]:
        from palace_core.memory.notes import agents

        return agents(self._parts)

    def write_diary(
        self, agent: str, text: str, topic: str = "general", *, wing: str | None = None
    ) -> DiaryEntry:
        from palace_core.memory.notes import write_diary

        return write_diary(self._parts, agent, text, topic, wing)

    def read_diary(self, agent: str) -> list[DiaryEntry]:
        """Newest first."""
        from palace_core.memory.notes import read_diary

        return read_diary(self._parts, agent)

    # Upkeep

    def reindex(
        self, *, embedder: str | None = None, store: str | None = None, progress: Progress | None = None
    ) -> Reindexed:
        """Switch embedder or store; with neither, rebuild the store. If it is cut short, call it again."""
        from palace_core.upkeep.reindex import reindex

        return reindex(self._parts, embedder, store, progress)

    def doctor(self, *, fix: bool = False) -> list[Check]:
        from palace_core.upkeep.doctor import examine

        checks = examine(self._parts, fix)
        if fix and all(check.ok for check in checks):
            (self.path / _FAILURES).unlink(missing_ok=True)
        return checks

    def backup(self, destination: Location) -> None:
        """Copy the palace, as it is at one instant, to a new folder. Others may go on writing."""
        from palace_core.upkeep.backup import backup

        backup(self._catalog, Path(destination).expanduser().absolute())

    def restore(self, backup: Location, *, force: bool = False, exact: bool = False) -> Restored:
        """Bring a backup back. A palace that holds anything needs `force`, and a copy of it is kept.

        Notes, facts, corrections and forgettings made since the backup still hold, unless `exact`.
        """
        from palace_core.upkeep.restore import restore

        restored, report = restore(self._catalog, Path(backup).expanduser(), force, exact), MineReport()
        self._parts.close()
        try:
            self._parts.catch_up(report, embed=bool(restored.kept or restored.forgotten))
        except PalaceError as error:
            report._warn(f"{error} The palace is restored; `palace doctor --fix` finishes its index.")
        for warning in report.warnings:
            log.warning("%s", warning)
        return restored

    def configure(self, key: str, value: object) -> None:
        """Set a dotted key of `config.json`, such as `settings.chatgpt.all_branches`. None unsets it."""
        self._parts.configure(key, value)

    def settings(self, name: str) -> Any:
        """The validated settings of whatever a plugin added under that name."""
        return self._parts.plugins.settings_of(name)

    def log_failure(self, message: str) -> None:
        """Note that work in the background failed. `status` shows the latest such lines."""
        with suppress(OSError):
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            file = self.path / _FAILURES
            full = file.is_file() and file.stat().st_size > 2**16
            with file.open("w" if full else "a", encoding="utf-8") as stream:
                stream.write(f"{iso(datetime.now(UTC))} {' '.join(storable(message).split())[:500]}\n")

    def plugins(self) -> list[PluginInfo]:
        """In the order in which their hooks are called."""
        return self._parts.plugins.describe()

    def call_order(self) -> dict[str, list[str]]:
        return {name: [hook.name for hook in self._parts.plugins.hooks(name)] for name in STAGE_HOOKS}

    def tools(self, *, writing: bool) -> dict[str, Callable[..., object]]:
        """The MCP tools that plugins added: those that write, or those that do not."""
        plugins, tools = self._parts.plugins, {}
        for added in plugins.added("writing tool" if writing else "tool"):
            try:
                tools[added.name] = plugins.resolve(added)
            except PluginError as error:
                log.warning("%s", error)
        return tools

    @cached_property
    def _searcher(self) -> "Searcher":
        from palace_core.search.searcher import Searcher

        return Searcher(self._parts)

    @cached_property
    def _tunnels(self) -> "Tunnels":
        from palace_core.memory.tunnels import Tunnels

        return Tunnels(self._parts)
