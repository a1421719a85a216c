"""The parse stage: reads each entry, and gives its documents as they are to be stored."""

from collections.abc import Callable, Iterable, Iterator

from palace_core.api.entry import Entry
from palace_core.api.report import MineReport
from palace_core.catalog.database import Catalog
from palace_core.pipeline.growth import narrow
from palace_core.pipeline.items import Input, Item
from palace_core.pipeline.job import Job
from palace_core.pipeline.parse.enrich import enrich
from palace_core.pipeline.parse.retire import keep_earlier
from palace_core.pipeline.parse.settle import settle


def parse(
    source: Iterable[Entry | Input],
    read: Callable[[Entry], Iterable[Input]] | None,
    catalog: Catalog,
    job: Job,
    report: MineReport,
) -> Iterator[Item]:
    items = _documents(source, read)
    items = narrow(items, job, catalog)
    items = enrich(items, catalog, job.hooks, job.mode, report)
    items = keep_earlier(items, catalog, report)
    return settle(items, catalog, job, report)


def _documents(
    source: Iterable[Entry | Input], read: Callable[[Entry], Iterable[Input]] | None
) -> Iterator[Input]:
    for item in source:
        if not isinstance(item, Entry):
            yield item
        elif read:
            yield from read(item)
