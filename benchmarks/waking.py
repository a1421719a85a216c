"""The wake-up of each real export and repository, to be labelled; and its time as facts pile up."""

import json
import statistics
from pathlib import Path

from tools import Tool, new_palace, table

FACTS, RUNS = 50_000, 7
NOTES = ("We decided to keep orders in Postgres.", "I prefer short written updates to a daily call.")


def run(ours: Tool, data: Path | None, repositories: Path | None, work: Path) -> None:
    sources = [
        (about.parent.name, about.with_name(json.loads(about.read_bytes())["source"]), ["convos"])
        for about in sorted(data.glob("exports/*/FACTS.json") if data else ())
    ]
    sources += [
        (each.name, each, ["projects", "history"])
        for each in sorted(repositories.iterdir() if repositories else ())
    ]
    for name, source, modes in sources:
        palace = new_palace(work / name, embedder="hash", store="exact")  # no wake-up reads a vector
        for mode in modes:
            ours.run(palace, "mine", source, "--mode", mode)
        print(f"\n{name}\n{ours.run(palace, 'wake-up')[1]}")
    _timed(ours, work)


def _timed(ours: Tool, work: Path) -> None:
    (roster := work / "roster").mkdir()
    people = [{"id": f"U{n}", "name": f"person{n}"} for n in range(FACTS // 100)]
    channels = [
        {"id": f"C{n}", "name": f"room{n}", "members": [each["id"] for each in people]} for n in range(100)
    ]
    (roster / "room0").mkdir()
    hello = [{"type": "message", "user": "U0", "ts": "1714564800.000100", "text": "Hello."}]
    for name, content in {"users": people, "channels": channels, "room0/2024-05-01": hello}.items():
        (roster / f"{name}.json").write_text(json.dumps(content))
    record = (
        "import sys\nfrom palace_core import Palace\nfacts = Palace(sys.argv[1]).facts\n"
        f"for n in range({FACTS}): facts.add(f'part {{n % 5000}}', 'uses', f'tool {{n}}')"
    )
    palaces = {name: new_palace(work / name) for name in ("small", "mined", "recorded")}
    for palace in palaces.values():
        for note in NOTES:
            ours.run(palace, "add", note, "--wing", "slack")
    ours.run(palaces["mined"], "mine", roster, "--mode", "convos")
    ours.python("-c", record, palaces["recorded"])
    times = {
        name: statistics.median(ours.run(p, "wake-up", "--wing", "slack")[0] for _ in range(RUNS))
        for name, p in palaces.items()
    }
    facts = {name: json.loads(ours.run(p, "status", "--json")[1])["facts"] for name, p in palaces.items()}
    rows = [
        [name, f"{facts[name]:,}", f"{took:.2f}", f"{took / times['small']:.2f}"]
        for name, took in times.items()
    ]
    table("Wake-up", ["palace", "facts", "seconds", "ratio"], rows)
