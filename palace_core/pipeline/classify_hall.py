"""The classify-hall stage: each chunk's hall, and the document's points."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from palace_core.api.config import WingConfig
from palace_core.api.errors import PluginError, UnavailableError
from palace_core.api.report import MineReport
from palace_core.host.hooks import Hooks
from palace_core.pipeline.items import Draft, Item, failure
from palace_core.pipeline.placing import placed
from palace_core.pipeline.points import points_in


def classify_halls(
    items: Iterable[Item], config: WingConfig, mode: str, hooks: Hooks, report: MineReport
) -> Iterator[Item]:
    for item in items:
        if not isinstance(item, Draft) or item.is_by_words:
            yield item
            continue
        wing = config.model_copy(update={"wing": item.record.wing})
        for draft in placed(item, "hall", wing, mode, hooks, report):
            try:
                points = points_in(draft.document, mode, hooks)
            except (PluginError, UnavailableError) as error:
                report._note(failure(draft.record, draft.document, error))
            else:
                yield replace(draft, points=points)
