"""Mining again: every source that the palace remembers, and proposing a config for a new one."""

import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from palace_core.catalog import documents
from palace_core.catalog.database import Db
from palace_core.config import Rule, WingConfig
from palace_core.errors import PalaceError
from palace_core.model import DEFAULT_ROOM, Failure
from palace_core.parts import Parts
from palace_core.pipeline import source
from palace_core.pipeline.chains import require_chains
from palace_core.pipeline.project import Project
from palace_core.pipeline.report import MineReport, Progress
from palace_core.pipeline.run import Request, mine
from palace_core.results import KnownSource


def known_sources(db: Db) -> list[KnownSource]:
    return [
        KnownSource(
            **{key: row[key] for key in ("location", "mode", "wing", "mined_at")},
            report=MineReport.model_validate_json(row["report"]),
        )
        for row in db.execute("SELECT * FROM sources ORDER BY location")
    ]


def sync(
    parts: Parts, only: str | None, dry_run: bool, force: bool, progress: Progress | None
) -> list[MineReport]:
    with parts.catalog.read() as db:
        rows = db.execute(
            "SELECT * FROM sources WHERE location = coalesce(?, location) ORDER BY mined_at", (only,)
        ).fetchall()
    reports = []
    for row in rows:
        location, mode = row["location"], row["mode"]
        try:
            if not row["project"] and Path(location).is_absolute() and not Path(location).exists():
                reports.append(
                    _refile(parts, location, mode, WingConfig.model_validate_json(row["config"]), dry_run)
                )
            else:
                reports.append(
                    mine(
                        parts,
                        Request(location, mode, row["wing"], row["format"], dry_run, force, False, progress),
                    )
                )
        except PalaceError as error:
            reports.append(
                MineReport(
                    source=location, mode=mode, failed=1, failures=[Failure(path=location, reason=str(error))]
                )
            )
    return reports


def _refile(parts: Parts, location: str, mode: str, config: WingConfig, dry_run: bool) -> MineReport:
    """The export is gone, but the catalog has its turns, so new classifiers still reach them."""
    require_chains(parts)
    report = MineReport(source=location, mode=mode, dry_run=dry_run)
    filer = parts.filer(config, mode, parts.plugins.miner(mode), report)
    with parts.catalog.read() as db:
        records = documents.records(db, "location = ?", location)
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
        return Project.of(db, tree, source.wing_config(tree, parts.plugins), None, mirror=True).wing
