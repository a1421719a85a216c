"""Takes documents from the parser to the catalog: merged, cut, embedded and classified, in batches.

The slow work is done under no lock. If another process wrote a document meanwhile, it is done again.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property

from palace_core.catalog import documents, vectors
from palace_core.catalog.database import Catalog, Db, generation, value
from palace_core.catalog.documents import HeldTurn, Piece, Record
from palace_core.config import WingConfig
from palace_core.errors import PluginError, UnavailableError
from palace_core.model import Chunk, Document, Failure, Skip, Vectors
from palace_core.pipeline import merge
from palace_core.pipeline.chunk import cut
from palace_core.pipeline.classify import Corrections, classify
from palace_core.pipeline.embed import BATCH_TEXTS, Embedding
from palace_core.pipeline.report import MineReport
from palace_core.plugins import Plugins, blamed
from palace_core.protocols import Miner
from palace_core.text import digest

Place = tuple[str | None, str | None]
FORGOTTEN = "forgotten; mine with --revive to bring it back"


@dataclass
class Job:
    """One document, ready to be classified and saved."""

    record: Record
    document: Document
    pieces: list[Piece]
    again: Callable[[], None]
    turns: list[HeldTurn] | None = None
    """None leaves the stored turns as they are."""
    placed: Place | None = None
    """The room and hall that its writer chose."""
    counted: bool = True


@dataclass
class Filer:
    catalog: Catalog
    plugins: Plugins
    embedding: Embedding
    config: WingConfig
    mode: str
    miner: Miner
    report: MineReport
    after_batch: Callable[[], None] = lambda: None
    _jobs: dict[str, Job] = field(default_factory=dict)
    _drawers: int = 0
    embedder_down: bool = False
    _classifier_down: bool = False
    _would_embed: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        with self.catalog.read() as db:
            self.started_at = generation(db)

    @cached_property
    def filing_print(self) -> Callable[[str], str]:
        """The fingerprint of all that decides rooms and halls, for a wing."""
        names = ("palace_prepare", "palace_classify_room", "palace_classify_hall")
        chain = self.plugins.chain_print(hook for name in names for hook in self.plugins.hooks(name))
        rules = self.config.model_dump_json(include={"rooms", "halls", "project"})
        return cache(lambda wing: digest(chain, rules, self.mode, str(self.embedding.number), wing))

    def add(
        self,
        new: Record,
        document: Document,
        *,
        placed: Place | None = None,
        current: Callable[[], bool] | None = None,
    ) -> None:
        """File a parsed document. A snapshot is merged with what the palace holds of it.

        `current` tells whether a file is still as it was read. It is asked if another mine has been at it.
        """
        from palace_core.pipeline.redact import Redactor, inherit_forgotten

        if new.id in self._jobs:
            self.flush()
        if new.kind == "file" and not self.report.dry_run:
            inherit_forgotten(self.catalog, new)
        given = document
        with self.catalog.read() as db:
            if _is_forgotten(db, new):
                return self.report._note(Skip(path=new.path, reason=FORGOTTEN))
            old = documents.record(db, new.id)
            if old and old.revision > self.started_at and current and not current():
                self.report.unchanged += 1
                return None
            turns = merge.held(document, digest(new.location, new.path))
            if old and new.kind == "snapshot":
                turns = merge.merged_turns(documents.held_turns(db, new.id), turns)
                text = "" if turns else "".join(piece.text for piece in documents.pieces(db, new.id))
                stored = documents.header(db, new.id).model_copy(update={"text": text})
                document = merge.merged_header(
                    stored, document, (old.location, old.path) == (new.location, new.path)
                )
            redactor = Redactor.load(db, new.id, [held.turn for held in turns], self.config.mask_secrets)
            document, turns = redactor.redacted(document, turns)
            if turns:
                document = merge.rendered(
                    document, documents.shown_turns(db, new.id, (t.turn for t in turns))
                )
        self.report.secrets += redactor.secrets
        pieces = cut(new.id, document, self.miner, self.plugins.hooks("palace_chunk"), self.embedding)
        record = new._replace(revision=old.revision if old else 0)
        return self._queue(
            Job(
                record,
                document,
                pieces,
                lambda: self.add(new, given, placed=placed, current=current),
                turns,
                placed,
            )
        )

    def keep(self, old: Record, wing: str) -> None:
        """Keep a document whose input is unchanged, filing it again only if the classifiers changed."""
        if old.filing_print == self.filing_print(wing):
            self.report.unchanged += 1
            return
        if old.id in self._jobs:
            self.flush()
        with self.catalog.read() as db:
            if not (now := documents.record(db, old.id)):
                return
            pieces = documents.pieces(db, old.id)
            document = documents.content(db, old.id, "".join(piece.text for piece in pieces))
        record = now._replace(wing=wing, wing_fixed=old.wing_fixed)
        self._queue(Job(record, document, pieces, lambda: self.keep(old, wing)))

    def _queue(self, job: Job) -> None:
        self._jobs[job.record.id] = job
        self._drawers += len(job.pieces) or 1

    def flush_if_full(self) -> None:
        if self._drawers >= BATCH_TEXTS and self._drawers >= self.embedding.batch_size:
            self.flush()

    def flush(self) -> None:
        while self._jobs:
            jobs, self._jobs, self._drawers = list(self._jobs.values()), {}, 0
            found = self._vectors(jobs)
            jobs = self._classified(jobs, found)
            with self.catalog.read() if self.report.dry_run else self.catalog.write() as db:
                if not self.report.dry_run:
                    vectors.keep(db, self.embedding.number, found)
                overtaken = [job for job in jobs if not self._save(db, job, found)]
            for job in overtaken:
                job.again()
            self.after_batch()

    def _vectors(self, jobs: list[Job]) -> dict[str, bytes]:
        texts = {piece.text_hash: piece.text for job in jobs for piece in job.pieces}
        with self.catalog.read() as db:
            found = vectors.known(db, self.embedding.number, texts)
        missing = [(key, text) for key, text in texts.items() if key not in found]
        if self.report.dry_run:
            self._would_embed.update(key for key, _ in missing)
            self.report.embedded = len(self._would_embed)
            return found
        step = 2 * self.embedding.batch_size if missing else 1
        for at in range(0, 0 if self.embedder_down else len(missing), step):
            try:
                fresh = self.embedding.compute(dict(missing[at : at + step]))
            except UnavailableError as error:
                self.embedder_down = True
                self.report._warn(
                    f"{error} The text is stored and found by its words; the next mine embeds it."
                )
                break
            found |= fresh
            self.report.embedded += len(fresh)
            if at + step < len(missing):  # a long document: an interruption should not undo all of this
                with self.catalog.write() as db:
                    vectors.keep(db, self.embedding.number, fresh)
        return found

    def _classified(self, jobs: list[Job], found: dict[str, bytes]) -> list[Job]:
        rows = dict(zip(found, vectors.matrix(list(found.values())), strict=True))
        done = []
        for name in dict.fromkeys(job.record.wing for job in jobs):
            wing = self.config.model_copy(update={"wing": name})
            batch = [
                (job, [_chunk(job.document, piece, rows.get(piece.text_hash)) for piece in job.pieces])
                for job in jobs
                if job.record.wing == name
            ]
            self._prepare([chunk for _, chunks in batch for chunk in chunks], wing)
            for job, chunks in batch:
                try:
                    pairs = zip(job.pieces, chunks, strict=True)
                    job.pieces = [
                        classify(piece, chunk, wing, self.mode, self.plugins) for piece, chunk in pairs
                    ]
                    done.append(job)
                except (PluginError, UnavailableError) as error:
                    self.report._note(Failure(path=job.document.source, reason=str(error)))
        return done

    def _prepare(self, chunks: list[Chunk], wing: WingConfig) -> None:
        for hook in self.plugins.hooks("palace_prepare") if chunks else ():
            try:
                with blamed(hook.plugin, "to prepare a batch"):
                    hook(chunks=chunks, wing=wing, mode=self.mode, embedder=self.embedding)
            except UnavailableError as error:
                self._classifier_down = True
                self.report._warn(f"{error} The text is stored; the next mine files it again.")

    def _save(self, db: Db, job: Job, found: dict[str, bytes]) -> bool:
        """False if another process got there first."""
        record, report = job.record, self.report
        old = documents.record(db, record.id)
        if (old.revision if old else 0) != record.revision:
            return False
        if old and old.mode != record.mode:
            report._warn(
                f"this was last mined with --mode {old.mode}, and is now filed as {record.mode} files it."
            )
        if old and old.wing != record.wing:
            report._warn(f'what was in the wing "{old.wing}" from this source is now in "{record.wing}".')
        if job.placed and not report.dry_run:
            db.execute("INSERT OR REPLACE INTO placements VALUES (?1, ?1, ?2, ?3)", (record.id, *job.placed))
        corrections = Corrections.load(db, record.id, record.wing)
        pieces = [corrections.applied(piece) for piece in job.pieces]
        if report.dry_run:
            changed = documents.differ(documents.pieces(db, record.id), pieces)
        else:
            settled = not self._classifier_down and all(piece.text_hash in found for piece in pieces)
            record = record._replace(filing_print=self.filing_print(record.wing) if settled else "")
            changed = documents.save(db, record, job.document, pieces)
            if job.turns is not None:
                documents.save_turns(db, record.id, job.turns)
                documents.flag_copies(db, record.id)
        if job.counted:
            report.added += not record.revision
            report.updated += bool(record.revision) and changed
            report.unchanged += bool(record.revision) and not changed
            for piece in pieces if changed else ():
                rooms = report.rooms.setdefault(piece.wing, {})
                rooms[piece.room] = rooms.get(piece.room, 0) + 1
        return True

    def settle(self) -> None:
        """Cut again the conversations whose shared turns another document now shows."""
        self.flush()
        with self.catalog.read() as db:
            stale = documents.records(db, "stale")
        for record in () if self.report.dry_run else stale:
            self._recut(record.id)
            self.flush_if_full()
        self.flush()

    def _recut(self, document_id: str) -> None:
        with self.catalog.read() as db:
            if not (record := documents.record(db, document_id)):
                return
            document = documents.content(db, document_id, "")
        document = merge.rendered(document, document.turns)
        pieces = cut(record.id, document, self.miner, self.plugins.hooks("palace_chunk"), self.embedding)
        self._queue(Job(record, document, pieces, lambda: self._recut(document_id), counted=False))


def _chunk(document: Document, piece: Piece, vector: Vectors | None) -> Chunk:
    return Chunk(text=piece.text, document=document, start=piece.start, heading=piece.heading, vector=vector)


def _is_forgotten(db: Db, record: Record) -> bool:
    """By its id or, for a file that was renamed since, by its bytes."""
    return record.kind in ("file", "snapshot") and bool(
        value(db, "SELECT 1 FROM forgotten_documents WHERE id = ?", record.id)
        or value(
            db,
            "SELECT 1 FROM forgotten_documents WHERE (project, digest) = (?, ?)",
            record.project,
            record.digest,
        )
    )
