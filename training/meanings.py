"""A vector for each common English and Chinese word. They teach the words that no example holds."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
CACHE = Path(__file__).parents[1] / ".cache" / "training-meanings.npz"
COMMON, OFTEN, DIMENSIONS = 12_000, 12, 160


def meanings(texts: Iterable[str]) -> tuple[list[str], np.ndarray]:
    """They are cached between runs."""
    if not CACHE.exists():
        words = _words(texts)
        CACHE.parent.mkdir(exist_ok=True)
        np.savez(CACHE, words=words, vectors=_embedded(words))
    with np.load(CACHE) as stored:
        centred = stored["vectors"] - stored["vectors"].mean(axis=0)
        spread, axes = np.linalg.eigh(centred.T @ centred)
        vectors = centred @ axes[:, -DIMENSIONS:] / spread[-DIMENSIONS:] ** 0.25
        return stored["words"].tolist(), 3 * vectors / np.linalg.norm(vectors, axis=1).mean()


def _words(texts: Iterable[str]) -> list[str]:
    counts = Counter(
        word for text in texts for word in re.findall("[a-z][a-z']*", text.lower().replace("’", "'"))
    )
    ranks = AutoTokenizer.from_pretrained(ENGLISH).get_vocab()
    common = sorted((word for word in ranks if word.isascii() and word.isalpha()), key=ranks.get)[:COMMON]
    chinese = (
        word
        for word in AutoTokenizer.from_pretrained(MODEL).get_vocab()
        if re.fullmatch("[一-鿿]{1,2}", word)
    )
    often = (word for word, count in counts.items() if count >= OFTEN)
    return sorted({*common, *chinese, *often}, key=lambda word: (len(word), word))


@torch.no_grad()
def _embedded(words: list[str]) -> np.ndarray:
    tokenizer, model, parts = (
        AutoTokenizer.from_pretrained(MODEL),
        AutoModel.from_pretrained(MODEL).eval(),
        [],
    )
    for at in range(0, len(words), 512):
        batch = tokenizer(words[at : at + 512], padding=True, return_tensors="pt")
        states = model(**batch).last_hidden_state * batch["attention_mask"][..., None]
        parts.append(torch.nn.functional.normalize(states.sum(dim=1)).numpy())
    return np.concatenate(parts)
