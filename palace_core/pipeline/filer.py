"""Takes documents from the parser to the catalog: merged, cut, embedded and classified, in batches.

The slow work is done under no lock. If another process wrote a document meanwhile, it is done again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial

from palace_core.anchors.anchor import Anchor, Track
from palace_core.catalog import anchors, corrections, documents, statements, vectors
from palace_core.catalog.database import Catalog, Db, generation
from palace_core.catalog.documents import HeldTurn, Piece, Record
from palace_core.catalog.statements import Owner
from palace_core.config import WingConfig
from palace_core.errors import PluginError, UnavailableError
from palace_core.model import Chunk, Document, Failure, Skip, Statement, Vectors, rendered
from palace_core.pipeline import merge, notices
from palace_core.pipeline.chunk import cut
from palace_core.pipeline.classify import classify
from palace_core.pipeline.embed import BATCH_TEXTS, Embedding
from palace_core.pipeline.follow import Follower, Trail
from palace_core.pipeline.forgotten import find_cuts
from palace_core.pipeline.redact import without_secrets
from palace_core.pipeline.report import MineReport
from palace_core.pipeline.secrets import MASK
from palace_core.plugins import Plugins, blamed
from palace_core.protocols import Miner
from palace_core.text import digest

Place = tuple[str | None, str | None]


@dataclass(frozen=True)
class Arrival:
    """What comes with a parsed document."""

    placed: Place | None = None
    """The room and hall that its writer chose."""
    current: Callable[[], bool] | None = None
    """Whether its file is still as it was read. Asked if another mine has been at it."""
    follower: Follower | None = None
    former_ids: Sequence[str] = ()
    statements: Sequence[Statement] = ()
    only_if_new: bool = False
    """Leave the stored conversation as it is, unless this copy has something to add."""
    revive: bool = False


@dataclass
class Parsing:
    """What reading a document anew found, beside its drawers."""

    arrival: Arrival
    turns: list[HeldTurn]
    trail: Trail
    whole_text: str
    """With the forgotten passages, as its file has it."""
    forgettings: list[Anchor]
    statements: list[Statement]
    forgettings_then: int


@dataclass
class Job:
    """One document, ready to be classified and saved."""

    record: Record
    document: Document
    pieces: list[Piece]
    again: Callable[[], object]
    parsing: Parsing | None = None
    """None if it is only filed again."""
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

    def add(self, new: Record, given: Document, arrival: Arrival) -> bool:
        """File a parsed document, less its secrets and what was forgotten. False if it is forgotten whole."""
        if new.id in self._jobs:
            self.flush()
        with self.catalog.read() as db:
            old = documents.record(db, new.id)
            if old and old.revision > self.started_at and arrival.current and not arrival.current():
                self.report.unchanged += 1
                return True
            document, turns = merge.merged(db, new, given, old)
            secrets = 0
            if self.config.mask_secrets:
                document, turns, secrets = without_secrets(document, turns)
            same_input = secrets and old and old.digest == new.digest
            masks_stored = documents.text(db, new.id).count(MASK) if same_input else secrets
            whole, held = _shown(db, new, document, turns), [held.turn for held in turns]
            trail = Trail.of(db, new.id, corrections.shared_turns(held), arrival.former_ids, arrival.revive)
            if arrival.follower:
                trail = arrival.follower.trail(db, new, trail, whole.text, old)
            if not trail.forgotten:
                cuts = find_cuts(db, new, whole, held, trail)
                left = cuts.applied(document, turns)
                document = _shown(db, new, left.document, left.turns)
                if (
                    old
                    and arrival.only_if_new
                    and document.text.split() == documents.text(db, new.id).split()
                ):
                    self.report.unchanged += 1
                    return True
                stated = list(filter(left.backs, arrival.statements))
                found = Parsing(
                    arrival, left.turns, trail, whole.text, cuts.anchors, stated, anchors.forgettings(db)
                )
        if trail.forgotten:
            self._leave_out(new, trail, whole)
            return False
        self.report.secrets += secrets
        self.report._masked_anew |= secrets > masks_stored
        for notice in notices.about_forgettings(document.source, cuts):
            self.report._warn(notice)
        pieces = cut(new.id, document, self.miner, self.plugins.hooks("palace_chunk"), self.embedding)
        record = new._replace(revision=old.revision if old else 0)
        self._queue(Job(record, document, pieces, partial(self.add, new, given, arrival), found))
        return True

    def _leave_out(self, record: Record, trail: Trail, document: Document) -> None:
        self.report._note(Skip(path=record.path, reason=notices.FORGOTTEN))
        if trail.guessed:
            self.report._warn(notices.like_a_forgotten_file(document.source))
        if not self.report.dry_run and trail.has_news(record, document.text):
            with self.catalog.write() as db:
                trail.save(db, record, document.text)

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
        record, report, parsing = job.record, self.report, job.parsing
        old = documents.record(db, record.id)
        if (old.revision if old else 0) != record.revision:
            return False
        if parsing and parsing.forgettings_then != anchors.forgettings(db):
            return False
        if old and old.mode != record.mode:
            report._warn(
                f"this was last mined with --mode {old.mode}, and is now filed as {record.mode} files it."
            )
        if old and old.wing != record.wing:
            report._warn(f'what was in the wing "{old.wing}" from this source is now in "{record.wing}".')
        if not report.dry_run:
            _save_beside(db, job, old)
        corrected = _corrected(db, job)
        pieces = corrected.pieces
        for notice in notices.about_lost(job.document.source, corrected.lost):
            report._warn(notice)
        if report.dry_run:
            changed = documents.differ(documents.pieces(db, record.id), pieces)
        else:
            settled = not self._classifier_down and all(piece.text_hash in found for piece in pieces)
            record = record._replace(filing_print=self.filing_print(record.wing) if settled else "")
            changed = documents.save(db, record, job.document, pieces)
            corrected.save(db, record)
            if parsing:
                documents.save_turns(db, record.id, parsing.turns)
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
            document = documents.rendering(db, document_id)
        pieces = cut(record.id, document, self.miner, self.plugins.hooks("palace_chunk"), self.embedding)
        self._queue(Job(record, document, pieces, lambda: self._recut(document_id), counted=False))


def _chunk(document: Document, piece: Piece, vector: Vectors | None) -> Chunk:
    return Chunk(text=piece.text, document=document, start=piece.start, heading=piece.heading, vector=vector)


def _shown(db: Db, record: Record, document: Document, turns: Sequence[HeldTurn]) -> Document:
    if not turns:
        return document
    return rendered(document, documents.shown_turns(db, record.id, (held.turn for held in turns)))


def _save_beside(db: Db, job: Job, old: Record | None) -> None:
    """All that hangs on a document: the user's corrections, and what it states."""
    record, parsing = job.record, job.parsing
    if old and old.wing != record.wing:
        corrections.carry_renamed_rooms(db, old.wing, record.wing)
        statements.move(db, record.id, record.wing)
    if not parsing:
        return
    arrival, trail = parsing.arrival, parsing.trail
    if arrival.revive:
        shared = corrections.shared_turns([held.turn for held in parsing.turns])
        anchors.revive(db, [record.id, *trail.former_ids, *filter(None, [trail.renamed_from])], shared)
    if arrival.placed and any(arrival.placed):
        trail.inherit(Track(document=record.id, room=arrival.placed[0], hall=arrival.placed[1]), placed=True)
    trail.save(db, record, parsing.whole_text, parsing.forgettings)
    if record.kind == "file" and (parsing.statements or old):
        owner = Owner(record.wing, record.id, record.project, record.path)
        statements.record(db, parsing.statements, owner, arrival.revive)


def _corrected(db: Db, job: Job) -> corrections.Corrected:
    """Read in the transaction that saves, so a move made during the mine holds too."""
    record, offered = job.record, job.parsing.trail.offered if job.parsing else []
    own = anchors.anchors_in(db, record.id, corrections.shared_turns(job.document.turns))
    loose = (
        [each for each in anchors.anchors_by_id(db, (each.id for each in offered)) if each not in own]
        if offered
        else []
    )
    return corrections.corrected(db, record, job.pieces, anchors.track(db, record.id), own, loose)
