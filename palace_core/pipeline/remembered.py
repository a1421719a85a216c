"""Mining again: every source that the palace remembers, and proposing a config for a new one."""

import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from palace_core.catalog import documents, sources
from palace_core.catalog.database import Db
from palace_core.catalog.sources import SourceRow
from palace_core.config import Rule, WingConfig
from palace_core.errors import NotFoundError, PalaceError
from palace_core.model import DEFAULT_ROOM, Failure
from palace_core.parts import Parts
from palace_core.pipeline import source
from palace_core.pipeline.chains import require_chains
from palace_core.pipeline.identity import Recogniser
from palace_core.pipeline.paths import is_gone
from palace_core.pipeline.report import MineReport, Progress
from palace_core.pipeline.run import mine
from palace_core.pipeline.survey import Request
from palace_core.results import KnownSource


def known_sources(db: Db) -> list[KnownSource]:
    return [
        KnownSource(
            location=row.location,
            mode=row.mode,
            wing=row.wing,
            mined_at=row.mined_at,
            report=MineReport.model_validate_json(row.report),
        )
        for row in sources.sources(db)
    ]


def drop_source(db: Db, location: str, mode: str | None) -> None:
    spellings = (location, str(Path(location).expanduser().resolve()))
    rows = sources.sources(db, "location IN (?, ?) AND mode = coalesce(?, mode)", *spellings, mode)
    if not rows:
        raise NotFoundError(f"{location} is not a remembered source. `palace sources` lists them.")
    for row in rows:
        sources.drop_source(db, row)


def sync(
    parts: Parts, only: str | None, dry_run: bool, force: bool, progress: Progress | None
) -> list[MineReport]:
    """A folder goes before its subfolders, and a mirror, which sets the wing, before other modes."""
    with parts.catalog.read() as db:
        rows = sources.sources(db, "location = coalesce(?, location)", only)
    reports = []
    for listed in sorted(
        rows, key=lambda row: (len(Path(row.location).parts), not row.mirror, row.asked, row.mined_at)
    ):
        with parts.catalog.read() as db:
            row = sources.source(db, *listed.key)  # an earlier one may have taken its place
        if row:
            reports.append(
                _sync(parts, row, Request("", "", dry_run=dry_run, force=force, progress=progress))
            )
    return reports


def _sync(parts: Parts, row: SourceRow, request: Request) -> MineReport:
    try:
        if not is_gone(row.location):
            return mine(parts, request.again(row))
        if not row.mirror:
            return _refile(parts, *row.key, WingConfig.model_validate_json(row.config), request.dry_run)
        reason = (
            "no such file or folder, so its drawers stay as they are. If it has moved, mine it where it is"
            " now. `palace sources --drop PATH` stops following it."
        )
    except PalaceError as error:
        reason = str(error)
    failure = Failure(path=row.location, reason=reason)
    return MineReport(source=row.location, mode=row.mode, failed=1, failures=[failure])


def _refile(parts: Parts, location: str, mode: str, config: WingConfig, dry_run: bool) -> MineReport:
    """The export is gone, but the catalog has its turns, so new classifiers still reach them."""
    require_chains(parts)
    report = MineReport(source=location, mode=mode, dry_run=dry_run)
    filer = parts.filer(config, mode, parts.plugins.miner(mode), report)
    with parts.catalog.read() as db:
        records = documents.records(db, "(location, mode) = (?, ?)", location, mode)
    for record in records:
        filer.keep(record, record.wing)
        filer.flush_if_full()
    filer.flush()
    if report.changed and not dry_run:
        parts.catch_up(report)
    return report


def propose(
    parts: Parts, location: str, mode: str | None, progress: Progress | None
) -> tuple[str, WingConfig]:
    """Lists the rooms that a mine would fill, largest first, as rules that change nothing until edited."""
    # Tried on an empty palace, where every document is new and so gets filed.
    with tempfile.TemporaryDirectory() as folder, closing(parts.blank_twin(Path(folder))) as blank:
        report = mine(blank, Request(location, mode or "projects", dry_run=True, progress=progress))
        if not mode and report.fitting_modes:
            other = mine(blank, Request(location, report.fitting_modes[0], dry_run=True, progress=progress))
            report = max(report, other, key=lambda tried: tried.added)
    if not report.added:
        raise PalaceError(report.nothing_to_mine or f"{report.failures[0].path}: {report.failures[0].reason}")
    counts: Counter[str] = Counter()
    for rooms in report.rooms.values():
        counts.update(rooms)
    rules = (
        Rule(
            name=room,
            description=f"{drawers} drawer{'s' * (drawers != 1)}",
            paths=(),
            keywords=(),
            replaces=(room,),
        )
        for room, drawers in counts.most_common()
        if room != DEFAULT_ROOM
    )
    wing = next(iter(report.rooms)) if len(report.rooms) == 1 else None
    return report.mode, WingConfig(wing=wing, rooms=tuple(rules), include=(), exclude=())


def wing_of(parts: Parts, location: str) -> str:
    with source.opened(location, True, parts.catalog, parts.plugins) as tree, parts.catalog.read() as db:
        return Recogniser(db, tree, source.wing_config(tree, parts.plugins), mirror=True).wing()
