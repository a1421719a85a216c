"""One mine: the stages strung together."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from palace_core.catalog import documents, vectors
from palace_core.catalog.database import Db, get_meta, set_meta, value
from palace_core.catalog.documents import Record
from palace_core.entry import Entry
from palace_core.errors import PluginError, describe
from palace_core.loader import print_of
from palace_core.model import Document, Failure, Skip, Statement, iso
from palace_core.parts import Parts
from palace_core.pipeline import source
from palace_core.pipeline.filer import FORGOTTEN
from palace_core.pipeline.mirror import Mirror, file_digest, within
from palace_core.pipeline.parse import Reader
from palace_core.pipeline.report import MineReport, Progress
from palace_core.plugins import STAGE_HOOKS, Hook, how_to_disable
from palace_core.protocols import Miner, Tree
from palace_core.registry import Registration
from palace_core.text import digest, place_name

_REMEMBERED_SKIPS = 1000


@dataclass(frozen=True)
class Request:
    location: str
    mode: str
    wing: str | None = None
    format: str | None = None
    dry_run: bool = False
    force: bool = False
    revive: bool = False
    progress: Progress | None = None


def mine(parts: Parts, request: Request) -> MineReport:
    miner: Miner = parts.plugins.make("miner", request.mode)
    parts.check_config()
    require_chains(parts)
    with source.opened(request.location, miner.mirror, parts.catalog, parts.plugins) as tree:
        return _Mine(parts, request, miner, tree).run()


def require_chains(parts: Parts) -> None:
    """Going on without a plugin that shaped the palace would file everything anew without it."""
    with parts.catalog.read() as db:
        used = json.loads(get_meta(db, "chain_plugins") or "[]")
    for plugin in parts.plugins.broken:
        if plugin.name in used or plugin.built_in or plugin.file:
            raise PluginError(
                f"{plugin.label} failed to load ({plugin.error}), and this palace is filed with it."
                f" Nothing was changed. Mend it, or {how_to_disable(plugin)}."
            )


class _Mine:
    def __init__(self, parts: Parts, request: Request, miner: Miner, tree: Tree) -> None:
        self.parts, self.request, self.miner, self.tree = parts, request, miner, tree
        plugins, self.catalog = parts.plugins, parts.catalog
        config = source.wing_config(tree, plugins)
        self.name = config.project or tree.name
        self.config = config.model_copy(
            update={"project": self.name, "mask_secrets": config.mask_secrets and parts.config.mask_secrets}
        )
        self.chosen_wing = place_name(wing) if (wing := request.wing or config.wing) else None
        with self.catalog.read() as db:
            self.project, self.wing = source.project_of(db, self.name, tree.folder, self.chosen_wing)
            self.mirror = Mirror(db, self.project, tree.start.path)
        self.report = MineReport(source=tree.location, mode=request.mode, dry_run=request.dry_run)
        self.reader = Reader(plugins, miner, self.config, request.format)
        self.filer = parts.filer(self.config, request.mode, miner, self.report)
        self.parse_print = digest(
            plugins.chain_print([*self.reader.chain, *plugins.hooks("palace_chunk")]),
            print_of(Path(__file__).parent),
            repr((miner, self.config.mask_secrets, self.config.encoding)),
        )
        self.statements: dict[Statement, None] = {}
        self.files: set[str] = set()
        self.export_wing = self.chosen_wing
        self.undecodable: list[str] = []
        self.done = self.total = 0

    def run(self) -> MineReport:
        entries = []
        for item in self.reader.listing(self.tree.start):
            if isinstance(item, Entry):
                entries.append(item)
            else:
                self.report._note(item)
        self._begin(entries)
        self.total = sum(entry.size or 1 for entry in entries)
        for entry in entries:
            self._show(entry.path)
            self._read(entry)
            entry._release()
            self.filer.flush_if_full()
            self.done += entry.size or 1
        self.filer.settle()
        self._finish(entries)
        return self.report

    def _show(self, name: str) -> None:
        if self.request.progress:
            self.request.progress(self.done, self.total, name)

    def _begin(self, entries: list[Entry]) -> None:
        with self.catalog.read() as db:
            if self.miner.mirror and not self.request.force and not self.request.dry_run:
                moved = value(db, "SELECT folder FROM projects WHERE id = ?", self.project) not in (
                    None,
                    self._folder,
                )
                self.mirror.check_loss(db, entries, self._spared(), self.tree.location, moved)

    @property
    def _folder(self) -> str | None:
        return str(self.tree.folder) if self.tree.folder else None

    def _spared(self) -> list[str]:
        return [failure.path for failure in self.report.failures]

    def _read(self, entry: Entry) -> None:
        old = self.mirror.by_path.get(entry.path, [])
        try:
            whole = not (entry.is_dir or entry.is_archive)
            content = file_digest(entry) if whole and old else ""
            if (
                content
                and not self.request.revive
                and all((r.digest, r.parse_print) == (content, self.parse_print) for r in old)
            ):
                for record in old:
                    self.mirror.kept.add(record.id)
                    self.filer.keep(record, self.wing)
                self.files.add(content)
                return
            if whole:
                entry.head_bytes  # noqa: B018  (an unreadable file is not a parser's fault)
            parser = self.reader.parser_for(entry)
            if whole and not content and not (parser is None or isinstance(parser, Skip)):
                content = file_digest(entry)
        except Exception as error:
            self.mirror.kept.update(record.id for record in old)
            self.report._note(Failure(path=entry.path, reason=describe(error)))
            return
        if parser is None or isinstance(parser, Skip):
            self.mirror.kept.update(record.id for record in old if record.mode != self.request.mode)
            self.report._note(parser or Skip(path=entry.path, reason="no parser reads this format"))
            return
        own: list[Document] = []
        found = failed = False
        for item in self.reader.parse(entry, parser):
            found, failed = True, failed or isinstance(item, Failure)
            if isinstance(item, Statement):
                self.statements[item] = None
            elif not isinstance(item, Document):
                self.report._note(item)
            elif not item.text.strip() and not any(turn.text.strip() for turn in item.turns):
                self.report._note(Skip(path=item.source, reason="empty"))
            elif item.id is None:
                own.append(item)
            else:
                self._add_snapshot(entry, item)
                self.filer.flush_if_full()
                self._show(item.source)
        if not found:
            self.report._note(Skip(path=entry.path, reason="empty"))
        if failed:
            self.mirror.kept.update(record.id for record in old)
        # A file's documents go in one batch, so that its digest vouches for them all.
        for index, document in enumerate(own):
            self._add_file(entry, document, index, "" if failed else content)

    def _record(
        self, entry: Entry, document_id: str, kind: documents.Kind, wing: str, content: str
    ) -> Record:
        return Record(
            *(document_id, kind, wing, bool(self.chosen_wing), self.request.mode, self.tree.location),
            *(self.project if kind == "file" else "", entry.path, content, self.parse_print),
            commit_id=self.tree.commit if kind == "file" else None,
        )

    def _add_file(self, entry: Entry, document: Document, index: int, content: str) -> None:
        document_id = digest("file", self.project, entry.path, str(index))
        self.mirror.kept.add(document_id)
        self.files.add(content)
        self._add(self._record(entry, document_id, "file", self.wing, content), document)

    def _add_snapshot(self, entry: Entry, document: Document) -> None:
        document_id, content = digest("snapshot", document.id or ""), digest(document.model_dump_json())
        with self.catalog.read() as db:
            old = documents.record(db, document_id)
        stays = old is not None and old.wing_fixed and not self.chosen_wing
        wing = old.wing if old and stays else self.chosen_wing or document.wing or self.wing
        self.export_wing = self.export_wing or wing
        fixed = stays or bool(self.chosen_wing)
        if old and (old.digest, old.parse_print) == (content, self.parse_print) and not self.request.revive:
            self.filer.keep(old._replace(wing_fixed=fixed), wing)
        else:
            self._add(
                self._record(entry, document_id, "snapshot", wing, content)._replace(wing_fixed=fixed),
                document,
            )

    def _add(self, record: Record, document: Document) -> None:
        if "\ufffd" in document.text or any("\ufffd" in turn.text for turn in document.turns):
            self.undecodable.append(document.source)
        if self.request.revive and not self.request.dry_run:
            with self.catalog.write() as db:
                documents.revive(db, record, [turn.id for turn in document.turns if turn.shared])
        try:
            self.filer.add(record, document)
        except PluginError as error:
            self.report._note(Failure(path=document.source, reason=str(error)))

    def _finish(self, entries: list[Entry]) -> None:
        report = self.report
        gone = self.mirror.unseen(self._spared())
        if not self.miner.mirror:
            # Here only a file that was renamed or emptied goes; a deleted one may have been the last copy.
            listed = {entry.path for entry in entries}
            gone = [
                r
                for r in gone
                if r.mode == self.request.mode and (r.digest in self.files or r.path in listed)
            ]
        with self.catalog.read() as db:
            gone += self._absorbed(db)
        report.removed = len(gone)
        self._explain()
        if self.request.dry_run or not self._mined_any:
            return
        with self.catalog.write() as db:
            db.executemany("DELETE FROM documents WHERE id = ?", [(record.id,) for record in gone])
            self._remember(db)
            if self.statements and self._mined_any:
                from palace_core.memory.statements import record_statements

                record_statements(db, self.statements, self.export_wing or self.wing)
            if report.changed and vectors.mostly_unused(db):
                vectors.prune(db)
        self.parts.catch_up(report, embed=not self.filer.embedder_down)

    @property
    def _mined_any(self) -> bool:
        return self.report.changed or bool(self.report.unchanged)

    def _absorbed(self, db: Db) -> list[Record]:
        """Files mined earlier through a subfolder, as a project of its own, that this one now holds."""
        absorbed = []
        rows = db.execute(
            "SELECT id, folder FROM projects WHERE id != ? AND wing IN (?, name)", (self.project, self.wing)
        )
        for project, folder in rows.fetchall() if self.tree.folder else ():
            if folder and self.tree.folder and self.tree.folder in Path(folder).parents:
                prefix = Path(folder).relative_to(self.tree.folder).as_posix()
                for record in documents.records(db, "kind = 'file' AND project = ?", project):
                    if digest("file", self.project, f"{prefix}/{record.path}", "0") in self.mirror.kept:
                        absorbed.append(record)
        return absorbed

    def _explain(self) -> None:
        report, guessed = self.report, self.tree.root._decoding.guessed
        report.fitting_modes = sorted(self.reader.fitting_modes)
        if guessed:
            named = _some([f"{path} as {encoding}" for path, encoding in guessed.items()])
            report._warn(
                f'not Unicode, so the encoding was detected: {named}. If that is wrong, set "encoding" in palace.json.'
            )
        if self.undecodable:
            report._warn(
                f"some characters could not be decoded and show as \ufffd in {_some(self.undecodable)}."
            )
        if not (self._mined_any or report.failed or any(skip.reason == FORGOTTEN for skip in report.skips)):
            modes = " or ".join(f"--mode {mode}" for mode in report.fitting_modes)
            reasons = "; ".join(list(report.skips_by_reason)[:3]) or "it is empty"
            advice = f"Try {modes}." if modes else f"Why: {reasons}."
            report.nothing_to_mine = (
                f"nothing to mine in {self.tree.location} with --mode {self.request.mode}. {advice}"
            )

    def _remember(self, db: Db) -> None:
        request, tree, plugins = self.request, self.tree, self.parts.plugins
        if self.mirror.kept:
            db.execute(
                "INSERT OR REPLACE INTO projects VALUES (?, ?, ?, ?)",
                (self.project, self.name, self.wing, self._folder),
            )
            spared = set(self._spared())
            db.execute(
                "UPDATE documents SET commit_id = ?1, location = ?2 WHERE (commit_id IS NOT ?1 OR location != ?2)"
                " AND id IN (SELECT value FROM json_each(?3))",
                (
                    tree.commit,
                    tree.location,
                    json.dumps(
                        [r.id for p, rs in self.mirror.by_path.items() if p not in spared for r in rs]
                    ),
                ),
            )
        # An earlier clone of this project, or a subfolder of it, is covered by this source from now on.
        project = self.project if self.miner.mirror and self.mirror.kept else ""
        for location, subtree in db.execute(
            "SELECT location, subtree FROM sources WHERE project = ? AND project != ''", (project,)
        ).fetchall():
            if within(subtree, tree.start.path):
                db.execute("DELETE FROM sources WHERE location = ?", (location,))
        db.execute(
            "DELETE FROM sources WHERE project != '' AND project != ? AND project NOT IN (SELECT project FROM documents)",
            (project,),
        )
        kept = self.report.model_copy(update={"skips": self.report.skips[:_REMEMBERED_SKIPS], "rooms": {}})
        db.execute(
            "INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(tree.location, project, tree.start.path, request.mode, request.wing, request.format),
                *(iso(datetime.now(UTC)), self.config.model_dump_json(), kept.model_dump_json()),
            ),
        )
        links: list[Hook | Registration] = [
            *plugins.added("parser"),
            *(hook for name in STAGE_HOOKS for hook in plugins.hooks(name)),
        ]
        set_meta(db, "chain_plugins", json.dumps(sorted({link.plugin.name for link in links})))


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
