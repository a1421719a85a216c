"""Code search: a commit's subject is the query, and the files it changed are the answers."""

import json
import subprocess
from pathlib import Path
from statistics import fmean

from tools import Tool, new_palace, table

MOST_FILES, FIRST = 10, 5


def run(ours: Tool, repository: Path, work: Path) -> None:
    palace = new_palace(work / "ours")
    ours.run(palace, "mine", repository)
    mined = {json.loads(line)["source"] for line in ours.run(palace, "export")[1].splitlines()}
    log = subprocess.check_output(
        ["git", "-C", repository, "log", "--no-merges", "--format=%x00%s", "--name-only"], text=True
    )
    commits = [
        (subject, mined.intersection(files))
        for commit in log.split("\0")[1:]
        for subject, *files in [list(filter(None, commit.splitlines()))]
        if len(subject.split()) > 2 and len(files) <= MOST_FILES and mined.intersection(files)
    ]
    rows: list[list[object]] = []
    for name, queries in {
        "as written": [subject for subject, _ in commits],
        "less any `area:` prefix": [subject.split(": ", 1)[-1] for subject, _ in commits],
    }.items():
        found = [[source for _, source, _ in answer["hits"]] for answer in ours.ask(palace, queries, 30)]
        shares = [
            fmean(
                not files.isdisjoint(list(kind(sources))[:FIRST])
                for sources, (_, files) in zip(found, commits, strict=True)
            )
            for kind in (list, dict.fromkeys)
        ]
        rows.append([name, len(commits), *shares])
    table(
        f"Code search in {repository.name}",
        ["subjects", "queries", "in the first 5 hits", "in the first 5 files"],
        rows,
    )
