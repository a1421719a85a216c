"""One mine: the stages strung together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from palace_core.anchors.anchor import Track
from palace_core.catalog import anchors, documents, sources, statements, vectors
from palace_core.catalog.database import Db
from palace_core.catalog.documents import Record
from palace_core.catalog.sources import SourceRow
from palace_core.catalog.statements import Owner
from palace_core.entry import Entry
from palace_core.errors import PalaceError, PluginError, describe
from palace_core.loader import print_of
from palace_core.model import Document, Failure, Skip, Statement, now, text_of
from palace_core.parts import Parts
from palace_core.pipeline import source
from palace_core.pipeline.chains import remember_chains, require_chains
from palace_core.pipeline.exclusions import EXCLUDED, Exclusions
from palace_core.pipeline.filer import Arrival
from palace_core.pipeline.follow import Follower
from palace_core.pipeline.identity import Choice, Recogniser
from palace_core.pipeline.mirror import Mirror, removals
from palace_core.pipeline.notices import FORGOTTEN
from palace_core.pipeline.overlap import Overlap
from palace_core.pipeline.parse import Reader
from palace_core.pipeline.paths import file_digest, file_id, folders_of, is_gone, relative, within
from palace_core.pipeline.redact import masked_statement
from palace_core.pipeline.report import MineReport, Progress, some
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
    separate: bool = False
    remembered: SourceRow | None = None
    """Set if the user did not name this source just now, so that it takes nothing over from another."""

    def again(self, row: SourceRow) -> "Request":
        return replace(
            self, location=row.location, mode=row.mode, wing=row.wing, format=row.format, remembered=row
        )


def mine(parts: Parts, request: Request) -> MineReport:
    miner = parts.plugins.miner(request.mode)
    parts.check_config()
    warnings = require_chains(parts)
    with source.opened(request.location, miner.mirror, parts.catalog, parts.plugins) as tree:
        report = MineReport(
            source=tree.location, mode=request.mode, dry_run=request.dry_run, warnings=warnings
        )
        others = _Mine(parts, request, miner, tree, report).run()
    for other in others:
        try:
            inner = mine(parts, request.again(other))
        except PalaceError as error:
            report._note(Failure(path=other.location, reason=str(error)))
        else:
            start = relative(other.location, tree.folder or other.location) or ""
            report._include(inner, start.removesuffix(other.subtree).rstrip("/"))
    return report


class _Mine:
    def __init__(self, parts: Parts, request: Request, miner: Miner, tree: Tree, report: MineReport) -> None:
        self.parts, self.request, self.miner, self.tree, self.report = parts, request, miner, tree, report
        plugins, self.catalog = parts.plugins, parts.catalog
        stated = source.wing_config(tree, plugins)
        masks = stated.mask_secrets and parts.config.mask_secrets
        self.config = stated.model_copy(
            update={"project": stated.project or tree.name, "mask_secrets": masks}
        )
        self.chosen_wing = place_name(wing) if (wing := request.wing or stated.wing) else None
        self.reader = Reader(plugins, miner, request.format)
        self.filer = parts.filer(self.config, request.mode, miner, report)
        self.parse_print = digest(
            plugins.chain_print([*self.reader.chain, *plugins.hooks("palace_chunk")]),
            print_of(Path(__file__).parent),
            repr((miner, masks, stated.encoding)),
        )
        self.entries: list[Entry] = []
        for item in self.reader.listing(tree.start, Exclusions.of(tree, self.config)):
            if isinstance(item, Entry):
                self.entries.append(item)
            else:
                report._note(item)
        self.unread = {skip.path for skip in report.skips} | {failure.path for failure in report.failures}
        with self.catalog.read() as db:
            choice: Choice = "separate" if request.separate else "same" if request.force else None
            recogniser = Recogniser(db, tree, stated, miner.mirror, self.entries)
            self.project = recogniser.project(request.wing, request.mode, choice)
            self.me = self._as_source(db)
            self.overlap = Overlap(db, self.project, self.me, self._reads, self.unread)
            self.mirror = Mirror(db, self.overlap, self.entries, request.mode, miner.mirror)
        self.claimed = False
        self.stated: dict[Owner, list[Statement]] = {}
        self.export_wing = self.chosen_wing
        self.delegates: dict[tuple[str, str], SourceRow] = {}
        self.left_to_others: list[tuple[str, SourceRow]] = []
        self.lasting: list[str] = []
        self.undecodable: list[str] = []
        self.done, self.total = 0, sum(entry.size or 1 for entry in self.entries)

    def run(self) -> list[SourceRow]:
        """Return the other sources that are to be mined, since they answer for files in this one."""
        request = self.request
        self.mirror.spare(failure.path for failure in self.report.failures)
        self.mirror.pass_over(skip.path for skip in self.report.skips if "--mode" in skip.reason)
        if not (request.force or request.dry_run):
            self.mirror.check_listing(self.tree.location, bool(self.project.moved_from))
        if self.project.moved_from:
            self._claim()
        self._prepare_corrections()
        for entry in self.entries:
            self._show(entry.path)
            self._read(entry)
            entry._release()
            self.filer.flush_if_full()
            self.done += entry.size or 1
        self.filer.settle()
        self.delegates |= {inner.key: inner for inner in self.overlap.inner_mirrors(self.unread)}
        others = {} if request.remembered else self.delegates
        for path, other in (pair for pair in self.left_to_others if pair[1].key not in others):
            self.report._note(Skip(path=path, reason=f"mined with {other.location}, --mode {other.mode}"))
        self._finish(bool(others))
        return list(others.values())

    def _as_source(self, db: Db) -> SourceRow:
        request, tree = self.request, self.tree
        return SourceRow(
            location=tree.location,
            mode=request.mode,
            project=self.project.id,
            subtree=tree.start.path,
            mirror=self.miner.mirror,
            wing=request.wing or sources.remembered_wing(db, tree.location, request.mode),
            format=request.format,
            asked=request.remembered.asked if request.remembered else sources.last_asked(db) + 1,
            mined_at="",
            config=self.config.model_dump_json(),
            report="",
        )

    def _reads(self, mode: str) -> Sequence[str]:
        installed = any(added.name == mode for added in self.parts.plugins.added("miner"))
        return self.parts.plugins.miner(mode).reads if installed else ()

    def _claim(self) -> None:
        if not (self.claimed or self.request.dry_run):
            with self.catalog.write() as db:
                self._save_project(db)

    def _save_project(self, db: Db) -> None:
        """A wing given for one subfolder, or for a project's chats, is that source's and not the project's."""
        mirrored = sources.sources(db, "project = ? AND mirror", self.project.id)
        whole = not self.tree.start.path and (self.miner.mirror or not mirrored)
        self.project = self.project.claimed(db, sets_wing=whole)
        if not self.claimed:
            self.overlap.save(db)
        self.claimed = True

    # Following the user's corrections

    @cached_property
    def follower(self) -> Follower:
        kin = {self.project.id, *self.project.kin, *(neighbour.id for neighbour in self.overlap.neighbours)}
        return Follower(kin, self._is_missing, {r.id for r in self.mirror.missing()}, self.request.revive)

    @cached_property
    def _listed_ids(self) -> set[str]:
        paths = [*(entry.path for entry in self.entries), *self.unread]
        return {
            each
            for path in paths
            for each in (file_id(self.project.id, path, 0), *self.overlap.former_ids(path, 0))
        }

    def _covers(self, track: Track) -> bool:
        """Whether a file lay in what is being mined. A forgotten one has no path to tell by."""
        if track.path:
            return within(track.path, self.tree.start.path)
        return self.overlap.covers_all_of(track.project)

    def _is_missing(self, track: Track) -> bool | None:
        if track.document in self.follower.missing:
            return True
        if not (here := self.overlap.as_ours(track)):
            return None
        if here.path:
            return self._has_left(here.path)
        return track.document not in self._listed_ids and (self._covers(here) or None)

    def _has_left(self, path: str) -> bool:
        if within(path, self.tree.start.path):
            return self.mirror.is_missing(path)
        return self.overlap.has_no_file(path)

    def _prepare_corrections(self) -> None:
        with self.catalog.read() as db:
            tracks = {track.document: track for track in self.overlap.tracks(db)}
        if self.request.revive and not self.request.dry_run:
            with self.catalog.write() as db:
                anchors.revive(
                    db, [*self._listed_ids, *(key for key, t in tracks.items() if self._covers(t))]
                )
        for entry in self.entries if tracks else ():
            ids = (file_id(self.project.id, entry.path, 0), *self.overlap.former_ids(entry.path, 0))
            for track in () if entry.is_dir else filter(None, map(tracks.get, ids)):
                self._look_ahead(entry, track)

    def _look_ahead(self, entry: Entry, track: Track) -> None:
        try:
            parser = None if file_digest(entry) == track.digest else self.reader.parser_for(entry)
        except Exception:  # reading it for the mine reports this
            return
        if isinstance(parser, Registration):
            found = (item for item in self.reader.parse(entry, parser) if isinstance(item, Document))
            with self.catalog.read() as db:
                self.follower.look_ahead(db, track.document, next(map(text_of, found), ""))

    # Reading

    def _show(self, name: str) -> None:
        if self.request.progress:
            self.request.progress(self.done, self.total, name)

    def _read(self, entry: Entry) -> None:
        old = self.mirror.by_path.get(entry.path, [])
        try:
            is_file = not (entry.is_dir or entry.is_archive)
            content = file_digest(entry) if is_file and old else ""
            if content and all(self._is_ours(record) and self._unchanged(record, content) for record in old):
                for record in old:
                    self.mirror.keep(record)
                    self.filer.keep(record, self.project.wing)
                return None
            if is_file:
                entry.head_bytes  # noqa: B018  (an unreadable file is not a parser's fault)
            parser = self.reader.parser_for(entry)
            if is_file and not content and isinstance(parser, Registration):
                content = file_digest(entry)
        except Exception as error:
            return self.report._note(Failure(path=entry.path, reason=describe(error)))
        if not isinstance(parser, Registration):
            self.mirror.pass_over([entry.path])
            return self.report._note(parser or Skip(path=entry.path, reason="no parser reads this format"))
        held = old or self.mirror.renamed_to(content)
        if other := self.overlap.yields_to(entry.path, held, partial(self.reader.best_kind, entry)):
            self.mirror.spare([entry.path, *(record.path for record in held)])
            self.lasting += [] if self.miner.mirror else [record.id for record in held]
            self.left_to_others.append((entry.path, other))
            if self.request.revive or not old or old[0].digest != content:
                self.delegates[other.key] = other
            return None
        return self._parse(entry, parser, content)

    def _is_ours(self, record: Record) -> bool:
        return record.project == self.project.id and not self.overlap.owner(record)

    def _unchanged(self, record: Record, content: str) -> bool:
        return (record.digest, record.parse_print) == (content, self.parse_print) and not self.request.revive

    def _parse(self, entry: Entry, parser: Registration, content: str) -> None:
        own: list[Document] = []
        stated: list[Statement] = []
        snapshots: list[str] = []
        item = None
        for item in self.reader.parse(entry, parser):
            if isinstance(item, Statement):
                stated.append(masked_statement(item) if self.config.mask_secrets else item)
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
                snapshots.append(self._add_snapshot(entry, item))
                self.filer.flush_if_full()
                self._show(item.source)
        if item is None:
            self.report._note(Skip(path=entry.path, reason="empty"))
        unscoped = [each for each in stated if not each.scope]
        # A file's documents go in one batch, so that its digest vouches for them all.
        for index, document in enumerate(own):
            self._add_file(entry, document, index, content, () if index else unscoped)
        self.stated.setdefault(Owner(""), []).extend(each for each in stated if each.scope)
        if unscoped and not own:
            self.stated.setdefault(self._owner(entry, snapshots), []).extend(unscoped)

    def _owner(self, entry: Entry, snapshots: Sequence[str]) -> Owner:
        """Of statements whose file gave no document of its own."""
        if snapshots or not self.miner.mirror:
            return Owner("", snapshots[0] if len(snapshots) == 1 else "")
        self._claim()
        return Owner(self.project.wing, file_id(self.project.id, entry.path, 0), self.project.id, entry.path)

    def _add_file(
        self, entry: Entry, document: Document, index: int, content: str, stated: Sequence[Statement]
    ) -> None:
        if not self.project.known:
            self._claim()
        project, held = self.project, self.mirror.by_path.get(entry.path, [])
        record = self._record(file_id(project.id, entry.path, index), entry, content)._replace(
            wing=project.wing,
            project=project.id,
            commit_id=self.tree.commit,
            lasting=not self.miner.mirror
            or any(old.lasting for old in held or self.mirror.renamed_to(content)),
        )
        if len(held) == 1 and held[0].lasting and held[0].digest != content and not index:
            self._keep_if_replaced(held[0], document)
        arrival = Arrival(
            current=lambda: not content or file_digest(entry) == content,
            follower=self.follower,
            former_ids=self.overlap.former_ids(entry.path, index),
            statements=stated,
            revive=self.request.revive,
        )
        if self._add(record, document, arrival):
            self.mirror.keep(record)

    def _keep_if_replaced(self, old: Record, document: Document) -> None:
        from palace_core.pipeline.retire import is_replaced, retire

        with self.catalog.read() as db:
            if not is_replaced(db, old, text_of(document)):
                return
        self.report._warn(
            f'{old.path} now holds another conversation. The one before stays, as "{old.path} (earlier)".'
        )
        if not self.request.dry_run:
            with self.catalog.write() as db:
                for record in documents.records(db, "(id, revision) = (?, ?)", old.id, old.revision):
                    retire(db, record)
            del self.mirror.by_path[old.path]

    def _add_snapshot(self, entry: Entry, document: Document) -> str:
        record = self._record(
            digest("snapshot", document.id or ""), entry, digest(document.model_dump_json())
        )
        with self.catalog.read() as db:
            old = documents.record(db, record.id)
            # Two sources that hold one conversation would otherwise take it from each other at every sync.
            anothers = (
                old and (old.location, old.mode) != self.me.key and sources.source(db, old.location, old.mode)
            )
        defers = bool(anothers and self.request.remembered and not self.request.revive)
        chosen = self.chosen_wing or (old.wing if old and old.wing_fixed else None)
        wing = chosen or document.wing or self.project.wing
        self.export_wing = self.export_wing or (old.wing if old and defers else wing)
        if old and defers and old.digest == record.digest:
            self.report.unchanged += 1
        elif old and self._unchanged(old, record.digest) and not (anothers and old.wing != wing):
            self.filer.keep(old._replace(wing_fixed=bool(chosen)), wing)
        else:
            record = record._replace(kind="snapshot", wing=wing, wing_fixed=bool(chosen))
            self._add(record, document, Arrival(only_if_new=defers, revive=self.request.revive))
        return record.id

    def _record(self, document: str, entry: Entry, content: str) -> Record:
        return Record(
            document,
            "file",
            "",
            mode=self.request.mode,
            location=self.tree.location,
            path=entry.path,
            digest=content,
            parse_print=self.parse_print,
        )

    def _add(self, record: Record, document: Document, arrival: Arrival) -> bool:
        """False if it was forgotten."""
        if "\ufffd" in document.text or any("\ufffd" in turn.text for turn in document.turns):
            self.undecodable.append(record.path)
        try:
            return self.filer.add(record, document, arrival)
        except PluginError as error:
            self.report._note(Failure(path=record.path, reason=str(error)))
            return True

    # Finishing

    def _finish(self, delegates: bool) -> None:
        report, request = self.report, self.request
        with self.catalog.read() as db:
            gone = self._sweep(db)
            self._explain(db)
        met = report.changed or report.unchanged or self.left_to_others or FORGOTTEN in report.skips_by_reason
        # A folder that was emptied is still followed, and to `sync` that is no fault.
        if not (met or delegates or report.failed or (request.remembered and not report.fitting_modes)):
            report.nothing_to_mine = self._why_nothing()
        if request.dry_run or not (met or delegates):
            return
        with self.catalog.write() as db:
            documents.delete(db, gone)
            documents.make_lasting(db, self.lasting)
            if uncited := anchors.drop_dead_citations(db) if gone else 0:
                report._warn(
                    f"{uncited} of the facts cited text that was removed. They stay, without a citation."
                )
            has_files = bool(self.miner.mirror or self.mirror.by_path or self.mirror.kept)
            if has_files:
                self._save_project(db)
                documents.stamp(db, self.mirror.kept, self.tree.commit, self.tree.location)
            self._save_statements(db, gone)
            self.overlap.drop_absorbed(db)
            sources.save_source(db, self._remembered(has_files))
            remember_chains(db, self.parts.plugins)
            if report.changed and vectors.mostly_unused(db):
                vectors.prune(db)
        self.parts.catch_up(report, embed=not self.filer.embedder_down)

    def _sweep(self, db: Db) -> list[str]:
        """The ids of the documents that are to go."""
        report, mirror = self.report, self.mirror
        mirror.spare(failure.path for failure in report.failures)
        for record in [r for r in mirror.kept.values() if report.failures and not report.dry_run]:
            if not documents.record(db, record.id):  # so the file that it was renamed from is still needed
                mirror.spare([record.path, *(r.path for r in mirror.missing())])
        leaving = mirror.leaving(db, self.follower.successors if report.added else {})
        objection = mirror.objection([record for record, now in leaving if not now])
        if objection and not (self.request.force or self.request.dry_run):
            report._note(Failure(path=self.tree.location, reason=objection))
            leaving = [(record, now) for record, now in leaving if now]
        heirs = {now for record, now in leaving if record.lasting}
        self.lasting += [record.id for record in mirror.kept.values() if record.path in heirs]
        report.removed, report.removals = len(leaving), removals(db, leaving)
        return [record.id for record, _ in leaving]

    def _save_statements(self, db: Db, gone: Sequence[str]) -> None:
        restated = {owner.document for owner in self.stated} | self.mirror.kept.keys()
        silent = [
            document
            for document, path in (
                statements.owners(db, self.project.id) if self.miner.mirror else {}
            ).items()
            if within(path, self.tree.start.path) and document not in restated
            if not self.mirror.is_spared(path) and not documents.record(db, document)
        ]
        statements.remove(db, [*gone, *silent], erasing=False)
        for owner, stated in self.stated.items():
            if stated and not ((track := anchors.track(db, owner.document)) and track.forgotten):
                wing = owner.wing or self.export_wing or self.project.wing
                statements.record(db, dict.fromkeys(stated), owner._replace(wing=wing), self.request.revive)

    def _remembered(self, has_files: bool) -> SourceRow:
        """The report is kept without the names of forgotten files, and with no warning that gives one."""
        report = self.report
        skips = [
            skip.model_copy(update={"path": "…"}) if skip.reason == FORGOTTEN else skip
            for skip in report.skips
        ]
        warnings = [warning for warning in report.warnings if "forgotten" not in warning]
        kept = {"skips": skips[:_REMEMBERED_SKIPS], "removals": report.removals[:_REMEMBERED_SKIPS]}
        text = report.model_copy(update={**kept, "warnings": warnings, "rooms": {}}).model_dump_json()
        return self.me._replace(project=self.project.id if has_files else "", mined_at=now(), report=text)

    def _explain(self, db: Db) -> None:
        report = self.report
        report.fitting_modes = sorted(self.reader.fitting_modes)
        if guessed := self.tree.root._decoding.guessed:
            named = some([f"{path} as {encoding}" for path, encoding in guessed.items()])
            report._warn(
                f"not Unicode, so the encoding was detected: {named}."
                ' If that is wrong, set "encoding" in palace.json.'
            )
        if (twin := self.project.moved_from) and not is_gone(twin):
            report._warn(
                f"this took the place of {twin}, as the same project, and `palace sync` now follows this one."
                " To keep both, mine that one again with --separate."
            )
        if self.undecodable:
            named = some(list(dict.fromkeys(self.undecodable)))
            report._warn(f"some characters could not be decoded, and show as \ufffd: {named}.")
        if excluded := {skip.path for skip in report.skips if skip.reason == EXCLUDED}:
            held = documents.records(
                db, "location = ? AND (lasting OR kind = 'snapshot')", self.tree.location
            )
            if paths := sorted({r.path for r in held if not excluded.isdisjoint(folders_of(r.path))}):
                report._warn(
                    f"excluded now, but kept from an earlier mine: {some(paths)}. `palace forget` erases it."
                )

    def _why_nothing(self) -> str:
        report = self.report
        modes = " or ".join(f"--mode {mode}" for mode in report.fitting_modes)
        reasons = "; ".join(list(report.skips_by_reason)[:3]) or "it is empty"
        advice = f"Try {modes}." if modes else f"Why: {reasons}."
        return f"nothing to mine in {report.source} with --mode {report.mode}. {advice}"
