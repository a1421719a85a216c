"""How many of the ten nearest drawers `chroma` finds, by the word of `exact`: after churn, and at size."""

import random
import re
import time
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path
from statistics import fmean, median

import numpy as np
from speed import django_docs, headings
from tools import new_palace, table

from palace_core import Store, StorePlace, StoreRecord, Vectors
from palace_plugins.embedders.minilm import MiniLM
from palace_plugins.stores.chroma import ChromaStore
from palace_plugins.stores.exact import ExactStore

LINES, QUERIES, OWN = 16_000, 200, 2000
# Both churns end just before the index is built anew, when it is at its worst.
CHURNED, ROUNDS, A_ROUND = 10_000, 17, 1200
LARGE, LARGE_ROUND = 200_000, 48_000
HALLS = ("facts", "events", "discoveries", "preferences", "advice")
_TIE = 1e-5


class Drawers:
    """Each is the mean of the model's vectors for a few lines of one page of Django's docs."""

    def __init__(self, cache: Path, work: Path) -> None:
        docs, self._dice, self._numbers = django_docs(cache, work), random.Random(0), count()
        pages = {
            line.strip(): file.relative_to(docs)
            for file in sorted(docs.rglob("*.txt"))
            for line in file.read_text("utf-8").splitlines()
            if len(re.findall(r"[A-Za-z]{2,}", line)) >= 6
        }
        lines = self._dice.sample(sorted(pages), LINES + QUERIES // 2)
        if not (kept := cache / f"neighbours-{LINES}-{QUERIES}.npy").exists():
            np.save(kept, MiniLM(MiniLM.Settings()).embed(lines + headings(docs)[: QUERIES // 2]))
        self._lines, self.queries = np.split(np.load(kept), [LINES])
        self._pages, self._rows = [pages[line] for line in lines[:LINES]], dict[Path, list[int]]()
        for row, page in enumerate(self._pages):
            self._rows.setdefault(page, []).append(row)

    def new(self) -> StoreRecord:
        """One in 50 is a copy of one of ten texts, as a licence is, and one in 50 is a single line."""
        dice = self._dice
        copy = dice.random() < 0.02
        row = dice.randrange(10 if copy else LINES)
        page = self._pages[row]
        more = [] if copy or dice.random() < 0.02 else dice.choices(self._rows[page], k=dice.randint(2, 4))
        labels = {"wing": page.parts[0], "room": page.stem, "hall": dice.choice(HALLS)}
        return self._record(self._lines[[row, *more]].sum(axis=0), labels)

    def edited(self, old: StoreRecord) -> StoreRecord:
        """With a little of another line. A drawer's id comes from its text, so that is new too."""
        return self._record(old.vector + 0.3 * self._lines[self._dice.randrange(LINES)], dict(old.labels))

    def _record(self, vector: Vectors, labels: dict[str, str]) -> StoreRecord:
        return StoreRecord(f"{next(self._numbers):032x}", vector / np.linalg.norm(vector), labels)


class Stores:
    """Both, given the same changes."""

    def __init__(self, work: Path) -> None:
        self.chroma, self.exact = ChromaStore(ChromaStore.Settings()), ExactStore()
        self._places: dict[Store, StorePlace] = {
            store: StorePlace(new_palace(work / name), "bench", 384)
            for store, name in ((self.chroma, "chroma"), (self.exact, "exact"))
        }

    def write(self, gone: list[str], written: list[StoreRecord]) -> None:
        """As a mine does: open, write and close. Then open for the queries."""
        for store, place in self._places.items():
            store.open(place)
            store.delete(gone)
            store.upsert(written)
            store.close()
            store.open(place)

    def close(self) -> None:
        self.chroma.shutdown()
        self.exact.close()


def churn(stores: Stores, drawers: Drawers, held: list[StoreRecord], dice: random.Random, size: int) -> None:
    """One round. Of the drawers it touches, half are edited, three in ten replaced, and the rest moved."""
    gone, written = [], []
    for at in dice.sample(range(len(held)), size):
        old, fate = held[at], dice.random()
        if fate < 0.8:
            held[at] = drawers.edited(old) if fate < 0.5 else drawers.new()
            gone.append(old.id)
        else:
            held[at] = replace(old, labels={**old.labels, "hall": dice.choice(HALLS)})
        written.append(held[at])
    stores.write(gone, written)


def measure(stores: Stores, queries: Vectors, held: list[StoreRecord]) -> list[object]:
    """A drawer as near as the tenth of `exact` counts, since copies tie."""
    chroma, exact, dice, cells = stores.chroma, stores.exact, random.Random(0), list[object]()
    vectors = {record.id: record.vector for record in held}
    for keys in ((), ("wing",), ("hall",), ("wing", "room")):
        shares, seconds = [], []
        for query in queries[:: 4 if keys else 1]:
            labels = dice.choice(held).labels
            where = {key: labels[key] for key in keys}
            truth = exact.query(query, 10, where)
            start = time.perf_counter()
            found = chroma.query(query, 10, where)
            seconds.append(time.perf_counter() - start)
            shares.append(sum(vectors[id] @ query >= truth[-1][1] - _TIE for id, _ in found) / len(truth))
        cells.append(f"{fmean(shares):.3f}, {1000 * median(seconds):.0f} ms")
    lost = sum(
        vectors[chroma.query(r.vector, 1, {})[0][0]] @ r.vector < 1 - _TIE for r in dice.sample(held, OWN)
    )
    return [*cells, f"{lost} of {OWN:,}"]


def run(cache: Path, work: Path) -> None:
    drawers, dice, rows = Drawers(cache, work), random.Random(0), []
    with closing(Stores(work)) as stores:
        stores.write([], held := [drawers.new() for _ in range(CHURNED)])
        for _ in range(ROUNDS):
            churn(stores, drawers, held, dice, A_ROUND)
        rows.append([f"{CHURNED:,}, after churn", *measure(stores, drawers.queries, held)])
    with closing(Stores(work)) as stores:
        stores.write([], held := [drawers.new() for _ in range(LARGE)])
        rows.append([f"{LARGE:,}", *measure(stores, drawers.queries, held)])
        churn(stores, drawers, held, dice, LARGE_ROUND)
        rows.append([f"{LARGE:,}, after churn", *measure(stores, drawers.queries, held)])
    header = ["drawers", "no filter", "a wing", "a hall", "a room", "missed by own vector"]
    table("Chroma's recall@10, and the median query", header, rows)
