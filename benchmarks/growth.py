"""Two sizes of palace, of made-up text with Zipf's word frequencies, and the `hash` embedder."""

import json
import random
from itertools import accumulate
from pathlib import Path
from statistics import quantiles

from tools import HERE, Tool, new_palace, table

SIZES, DRAWERS_A_FILE, WORDS_A_DRAWER, VOCABULARY = (20_000, 200_000), 20, 70, 60_000


def corpus(folder: Path, drawers: int) -> list[str]:
    """Writes the files, and returns queries: each is five words of one drawer."""
    dice, queries = random.Random(0), []
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aiou"]
    words = ["".join(dice.choices(syllables, k=dice.randint(2, 4))) for _ in range(VOCABULARY)]
    weights = list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))
    for number in range(drawers // DRAWERS_A_FILE):
        sections = [dice.choices(words, cum_weights=weights, k=WORDS_A_DRAWER) for _ in range(DRAWERS_A_FILE)]
        file = folder / f"room{number % 40}" / f"{number}.md"
        file.parent.mkdir(exist_ok=True)
        file.write_text("".join(f"# {section[0]}\n\n{' '.join(section[1:])}.\n\n" for section in sections))
        queries.append(" ".join(dice.sample(sections[0], 5)))
    return dice.sample(queries, 300)


def run(ours: Tool, work: Path) -> None:
    rows: list[list[object]] = []
    for size in SIZES:
        source = new_palace(work / "made-up")
        queries = corpus(source, size)
        for store in ("chroma", "exact"):
            palace = new_palace(work / "ours", embedder="hash", store=store)
            seconds, printed = ours.python(HERE / "driver.py", "timed", "--palace", palace, "mine", source)
            peaks, drawers = (
                json.loads(printed.splitlines()[-1]),
                json.loads(ours.run(palace, "status", "--json")[1])["drawers"],
            )
            disk = sum(file.stat().st_size for file in palace.rglob("*") if file.is_file())
            times = quantiles((1000 * answer["seconds"] for answer in ours.ask(palace, queries, 10)), n=20)
            memory = f"{peaks['peak_mb']} MB" + (
                f" + {peaks['child_peak_mb']} MB" if store == "chroma" else ""
            )
            mining = [
                f"{seconds:.0f} s",
                f"{1000 * seconds / drawers:.2f} ms",
                memory,
                f"{disk / drawers / 1000:.1f} kB",
            ]
            rows.append([f"`{store}`", f"{drawers:,}", *mining, f"{times[9]:.1f} ms", f"{times[18]:.1f} ms"])
    header = [
        "store",
        "drawers",
        "mine",
        "a drawer",
        "peak memory",
        "disk a drawer",
        "query p50",
        "query p95",
    ]
    table("Growth", header, sorted(rows, key=lambda row: str(row[0])))
