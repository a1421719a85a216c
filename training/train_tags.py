"""Fit the network that tags sentences, and write its weights into the package.

    python training/train_tags.py FOLDER [--validate]

FOLDER holds the repositories of `corpora.py`. With --validate it writes nothing: it keeps a sixth of the
talks out of training, and reports on them. It never reads `held_out/`, which is for the tests alone.
"""

import random
import sys
import tempfile
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from corpora import talks
from meanings import meanings
from sklearn.metrics import average_precision_score, precision_recall_curve
from torch import nn
from torch.nn import functional
from vocabulary import embed

from examples import TAGS, Example, passages, public, written
from palace_plugins.classifiers.cues import SLOT_BITS, cues
from palace_plugins.classifiers.network import AROUND, USUAL_LOG_LENGTH, WEIGHTS, WINDOW, Network, Setting
from palace_plugins.embedders.minilm import MiniLM

WIDTH, FILTERS, OWN, NEAR = 32, 96, 64, 16
EPOCHS, BATCH, RATE, CUE_RATE = 8, 40, 0.004, 0.025
DROP, DROP_CUES, DROP_WORDS, DROP_VECTORS = 0.2, 0.15, 0.04, 0.35
VECTOR_SIZE, VECTOR_SCALE = 384, 8
BY_VECTOR_ALONE = 0.25
"""The share of sentences whose words are hidden, lest they be learnt by heart and the vector idle."""
LEAST_SEEN, KEPT = 3, 80_000
UNTOLD_BY_A_PASSAGE = "OAXI*"


class Encoded(NamedTuple):
    example: Example
    slots: np.ndarray
    lengths: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    vectors: np.ndarray


def encoded(example: Example, vectors: dict[str, np.ndarray]) -> Encoded:
    slots, firsts = cues(example.texts)
    targets = [[tag in (tags or "") for tag in TAGS] for tags in example.tags]
    untold = UNTOLD_BY_A_PASSAGE if example.is_passage else ""
    weights = [
        [example.weight * (tags is not None and tag not in untold) for tag in TAGS] for tags in example.tags
    ]
    lengths = np.diff(firsts, append=len(slots))
    return Encoded(
        example,
        slots,
        lengths,
        np.float32(targets),
        np.float32(weights),
        np.stack([vectors[text] for text in example.drawers]),
    )


def vectors_of(examples: list[Example]) -> dict[str, np.ndarray]:
    drawers = sorted({text for example in examples for text in example.drawers if text})
    vectors = embed(drawers)
    return {"": np.zeros_like(vectors[0]), **dict(zip(drawers, vectors, strict=True))}


class Tagger(nn.Module):
    """`Network`, as it can be trained. A word's vector has a part that follows from its meaning."""

    def __init__(self, slots: np.ndarray, word_slots: np.ndarray, vectors: np.ndarray) -> None:
        super().__init__()
        self.slots, self.row_of_slot = slots, np.zeros(1 << SLOT_BITS, dtype=np.int64)
        self.row_of_slot[slots] = np.arange(len(slots))
        self.meanings = torch.zeros(len(slots), vectors.shape[1])
        self.meanings[self.row_of_slot[word_slots]] = torch.from_numpy(vectors).float()
        self.cues = nn.Parameter(
            0.02 * torch.randn(len(slots), WIDTH) * (torch.arange(len(slots)) > 0)[:, None]
        )
        self.meaning = nn.Linear(vectors.shape[1], WIDTH, bias=False)
        self.window = nn.Linear(WINDOW * WIDTH, FILTERS)
        alone = FILTERS + WIDTH + 1 + len(Setting._fields)
        self.own, self.near = nn.Linear(alone, OWN), nn.Linear(alone, NEAR)
        self.mix, self.out = nn.Linear(OWN + len(AROUND) * NEAR, OWN), nn.Linear(2 * OWN, len(TAGS))
        self.vector = nn.Linear(VECTOR_SIZE, OWN)
        nn.init.constant_(self.out.bias, -3)

    def forward(self, batch: list[Encoded]) -> torch.Tensor:
        rows = torch.from_numpy(self.row_of_slot[np.concatenate([each.slots for each in batch])])
        lengths = torch.from_numpy(np.concatenate([each.lengths for each in batch]))
        rows = rows * (torch.rand(rows.shape) > DROP_CUES) * (torch.rand(len(rows), 1) > DROP_WORDS)
        words = functional.embedding_bag(rows, self.cues, mode="sum", padding_idx=0, sparse=True)
        # An English word is a cue of the first kind, and a Chinese one may be a pair of characters.
        known, places = torch.unique(rows[:, [0, 3]], return_inverse=True)
        words = words + functional.embedding_bag(places, self.meaning(self.meanings[known]), mode="sum")
        words = functional.dropout(words, DROP / 2)

        count, gap = len(lengths), WINDOW // 2
        owners = torch.repeat_interleave(torch.arange(count), lengths)
        at = torch.arange(len(words)) + gap * owners
        spaced = torch.zeros(int(at[-1]) + WINDOW, WIDTH).index_copy(0, at + gap, words)
        windows = spaced.unfold(0, WINDOW, 1).transpose(1, 2).reshape(-1, WINDOW * WIDTH).index_select(0, at)
        strongest = torch.segment_reduce(self.window(windows).relu(), "max", lengths=lengths)
        sums = torch.zeros(count, WIDTH).index_add(0, owners, words) / lengths[:, None].sqrt()
        settings = torch.tensor([setting for each in batch for setting in each.example.settings]).float()
        pooled = functional.dropout(torch.cat([strongest, sums], dim=1), DROP)
        alone = torch.cat([pooled, lengths[:, None].log() - USUAL_LOG_LENGTH, settings], dim=1)

        given = [each.vectors * (float(torch.rand(1)) > DROP_VECTORS) for each in batch]
        vectors = torch.from_numpy(np.concatenate(given))
        opinion = self.vector(functional.dropout(vectors, DROP) * VECTOR_SCALE) * vectors.any(
            dim=1, keepdim=True
        )
        is_heard = (torch.rand(count, 1) > BY_VECTOR_ALONE) | ~vectors.any(dim=1, keepdim=True)
        own, near, at = (
            (self.own(alone) * is_heard + opinion).relu(),
            self.near(alone).relu(),
            torch.arange(count),
        )
        runs = torch.repeat_interleave(torch.tensor([len(each.lengths) for each in batch]))
        context = [
            near[other] * ((runs[other] == runs) & (other == at + away))[:, None]
            for away in AROUND
            for other in [(at + away).clip(0, count - 1)]
        ]
        return self.out(torch.cat([own, self.mix(torch.cat([own, *context], dim=1)).relu()], dim=1))

    @torch.no_grad()
    def save(self, file: Path) -> None:
        table = (self.cues + self.meaning(self.meanings)).numpy()
        kept = np.union1d(np.argsort(-np.linalg.norm(table, axis=1), kind="stable")[:KEPT], [0])
        window = self.window.weight.numpy().T
        cue_scale, window_scale = (
            np.quantile(np.abs(table[kept]), 0.9999) / 127,
            np.abs(window).max(axis=0) / 127,
        )
        layers = {name: getattr(self, name) for name in ("own", "near", "mix", "out")}
        np.savez(
            file,
            slots=self.slots[kept].astype(np.uint32),
            cues=np.rint(table[kept] / cue_scale).clip(-127, 127).astype(np.int8),
            cue_scale=np.float64(cue_scale),
            window=np.rint(window / window_scale).astype(np.int8),
            window_scale=np.float64(window_scale * cue_scale),
            embedder=MiniLM(MiniLM.Settings()).fingerprint,
            vector=self.vector.weight.numpy().T * VECTOR_SCALE,
            vector_bias=self.vector.bias.numpy(),
            window_bias=self.window.bias.numpy(),
            **{name: layer.weight.numpy().T for name, layer in layers.items()},
            **{f"{name}_bias": layer.bias.numpy() for name, layer in layers.items()},
        )


def loss(tagger: Tagger, batch: list[Encoded]) -> torch.Tensor:
    parts = tagger(batch).split([len(each.lengths) for each in batch])
    scores = [
        s.amax(dim=0, keepdim=True) if e.example.is_passage else s for s, e in zip(parts, batch, strict=True)
    ]
    targets = torch.from_numpy(np.concatenate([each.targets for each in batch]))
    weights = torch.from_numpy(np.concatenate([each.weights for each in batch]))
    return (
        functional.binary_cross_entropy_with_logits(torch.cat(scores), targets, weights, reduction="sum")
        / 200
    )


def train(examples: list[Example], folder: Path, file: Path) -> None:
    torch.manual_seed(0)
    shuffle, known = random.Random(0).shuffle, vectors_of(examples)
    data = [encoded(example, known) for example in examples]
    words, vectors = meanings(line.text for lines in talks(folder).values() for line in lines)
    slots, firsts = cues(words)
    is_pair = np.array([len(word) == 2 and not word.isascii() for word in words])
    word_slots = np.where(is_pair, slots[firsts + 2, 3], slots[firsts + 1, 0])
    seen = np.bincount(np.concatenate([each.slots.ravel() for each in data]))
    tagger = Tagger(np.union1d(np.flatnonzero(seen >= LEAST_SEEN), [0, *word_slots]), word_slots, vectors)

    dense = [weights for weights in tagger.parameters() if weights is not tagger.cues]
    optimizers = [
        torch.optim.AdamW(dense, RATE, weight_decay=0.02),
        torch.optim.Adagrad([tagger.cues], CUE_RATE, initial_accumulator_value=1e-4),
    ]
    steps = EPOCHS * (len(data) // BATCH + 1)
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda step: min((step + 1) / 50, 1) * (1 - step / steps))
        for each in optimizers
    ]
    for _ in range(EPOCHS):
        shuffle(data)
        for at in range(0, len(data), BATCH):
            tagger.zero_grad()
            loss(tagger, data[at : at + BATCH]).backward()
            for each in (*optimizers, *schedules):
                each.step()
    tagger.save(file)


def validate(examples: list[Example], folder: Path) -> None:
    def is_kept_out(example: Example) -> bool:
        return (
            zlib.crc32(example.name.replace("/zh-", "/en-").encode()) % 6 == 0 and example.name != "passages/"
        )

    with tempfile.TemporaryDirectory() as scratch:
        train([each for each in examples if not is_kept_out(each)], folder, Path(scratch, "weights.npz"))
        network = Network(Path(scratch, "weights.npz"))
    groups: dict[str, list[tuple[np.ndarray, str]]] = {}
    known = vectors_of(examples)
    for each in filter(is_kept_out, examples):
        vectors = [known[text] if text else None for text in each.drawers]
        chances = network.chances(each.texts, each.settings, [0] * len(each.texts), vectors)
        pairs = zip(
            chances.max(axis=0, keepdims=True) if each.is_passage else chances, each.tags, strict=True
        )
        is_written = each.name.startswith(("written/", "passages/"))
        group = (
            "public"
            if not is_written
            else "written, " + ("English" if each.texts[0].isascii() else "Chinese")
        )
        groups.setdefault(group, []).extend((row, tags) for row, tags in pairs if tags is not None)
    for group, rows in sorted(groups.items()):
        print(f"{group}: {len(rows):,} sentences. Tag, average precision, and the threshold with the best F1")
        for at, tag in enumerate(TAGS):
            truth, chances = [tag in tags for _, tags in rows], [row[at] for row, _ in rows]
            precision, recall, thresholds = precision_recall_curve(truth, chances)
            best = thresholds[np.argmax((precision * recall / (precision + recall + 1e-9))[:-1])]
            print(f"  {tag} {average_precision_score(truth, chances):.2f} {best:.2f}", end="")
        print()


if __name__ == "__main__":
    corpora = Path(sys.argv[1])
    everything = [*public(corpora), *written(), *passages()]
    if "--validate" in sys.argv:
        validate(everything, corpora)
    else:
        train(everything, corpora, WEIGHTS)
