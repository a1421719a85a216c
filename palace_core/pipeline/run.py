"""The six stages, strung together. Folders, exports, feeds and notes all go this way."""

from collections.abc import Callable, Iterable

from palace_core.api.entry import Entry
from palace_core.api.report import MineReport
from palace_core.catalog.database import Catalog
from palace_core.index.index import Index
from palace_core.pipeline.chunk import chunk
from palace_core.pipeline.classify_hall import classify_halls
from palace_core.pipeline.classify_room import classify_rooms
from palace_core.pipeline.embed import embed
from palace_core.pipeline.extract import extract
from palace_core.pipeline.items import Input
from palace_core.pipeline.job import Job
from palace_core.pipeline.parse import parse
from palace_core.pipeline.store import store


def run(
    source: Iterable[Entry | Input],
    job: Job,
    catalog: Catalog,
    index: Index,
    report: MineReport,
    read: Callable[[Entry], Iterable[Input]] | None = None,
) -> None:
    """`source` is the first stage: a tree's entries, which `read` turns into documents; or documents."""
    hooks, embedding = job.hooks, job.embedding

    items = parse(source, read, catalog, job, report)
    items = chunk(items, job.miner, hooks, embedding, report)
    items = embed(items, job, catalog, report)  # a step of store, which classifiers need early
    items = classify_rooms(items, job.config, job.mode, hooks, embedding, report)
    items = classify_halls(items, job.config, job.mode, hooks, report)
    items = extract(items, job, catalog, report)  # a step of store, too
    overtaken = store(items, catalog, index, report)

    # The slow work is done under no lock. What another process wrote meanwhile is done again.
    for again in overtaken:
        run(again, job, catalog, index, report)
