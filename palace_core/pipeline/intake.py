"""Reads a source's entries, and hands to the filer each document that is new or has changed."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from palace_core.catalog import documents, sources
from palace_core.catalog.documents import Kind, Record
from palace_core.catalog.sources import SourceRow
from palace_core.catalog.statements import Owner
from palace_core.entry import Entry
from palace_core.errors import PluginError, describe
from palace_core.loader import print_of
from palace_core.model import Document, Failure, Skip, Statement, text_of
from palace_core.pipeline.filer import Arrival, Filer
from palace_core.pipeline.follow import Follower
from palace_core.pipeline.paths import EARLIER, file_digest, file_id
from palace_core.pipeline.redact import masked_statement
from palace_core.pipeline.survey import Survey
from palace_core.registry import Registration
from palace_core.text import digest, place_name


class Intake:
    def __init__(self, survey: Survey, filer: Filer, follower: Follower) -> None:
        self._survey, self._filer, self.follower = survey, filer, follower
        self._request, self._report, self._mirror = survey.request, survey.report, survey.mirror
        plugins, config = survey.plugins, survey.config
        self._parse_print = digest(
            plugins.chain_print([*survey.reader.chain, *plugins.hooks("palace_chunk")]),
            print_of(Path(__file__).parent),
            repr((survey.miner, config.mask_secrets, config.encoding)),
        )
        self._chosen_wing = place_name(wing) if (wing := self._request.wing or config.wing) else None
        self._done, self._total = 0, sum(entry.size or 1 for entry in survey.entries)
        self._stale_sources: set[SourceRow] = set()
        self.export_wing = self._chosen_wing
        self.statements: dict[Owner, list[Statement]] = defaultdict(list)
        """Those that belong to no document of this mine."""
        self.left_to_others: list[tuple[str, SourceRow]] = []
        self.lasting: list[str] = []
        """Other sources' documents that must now outlive their files too."""
        self.delegates: list[SourceRow] = []
        """Other sources that are to be mined next, since they answer for files in this one."""
        self.undecodable: list[str] = []

    def run(self) -> None:
        survey = self._survey
        for entry in survey.entries:
            self._show(entry.path)
            self._read(entry)
            entry._release()
            self._filer.flush_if_full()
            self._done += entry.size or 1
        self._filer.settle()
        # In a dry run the other sources of a project that has moved are still at their old places.
        if not (self._request.remembered or (self._request.dry_run and survey.project.moved_from)):
            self.delegates = sorted(
                self._stale_sources.union(survey.overlap.inner_mirrors(survey.unread)),
                key=lambda row: row.key,
            )
        for path, other in (pair for pair in self.left_to_others if pair[1] not in self.delegates):
            self._report._note(Skip(path=path, reason=f"mined with {other.location}, --mode {other.mode}"))

    def _show(self, name: str) -> None:
        if self._request.progress:
            self._request.progress(self._done, self._total, name)

    def _read(self, entry: Entry) -> None:
        survey, old = self._survey, self._mirror.by_path.get(entry.path, [])
        try:
            is_file = not (entry.is_dir or entry.is_archive)
            content = file_digest(entry) if is_file and old else ""
            if content and all(self._is_ours(record) and self._unchanged(record, content) for record in old):
                for record in old:
                    self._mirror.keep(record)
                    self._filer.keep(record, survey.project.wing)
                return None
            if is_file:
                entry.head_bytes  # noqa: B018  (an unreadable file is not a parser's fault)
            parser = survey.reader.parser_for(entry)
            if is_file and not content and isinstance(parser, Registration):
                content = file_digest(entry)
        except Exception as error:
            return self._report._note(Failure(path=entry.path, reason=describe(error)))
        if not isinstance(parser, Registration):
            self._mirror.pass_over([entry.path])
            return self._report._note(parser or Skip(path=entry.path, reason="no parser reads this format"))
        held = old or self._mirror.renamed_to(content)
        if other := survey.overlap.yields_to(entry.path, held, partial(survey.reader.best_kind, entry)):
            return self._leave_to(other, entry, held, changed=not old or old[0].digest != content)
        return self._parse(entry, parser, content)

    def _is_ours(self, record: Record) -> bool:
        return record.project == self._survey.project.id and not self._survey.overlap.owner(record)

    def _unchanged(self, record: Record, content: str) -> bool:
        return (record.digest, record.parse_print) == (
            content,
            self._parse_print,
        ) and not self._request.revive

    def _leave_to(self, other: SourceRow, entry: Entry, held: Sequence[Record], changed: bool) -> None:
        self._mirror.spare([entry.path, *(record.path for record in held)])
        self.left_to_others.append((entry.path, other))
        if not self._survey.miner.mirror:
            self.lasting += [record.id for record in held]
        if changed or self._request.revive:
            self._stale_sources.add(other)

    def _parse(self, entry: Entry, parser: Registration, content: str) -> None:
        own: list[Document] = []
        stated: list[Statement] = []
        snapshots: list[str] = []
        item = None
        for item in self._survey.reader.parse(entry, parser):
            if isinstance(item, Statement):
                masked = masked_statement(item) if self._survey.config.mask_secrets else item
                (self.statements[Owner("")] if item.scope else stated).append(masked)
            elif not isinstance(item, Document):
                self._report._note(item)
                if isinstance(item, Failure):
                    content = ""  # so that the next mine tries the file again
                    self._mirror.spare([entry.path])
            elif not item.text.strip() and not any(turn.text.strip() for turn in item.turns):
                self._report._note(Skip(path=item.source, reason="empty"))
            elif item.id is None:
                own.append(item)
            else:
                snapshots.append(self._add_snapshot(entry, item))
                self._filer.flush_if_full()
                self._show(item.source)
        if item is None:
            self._report._note(Skip(path=entry.path, reason="empty"))
        # A file's documents go in one batch, so that its digest vouches for them all.
        for index, document in enumerate(own):
            self._add_file(entry, document, index, content, () if index else stated)
        if stated and not own:
            self.statements[self._owner(entry, snapshots)] += stated

    def _owner(self, entry: Entry, snapshots: Sequence[str]) -> Owner:
        """Of statements whose file gave no document of its own."""
        if snapshots or not self._survey.miner.mirror:
            return Owner("", snapshots[0] if len(snapshots) == 1 else "")
        self._survey.claim()
        project = self._survey.project
        return Owner(project.wing, file_id(project.id, entry.path, 0), project.id, entry.path)

    def _add_file(
        self, entry: Entry, document: Document, index: int, content: str, stated: Sequence[Statement]
    ) -> None:
        survey, held = self._survey, self._mirror.by_path.get(entry.path, [])
        if not survey.project.known:
            survey.claim()
        project, earlier = survey.project, held or self._mirror.renamed_to(content)
        record = self._record(file_id(project.id, entry.path, index), "file", project.wing, entry, content)
        lasting = not survey.miner.mirror or any(old.lasting for old in earlier)
        record = record._replace(project=project.id, commit_id=survey.tree.commit, lasting=lasting)
        if len(held) == 1 and held[0].lasting and held[0].digest != content and not index:
            self._keep_earlier(held[0], record, document)
        arrival = Arrival(
            current=lambda: not content or file_digest(entry) == content,
            follower=self.follower,
            former_ids=survey.overlap.former_ids(entry.path, index),
            statements=stated,
            revive=self._request.revive,
        )
        if self._add(record, document, arrival):
            self._mirror.keep(record)

    def _keep_earlier(self, old: Record, new: Record, document: Document) -> None:
        """What a transcript's file has lost, all or its ends, stays as a document of its own."""
        from palace_core.pipeline.retire import dropped_turns, is_replaced, retire

        catalog, report, path = self._survey.catalog, self._report, old.path + EARLIER
        with catalog.read() as db:
            if not documents.record(db, old.id):
                return
            replaced = is_replaced(db, old, text_of(document))
            trimmed, deleted = (None, 0) if replaced else dropped_turns(db, old, document)
        if deleted:
            report._warn(
                f"{old.path}: {deleted} of its turns were deleted from the file, and so from the palace."
            )
        if trimmed:
            report._warn(
                f'{old.path}: {len(trimmed.turns)} of its turns were trimmed off, and stay as "{path}".'
            )
            record = new._replace(id=digest(old.id, old.digest), path=path, digest="")
            self._add(record, trimmed, Arrival(follower=self.follower))
        if replaced:
            report._warn(f'{old.path} now holds another conversation. The one before stays, as "{path}".')
        if replaced and not self._request.dry_run:
            with catalog.write() as db:
                for record in documents.records(db, "(id, revision) = (?, ?)", old.id, old.revision):
                    retire(db, record)
            del self._mirror.by_path[old.path]

    def _add_snapshot(self, entry: Entry, document: Document) -> str:
        key, content = digest("snapshot", document.id or ""), digest(document.model_dump_json())
        survey, request = self._survey, self._request
        with survey.catalog.read() as db:
            old = documents.record(db, key)
            brought_by = old and sources.source(db, old.location, old.mode)
        anothers = bool(brought_by and brought_by.key != survey.source.key)
        # Two sources that hold one conversation would otherwise take it from each other at every sync.
        defers = anothers and bool(request.remembered) and not request.revive
        chosen = self._chosen_wing or (old.wing if old and old.wing_fixed else None)
        wing = chosen or document.wing or survey.project.wing
        self.export_wing = self.export_wing or (old.wing if old and defers else wing)
        if old and defers and old.digest == content:
            self._report.unchanged += 1
        elif old and self._unchanged(old, content) and not (anothers and old.wing != wing):
            self._filer.keep(old._replace(wing_fixed=bool(chosen)), wing)
        else:
            record = self._record(key, "snapshot", wing, entry, content)._replace(wing_fixed=bool(chosen))
            self._add(record, document, Arrival(only_if_new=defers, revive=request.revive))
        return key

    def _record(self, key: str, kind: Kind, wing: str, entry: Entry, content: str) -> Record:
        location, mode = self._survey.source.key
        return Record(key, kind, wing, False, mode, location, "", entry.path, content, self._parse_print)

    def _add(self, record: Record, document: Document, arrival: Arrival) -> bool:
        """False if it was forgotten."""
        if "\ufffd" in document.text or any("\ufffd" in turn.text for turn in document.turns):
            self.undecodable.append(record.path)
        try:
            return self._filer.add(record, document, arrival)
        except PluginError as error:
            self._report._note(Failure(path=record.path, reason=str(error)))
            return True
