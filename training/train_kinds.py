"""Fit the model behind the classifiers `halls` and `kinds`, and write its weights into the package.

With --cross-validate it writes nothing, and reports accuracy over five folds of the training text.
It never reads `held_out/`, which is for the tests alone.
"""

import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from opencc import OpenCC
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from vocabulary import common_words, embed

from palace_plugins.classifiers.cues import SLOT_BITS, cues
from palace_plugins.classifiers.linear import WEIGHTS, LinearModel, vector_helps
from palace_plugins.embedders.minilm import MiniLM

HERE = Path(__file__).parent
SPEAKERS = ("User", "Assistant", "Maria", "Dev Patel", "joel", "Chen Wei", "Ingrid", "Sam O'Neill", "Kofi")
CHINESE_SPEAKERS = ("User", "用户", "小王", "李娜", "张伟", "Assistant", "陈晓东")
WORDS = 12_000
FOLDS = 5
# Chosen by cross-validation. A larger scale lets that kind of feature weigh more.
FIT = 30
CUE_SCALES = np.array([1, 1, 1, 1, 0.5])
MEANING_SCALE = (1.0, 0.5)
VECTOR_SCALE = 1.2
PHRASE_WEIGHT = 0.5


class Example(NamedTuple):
    text: str
    label: str
    weight: float = 1.0


def read(*files: Path) -> list[Example]:
    examples, label = [], ""
    for line in (line for file in files for line in file.read_text("utf-8").splitlines()):
        if line.startswith("["):
            label = line.strip("[]")
        elif line and not line.startswith("#"):
            examples.append(Example(line.strip(), label))
    return examples


def varied(passages: list[Example]) -> list[Example]:
    """Each passage as written and as a turn of a chat, and Chinese in traditional characters too."""
    traditional = OpenCC("s2twp").convert
    examples = []
    for text, label, _ in passages:
        speakers = SPEAKERS if vector_helps(text) else CHINESE_SPEAKERS
        forms = {text, f"{speakers[len(text) % len(speakers)]}: {text}"}
        forms |= {traditional(form) for form in forms}
        examples += [Example(form, label, 0.5) for form in sorted(forms)]
    for line, label, _ in read(HERE / "cues.txt"):
        phrases = {*line.split("|"), *traditional(line).split("|")}
        examples += [Example(phrase, label, PHRASE_WEIGHT) for phrase in sorted(phrases)]
    return examples


def counted(texts: list[str]) -> tuple[sparse.csr_array, np.ndarray]:
    """Each text's cues, divided by the root of its length, and the scale that each slot is fitted at."""
    slots, firsts = cues(texts)
    lengths = np.diff(firsts, append=len(slots))
    owners = np.repeat(np.arange(len(texts)), lengths * slots.shape[1])
    values = (slots.ravel() > 0) / np.sqrt(lengths[owners])
    scales = np.ones(1 << SLOT_BITS)
    for column in reversed(range(slots.shape[1])):
        scales[slots[:, column]] = CUE_SCALES[column]
    return sparse.csr_array((values, (owners, slots.ravel())), (len(texts), 1 << SLOT_BITS)), scales


def fitted(examples: list[Example], with_vector: bool) -> tuple[np.ndarray, LogisticRegression]:
    """A weight for each slot and label, and the classifier that they came from."""
    texts, labels, weights = map(list, zip(*examples, strict=True))
    counts, scales = counted(texts)
    used = np.unique(counts.indices)
    # The sum of its words' vectors is a feature of a text. It folds back into a weight for each word.
    words = common_words()[:WORDS]
    slots, firsts = cues(words)
    word_slots, meanings = slots[firsts + 1, 0], embed(words)
    meanings = (meanings - meanings.mean(axis=0)) * MEANING_SCALE[with_vector]
    features = [counts[:, used] * scales[used], counts[:, word_slots] @ meanings]
    if with_vector:
        features.append(embed(texts) * VECTOR_SCALE)
    model = LogisticRegression(C=FIT, max_iter=1000, class_weight="balanced")
    model.fit(sparse.hstack(features, format="csr"), labels, sample_weight=weights)
    table = np.zeros((1 << SLOT_BITS, len(model.classes_)))
    table[used] = model.coef_.T[: len(used)] * scales[used, None]
    table[word_slots] += meanings @ model.coef_.T[len(used) : len(used) + meanings.shape[1]]
    table[0] = 0
    return table, model


def train(passages: list[Example], file: Path) -> None:
    examples = varied(passages)
    by_words, words_model = fitted(examples, with_vector=False)
    blended, blend_model = fitted([e for e in examples if vector_helps(e.text)], with_vector=True)
    tables = np.stack([by_words, blended])
    scale = np.abs(tables).max(axis=(1, 2)) / 127
    tables = np.rint(tables / scale[:, None, None]).astype(np.int8)
    # Rows are numbered in 16 bits, and row 0 is the empty one.
    strongest = np.argsort(-np.abs(tables).max(axis=(0, 2)), kind="stable")[:30_000]
    slots = np.union1d(strongest, [0]).astype(np.uint32)
    vector = blend_model.coef_.T[-embed(["a"]).size :] * VECTOR_SCALE
    vector_scale = np.abs(vector).max() / 127
    halls, rooms = zip(*(label.split() for label in words_model.classes_), strict=True)
    np.savez(
        file,
        embedder=MiniLM(MiniLM.Settings()).fingerprint,
        halls=halls,
        rooms=rooms,
        slots=slots,
        cues=tables[:, slots],
        scale=scale,
        bias=[words_model.intercept_, blend_model.intercept_],
        vector=np.rint(vector / vector_scale).astype(np.int8),
        vector_scale=vector_scale,
    )


def cross_validate(passages: list[Example]) -> None:
    marks: dict[str, list[bool]] = {}
    for fold in range(FOLDS):
        with tempfile.TemporaryDirectory() as folder:
            train([p for i, p in enumerate(passages) if i % FOLDS != fold], Path(folder, "fold.npz"))
            model = LinearModel(Path(folder, "fold.npz"))
        for name in ("English, with vectors", "English, words only", "Chinese"):
            tested = [p for p in passages[fold::FOLDS] if vector_helps(p.text) == (name != "Chinese")]
            texts = [p.text for p in tested]
            for index, part in enumerate(("hall", "room")):
                names, chances = model.chances(part, texts, embed(texts) if "vectors" in name else ())
                pairs = zip(chances.argmax(axis=1), tested, strict=True)
                marks.setdefault(f"{name}: {part}", []).extend(
                    names[best] == passage.label.split()[index] for best, passage in pairs
                )
    for name, right in marks.items():
        print(f"{name} {np.mean(right):.3f} of {len(right)}")


if __name__ == "__main__":
    written = read(*sorted((HERE / "passages").glob("*.txt")))
    if "--cross-validate" in sys.argv:
        cross_validate(written)
    else:
        train(written, WEIGHTS)
