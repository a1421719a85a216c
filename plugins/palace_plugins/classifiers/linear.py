"""A linear model over a text's cues and its vector, whose labels each pair a hall with a room."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from palace_core import Vectors
from palace_plugins.classifiers.cues import READ, SLOT_BITS, cues

WEIGHTS = Path(__file__).with_name("weights.npz")
_VECTOR_STEPS = 4096
# The model learnt from a few sentences at a time. In a longer text, stray cues add up, so it takes
# more of them to leave the plain label. Length is in UTF-8 bytes, which is fair to Chinese.
_SHORT, _CAUTION = 220, 3.0


class LinearModel:
    """Sums are of whole numbers, so they are exact, and no answer depends on the rest of its batch."""

    def __init__(self, file: Path = WEIGHTS) -> None:
        with np.load(file) as stored:
            self.embedder = str(stored["embedder"])
            """The fingerprint of the one embedder whose vectors it can read."""
            self._labels = {"hall": stored["halls"], "room": stored["rooms"]}
            slots = stored["slots"]
            # The first axis of these three is the variant: by words alone, or with the vector.
            self._cue_weights, self._scale, self._bias = stored["cues"], stored["scale"], stored["bias"]
            self._vector_weights = stored["vector"].astype(np.float64)
            self._vector_scale = float(stored["vector_scale"])
        self._row_of_slot = np.zeros(1 << SLOT_BITS, dtype=np.uint16)
        self._row_of_slot[slots] = np.arange(len(slots))

    def chances(
        self, part: str, texts: Sequence[str], vectors: Sequence[Vectors] = ()
    ) -> tuple[list[str], NDArray[np.float64]]:
        """The names of each `hall` or `room`, and a row of their chances for each text.

        Give a vector for every text, or for none.
        """
        scores = self._scores(texts, vectors)
        sizes = np.array([len(text[:READ].encode("utf-8", "replace")) for text in texts])
        plain = (self._labels["hall"] == "facts") & (self._labels["room"] == "general")
        scores += _CAUTION * np.clip(sizes / _SHORT - 1, 0, 1)[:, None] * plain
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        names = sorted(set(self._labels[part].tolist()))
        totals = np.stack([sum(odds.T[self._labels[part] == name]) for name in names])
        return names, (totals / sum(totals)).T

    def _scores(self, texts: Sequence[str], vectors: Sequence[Vectors]) -> NDArray[np.float64]:
        variant = int(len(vectors) > 0)
        slots, firsts = cues(texts)
        rows = self._row_of_slot.take(slots).ravel()
        known = rows > 0
        known[firsts * slots.shape[1]] = True  # row 0 weighs nothing, and leaves no text's sum empty
        at = np.flatnonzero(known)
        weights = self._cue_weights[variant].take(rows[at], axis=0)
        sums = np.add.reduceat(weights, np.searchsorted(at, firsts * slots.shape[1]), dtype=np.int32)
        lengths = np.sqrt(np.diff(firsts, append=len(slots)))
        scores = sums * self._scale[variant] / lengths[:, None] + self._bias[variant]
        if variant:
            steps = np.rint(np.array(vectors) * _VECTOR_STEPS)
            scores += steps @ self._vector_weights * (self._vector_scale / _VECTOR_STEPS)
        return np.asarray(scores)


def vector_helps(text: str) -> bool:
    """MiniLM reads English. Its vector for Chinese only blurs what the characters say."""
    opening = text[:READ]
    return len(opening.encode("ascii", "ignore")) >= 0.8 * len(opening)
