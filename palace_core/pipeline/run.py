"""One mine: the stages strung together."""

from palace_core.catalog.sources import SourceRow
from palace_core.errors import PalaceError
from palace_core.model import Failure
from palace_core.parts import Parts
from palace_core.pipeline import source
from palace_core.pipeline.chains import require_chains
from palace_core.pipeline.finish import finish
from palace_core.pipeline.intake import Intake
from palace_core.pipeline.paths import relative
from palace_core.pipeline.report import MineReport
from palace_core.pipeline.survey import Request, Survey
from palace_core.pipeline.whereabouts import follower_for


def mine(parts: Parts, request: Request) -> MineReport:
    miner = parts.plugins.miner(request.mode)
    parts.check_config()
    warnings = require_chains(parts)
    with source.opened(request.location, miner.mirror, parts.catalog, parts.plugins) as tree:
        report = MineReport(
            source=tree.location, mode=request.mode, dry_run=request.dry_run, warnings=warnings
        )
        survey = Survey(parts.catalog, parts.plugins, parts.config, request, miner, tree, report)
        survey.check()
        filer = parts.filer(survey.config, request.mode, miner, report)
        intake = Intake(survey, filer, follower_for(survey))
        intake.run()
        if finish(survey, intake):
            parts.catch_up(report, embed=not filer.embedder_down)
    for other in intake.delegates:
        _mine_too(
            parts,
            request.again(other),
            other,
            relative(other.location, tree.folder or other.location),
            report,
        )
    return report


def _mine_too(parts: Parts, request: Request, other: SourceRow, path: str | None, report: MineReport) -> None:
    """Another source that answers for files in this one, so that one command brings them all up to date."""
    try:
        report._include(mine(parts, request), (path or "").removesuffix(other.subtree).rstrip("/"))
    except PalaceError as error:
        report._note(Failure(path=other.location, reason=str(error)))
