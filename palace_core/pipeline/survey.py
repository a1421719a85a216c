"""What a mine learns before it writes: what the source holds, which project it is, and who else reads it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from palace_core.catalog import sources
from palace_core.catalog.database import Catalog, Db
from palace_core.catalog.sources import SourceRow
from palace_core.config import PalaceConfig
from palace_core.entry import Entry
from palace_core.pipeline import source
from palace_core.pipeline.exclusions import Exclusions
from palace_core.pipeline.identity import Choice, Recogniser
from palace_core.pipeline.mirror import Mirror
from palace_core.pipeline.overlap import Overlap
from palace_core.pipeline.parse import Reader
from palace_core.pipeline.report import MineReport, Progress
from palace_core.plugins import Plugins
from palace_core.protocols import Miner, Tree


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
    """Set if the user did not name this source just now, so that it rises over no other."""

    def again(self, row: SourceRow) -> "Request":
        named = replace(self, location=row.location, mode=row.mode, wing=row.wing, format=row.format)
        return replace(named, separate=False, remembered=row)

    @property
    def choice(self) -> Choice:
        return "separate" if self.separate else "same" if self.force else None


class Survey:
    def __init__(
        self,
        catalog: Catalog,
        plugins: Plugins,
        palace_config: PalaceConfig,
        request: Request,
        miner: Miner,
        tree: Tree,
        report: MineReport,
    ) -> None:
        self.catalog, self.plugins, self.request = catalog, plugins, request
        self.miner, self.tree, self.report = miner, tree, report
        stated = source.wing_config(tree, plugins)
        masks = stated.mask_secrets and palace_config.mask_secrets
        self.config = stated.model_copy(
            update={"project": stated.project or tree.name, "mask_secrets": masks}
        )
        self.reader = Reader(plugins, miner, request.format)
        self.entries = self._listing()
        self.unread = {skip.path for skip in report.skips} | {failure.path for failure in report.failures}
        with catalog.read() as db:
            recogniser = Recogniser(db, tree, stated, miner.mirror, self.entries)
            self.project = recogniser.project(request.wing, request.mode, request.choice)
            self.source = self._as_source(db)
            self.overlap = Overlap(
                db, self.project, self.source, self._reads, self.unread, not request.remembered
            )
            self.mirror = Mirror(db, self.overlap, self.entries, request.mode, miner.mirror)
        self.mirror.spare(failure.path for failure in report.failures)
        self.mirror.pass_over(self.reader.left_to_other_modes)
        self._claimed = False

    def check(self) -> None:
        """Raise if the mine would empty the project. If that has moved, write down where to."""
        if not (self.request.force or self.request.dry_run):
            self.mirror.check_listing(self.tree.location, bool(self.project.moved_from))
        if self.project.moved_from:
            self.claim()

    def claim(self) -> None:
        if not (self._claimed or self.request.dry_run):
            with self.catalog.write() as db:
                self.save_project(db)

    def save_project(self, db: Db) -> None:
        """A wing given for a subfolder, or for a project's chats, is that source's and not the project's."""
        mirrored = sources.sources(db, "project = ? AND mirror", self.project.id)
        whole = not self.tree.start.path and (self.miner.mirror or not mirrored)
        self.project = self.project.claimed(db, sets_wing=whole)
        if not self._claimed:
            self.overlap.save(db)
        self._claimed = True

    def _listing(self) -> list[Entry]:
        entries = []
        for item in self.reader.listing(self.tree.start, Exclusions.of(self.tree, self.config)):
            if isinstance(item, Entry):
                entries.append(item)
            else:
                self.report._note(item)
        return entries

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
        installed = any(added.name == mode for added in self.plugins.added("miner"))
        return self.plugins.miner(mode).reads if installed else ()
