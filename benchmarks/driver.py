"""Runs inside a tool's venv: `driver.py TOOL JOB.json`, or `driver.py timed ARGUMENTS`."""

import json
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

Search = Callable[[str], list[tuple[str, str, str | None]]]


def ours(job: dict[str, Any]) -> Search:
    from palace_core import Palace

    palace, options = Palace(job["palace"]), job["options"]
    if "tokens" in options:
        return lambda query: [(palace.recall(query, **options).text, "", None)]
    only_sure = options.pop("sure", False)
    return lambda query: [
        (h.text, h.source, h.date)
        for h in palace.search(query, job["limit"], **options)
        if not (only_sure and h.weak)
    ]


def semble(job: dict[str, Any]) -> Search:
    """By its words alone: it is given a model that says the same of every text."""
    import numpy
    from semble.index.index import _build
    from semble.types import ContentType

    model = SimpleNamespace(dim=1, encode=lambda texts, **_: numpy.ones((len(texts), 1), dtype=numpy.float32))
    index = _build(Path(job["palace"]), model, "none", (ContentType.CODE,), False)
    return lambda query: [
        ("", hit.chunk.file_path, None) for hit in index.search(query, top_k=job["limit"], alpha=0)
    ]


def peer(job: dict[str, Any]) -> Search:
    from mempalace.searcher import search_memories

    def search(query: str) -> list[tuple[str, str, str | None]]:
        hits = search_memories(query, job["palace"], n_results=job["limit"], **job["options"])["results"]
        return [(hit["text"], hit["source_file"], None) for hit in hits]

    return search


def answer(search: Search, queries: list[str]) -> None:
    search("a first query, to load the model")
    answers = []
    for query in queries:
        start = time.perf_counter()
        hits = search(query)
        answers.append({"seconds": time.perf_counter() - start, "hits": hits})
    print(json.dumps(answers))


def timed(arguments: list[str]) -> None:
    """The `palace` command, then the seconds it spent in the model and in parsers, and its peak memory."""
    from palace_core.cli.app import run
    from palace_core.pipeline.project.reader import Reader
    from palace_plugins.embedders.onnx_model import OnnxModel

    inside, run_each = [0.0], OnnxModel.run_each

    def clocked(*given: Any) -> Any:
        start = time.perf_counter()
        try:
            return run_each(*given)
        finally:
            inside[0] += time.perf_counter() - start

    parsing, parse = [0.0], Reader.parse

    def parsed(*given: Any) -> Any:
        start = time.perf_counter()
        for item in parse(*given):
            parsing[0] += time.perf_counter() - start
            yield item
            start = time.perf_counter()

    OnnxModel.run_each, Reader.parse = clocked, parsed
    code = run(arguments)
    peaks = [
        resource.getrusage(who).ru_maxrss // 1024 for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    ]
    print(
        json.dumps(
            {
                "model_seconds": inside[0],
                "parser_seconds": parsing[0],
                "peak_mb": peaks[0],
                "child_peak_mb": peaks[1],
            }
        )
    )
    sys.exit(code)


if sys.argv[1] == "timed":
    timed(sys.argv[2:])
else:
    asked = json.loads(Path(sys.argv[2]).read_text())
    answer({"palace": ours, "mempalace": peer, "semble": semble}[sys.argv[1]](asked), asked["queries"])
