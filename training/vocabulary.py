"""Common English words, and MiniLM's vector for any text."""

import json
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

from palace_plugins.embedders.minilm import REPOSITORY, REVISION, MiniLM

CACHE = Path(__file__).parents[1] / ".cache" / "training-vectors.npz"


def common_words() -> list[str]:
    """The tokenizer's whole words, the most frequent first."""
    file = Path(hf_hub_download(REPOSITORY, "tokenizer.json", revision=REVISION))
    ranks = json.loads(file.read_bytes())["model"]["vocab"]
    return sorted((word for word in ranks if word.isascii() and word.isalpha()), key=ranks.get)


def embed(texts: list[str]) -> np.ndarray:
    """Vectors in half precision, as a palace keeps them. They are cached between runs."""
    known = {}
    if CACHE.exists():
        with np.load(CACHE) as stored:
            known = dict(zip(json.loads(stored["texts"].tobytes()), stored["vectors"], strict=True))
    if missing := sorted(set(texts) - known.keys()):
        known |= zip(missing, MiniLM(MiniLM.Settings()).embed(missing).astype(np.float16), strict=True)
        CACHE.parent.mkdir(exist_ok=True)
        np.savez(CACHE, texts=np.bytes_(json.dumps(list(known))), vectors=list(known.values()))
    return np.array([known[text] for text in texts], dtype=np.float32)
