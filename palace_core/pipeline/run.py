"""One mine: the stages strung together."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from palace_core.catalog import documents, vectors
from palace_core.catalog.documents import Record
from palace_core.entry import Entry
from palace_core.errors import PluginError, describe
from palace_core.loader import print_of
from palace_core.model import Document, Failure, Skip, Statement
from palace_core.parts import Parts
from palace_core.pipeline import source
from palace_core.pipeline.chains import remember_chains, require_chains
from palace_core.pipeline.filer import FORGOTTEN
from palace_core.pipeline.mirror import Mirror, file_digest, file_id
from palace_core.pipeline.parse import Reader
from palace_core.pipeline.project import Project
from palace_core.pipeline.report import MineReport, Progress
from palace_core.protocols import Miner, Tree
from palace_core.registry import Registration
from palace_core.text import digest, place_name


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
    miner = parts.plugins.miner(request.mode)
    parts.check_config()
    warnings = require_chains(parts)
    with source.opened(request.location, miner.mirror, parts.catalog, parts.plugins) as tree:
        report = MineReport(
            source=tree.location, mode=request.mode, dry_run=request.dry_run, warnings=warnings
        )
        _Mine(parts, request, miner, tree, report).run()
    return report


class _Mine:
    def __init__(self, parts: Parts, request: Request, miner: Miner, tree: Tree, report: MineReport) -> None:
        self.parts, self.request, self.miner, self.tree, self.report = parts, request, miner, tree, report
        plugins, self.catalog = parts.plugins, parts.catalog
        config = source.wing_config(tree, plugins)
        masks = config.mask_secrets and parts.config.mask_secrets
        self.config = config.model_copy(
            update={"project": config.project or tree.name, "mask_secrets": masks}
        )
        self.chosen_wing = place_name(wing) if (wing := request.wing or config.wing) else None
        with self.catalog.read() as db:
            self.project = Project.of(db, tree, self.config, request.wing, miner.mirror)
            self.mirror = Mirror(db, self.project.id, tree.start.path)
        self.reader = Reader(plugins, miner, self.config, request.format)
        self.filer = parts.filer(self.config, request.mode, miner, report)
        self.parse_print = digest(
            plugins.chain_print([*self.reader.chain, *plugins.hooks("palace_chunk")]),
            print_of(Path(__file__).parent),
            repr((miner, masks, config.encoding)),
        )
        self.statements: dict[Statement, None] = {}
        self.export_wing = self.chosen_wing
        self.undecodable: list[str] = []
        self.done = self.total = 0

    def run(self) -> None:
        entries = []
        for item in self.reader.listing(self.tree.start):
            if isinstance(item, Entry):
                entries.append(item)
            else:
                self.report._note(item)
        self._survey(entries)
        self.total = sum(entry.size or 1 for entry in entries)
        for entry in entries:
            self._show(entry.path)
            self._read(entry)
            entry._release()
            self.filer.flush_if_full()
            self.done += entry.size or 1
        self.filer.settle()
        self._finish(entries)

    def _survey(self, entries: list[Entry]) -> None:
        """With the whole listing in hand, and before anything is written."""
        with self.catalog.read() as db:
            if self.project.new and self.miner.mirror and not self.tree.start.path:
                self.project = self.project.recognised(db, entries)
                self.mirror = Mirror(db, self.project.id, "")
            self.mirror.spare(failure.path for failure in self.report.failures)
            if self.miner.mirror and not (self.request.force or self.request.dry_run):
                self.mirror.check_loss(db, entries, self.tree.location, bool(self.project.moved_from))

    def _show(self, name: str) -> None:
        if self.request.progress:
            self.request.progress(self.done, self.total, name)

    def _read(self, entry: Entry) -> None:
        old = self.mirror.by_path.get(entry.path, [])
        try:
            is_file = not (entry.is_dir or entry.is_archive)
            content = file_digest(entry) if is_file and old else ""
            if content and all(self._unchanged(record, content) for record in old):
                for record in old:
                    self.mirror.keep(record.id, content)
                    self.filer.keep(record, self.project.wing)
                return None
            if is_file:
                entry.head_bytes  # noqa: B018  (an unreadable file is not a parser's fault)
            parser = self.reader.parser_for(entry)
            if is_file and not content and isinstance(parser, Registration):
                content = file_digest(entry)
        except Exception as error:
            return self.report._note(Failure(path=entry.path, reason=describe(error)))
        if isinstance(parser, Registration):
            return self._parse(entry, parser, content)
        if any(record.mode != self.request.mode for record in old):
            self.mirror.spare([entry.path])  # another mode's work
        return self.report._note(parser or Skip(path=entry.path, reason="no parser reads this format"))

    def _unchanged(self, record: Record, content: str) -> bool:
        return (record.digest, record.parse_print) == (content, self.parse_print) and not self.request.revive

    def _parse(self, entry: Entry, parser: Registration, content: str) -> None:
        own: list[Document] = []
        item = None
        for item in self.reader.parse(entry, parser):
            if isinstance(item, Statement):
                self.statements[item] = None
            elif not isinstance(item, Document):
                self.report._note(item)
                if isinstance(item, Failure):
                    content = ""  # so that the next mine tries the file again
                    self.mirror.spare([entry.path])
            elif not item.text.strip() and not any(turn.text.strip() for turn in item.turns):
                self.report._note(Skip(path=item.source, reason="empty"))
            elif item.id is None:
                own.append(item)
            else:
                self._add_snapshot(entry, item)
                self.filer.flush_if_full()
                self._show(item.source)
        if item is None:
            self.report._note(Skip(path=entry.path, reason="empty"))
        # A file's documents go in one batch, so that its digest vouches for them all.
        for index, document in enumerate(own):
            self._add_file(entry, document, index, content)

    def _add_file(self, entry: Entry, document: Document, index: int, content: str) -> None:
        if self.project.new and not self.request.dry_run:
            # Claimed before the first file is saved, or two new projects of one name could share an id.
            with self.catalog.write() as db:
                Project.of(db, self.tree, self.config, self.request.wing, self.miner.mirror).save(db)
                self.project = replace(
                    Project.of(db, self.tree, self.config, self.project.wing, self.miner.mirror), new=False
                )
        project = self.project
        record = Record(
            file_id(project.id, entry.path, index),
            "file",
            project.wing,
            project=project.id,
            commit_id=self.tree.commit,
        )
        self.mirror.keep(record.id, content)
        self._add(record, entry, document, content, lambda: not content or file_digest(entry) == content)

    def _add_snapshot(self, entry: Entry, document: Document) -> None:
        document_id, content = digest("snapshot", document.id or ""), digest(document.model_dump_json())
        with self.catalog.read() as db:
            old = documents.record(db, document_id)
        chosen = self.chosen_wing or (old.wing if old and old.wing_fixed else None)
        wing = chosen or document.wing or self.project.wing
        self.export_wing = self.export_wing or wing
        if old and self._unchanged(old, content):
            self.filer.keep(old._replace(wing_fixed=bool(chosen)), wing)
        else:
            self._add(Record(document_id, "snapshot", wing, bool(chosen)), entry, document, content)

    def _add(
        self,
        record: Record,
        entry: Entry,
        document: Document,
        content: str,
        current: Callable[[], bool] | None = None,
    ) -> None:
        record = record._replace(
            mode=self.request.mode,
            location=self.tree.location,
            path=entry.path,
            digest=content,
            parse_print=self.parse_print,
        )
        if "\ufffd" in document.text or any("\ufffd" in turn.text for turn in document.turns):
            self.undecodable.append(entry.path)
        if self.request.revive and not self.request.dry_run:
            with self.catalog.write() as db:
                documents.revive(db, record, [turn.id for turn in document.turns if turn.shared])
        try:
            self.filer.add(record, document, current=current)
        except PluginError as error:
            self.report._note(Failure(path=entry.path, reason=str(error)))

    def _finish(self, entries: list[Entry]) -> None:
        report, request, mirror = self.report, self.request, self.mirror
        mirror.spare(failure.path for failure in report.failures)
        with self.catalog.read() as db:
            gone = mirror.unseen() if self.miner.mirror else mirror.renamed_or_emptied(entries, request.mode)
            gone += mirror.absorbed(db, self.project.id, self.project.wing, self.tree.folder)
        report.removed = len(gone)
        self._explain()
        if request.dry_run or not (report.changed or report.unchanged):
            return
        with self.catalog.write() as db:
            db.executemany("DELETE FROM documents WHERE id = ?", [(record.id,) for record in gone])
            if mirror.kept:
                self.project.save(db)
                self.project.stamp(db, mirror.kept)
            mirrored = self.miner.mirror and bool(mirror.kept or gone)
            self.project.remember_source(db, mirrored, request.wing, request.format, self.config, report)
            remember_chains(db, self.parts.plugins)
            if self.statements:
                from palace_core.memory.statements import record_statements

                record_statements(db, self.statements, self.export_wing or self.project.wing)
            if report.changed and vectors.mostly_unused(db):
                vectors.prune(db)
        self.parts.catch_up(report, embed=not self.filer.embedder_down)

    def _explain(self) -> None:
        report = self.report
        report.fitting_modes = sorted(self.reader.fitting_modes)
        if guessed := self.tree.root._decoding.guessed:
            named = _some([f"{path} as {encoding}" for path, encoding in guessed.items()])
            report._warn(
                f"not Unicode, so the encoding was detected: {named}."
                ' If that is wrong, set "encoding" in palace.json.'
            )
        twin = self.project.moved_from
        if twin and (report.updated or report.removed) and not self.tree.commit and Path(twin).exists():
            report._warn(
                f"this took the place of {twin}, which has the same name and still exists. If they are"
                " different projects, mine that one again with a --wing of its own."
            )
        if self.undecodable:
            named = _some(list(dict.fromkeys(self.undecodable)))
            report._warn(f"some characters could not be decoded, and show as \ufffd: {named}.")
        if not (report.changed or report.unchanged or report.failed or FORGOTTEN in report.skips_by_reason):
            modes = " or ".join(f"--mode {mode}" for mode in report.fitting_modes)
            reasons = "; ".join(list(report.skips_by_reason)[:3]) or "it is empty"
            advice = f"Try {modes}." if modes else f"Why: {reasons}."
            report.nothing_to_mine = f"nothing to mine in {report.source} with --mode {report.mode}. {advice}"


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
