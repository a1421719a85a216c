"""A small convolutional network that gives each sentence its chance of each tag.

Cues are summed into a vector for each word. A window of five words slides over the sentence, and what it
finds is joined with what it found in the three sentences before and the one after. A short English
drawer's vector is a second opinion on its sentences, where there is one.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from palace_core import Vectors
from palace_plugins.classifiers.cues import READ, SLOT_BITS, cues

WEIGHTS = Path(__file__).with_name("weights.npz")
WINDOW = 5
AROUND = (-3, -2, -1, 1)
USUAL_LOG_LENGTH = 2.5
Floats = NDArray[np.float64]


class Setting(NamedTuple):
    """Where a sentence was said."""

    by_assistant: bool
    in_document: bool
    in_commit: bool
    opens_turn: bool
    after_another_speaker: bool


class Network:
    def __init__(self, file: Path = WEIGHTS) -> None:
        with np.load(file) as stored:
            self._weights = dict(stored)
        self.embedder = str(self._weights["embedder"])
        """The fingerprint of the one embedder whose vectors it can read."""
        self._row_of_slot = np.zeros(1 << SLOT_BITS, dtype=np.int32)
        self._row_of_slot[self._weights["slots"]] = np.arange(len(self._weights["slots"]))

    def chances(
        self,
        texts: Sequence[str],
        settings: Sequence[Setting],
        runs: Sequence[int],
        vectors: Sequence[Vectors | None],
    ) -> Floats:
        """A row for each sentence. It sees its neighbours only if they have the same number in `runs`."""
        alone = np.hstack([*self._pooled(texts), np.array(settings, dtype=np.float64)])
        own, near = self._layer("own", alone), self._layer("near", alone).clip(0)
        numbers, at = np.array(runs), np.arange(len(texts))
        context = [
            near[other] * ((numbers[other] == numbers) & (other == at + away))[:, None]
            for away in AROUND
            for other in [(at + away).clip(0, len(at) - 1)]
        ]
        chances = self._judged(own, context)
        if known := [at for at, vector in enumerate(vectors) if vector is not None]:
            own[known] += self._layer("vector", np.array([vectors[at] for at in known], dtype=np.float64))
            chances = (chances + self._judged(own, context)) / 2
        # Rounded, so that no answer depends on the order in which a batch was summed.
        return chances.round(3)

    def _judged(self, own: Floats, context: Sequence[Floats]) -> Floats:
        mixed = self._layer("mix", np.hstack([own.clip(0), *context])).clip(0)
        scores = self._layer("out", np.hstack([own.clip(0), mixed])).clip(-30, 30)
        return np.asarray(1 / (1 + np.exp(-scores)))

    def _pooled(self, texts: Sequence[str]) -> list[Floats]:
        """The sums here are of whole numbers, which float32 holds exactly."""
        weights, (slots, firsts) = self._weights, cues(texts)
        lengths = np.diff(firsts, append=len(slots))
        words = np.zeros((len(slots), weights["cues"].shape[1]), dtype=np.int16)
        for rows in self._row_of_slot.take(slots.T):
            words += weights["cues"].take(rows, axis=0)
        gap = WINDOW // 2
        at = np.arange(len(slots)) + gap * np.repeat(np.arange(len(texts)), lengths)
        spaced = np.zeros((at[-1] + WINDOW, words.shape[1]), dtype=np.float32)
        spaced[at + gap] = words
        windows = np.lib.stride_tricks.sliding_window_view(spaced, (WINDOW, words.shape[1]))[at, 0]
        found = windows.reshape(len(at), -1) @ weights["window"].astype(np.float32)
        strongest = np.maximum.reduceat(found, firsts) * weights["window_scale"] + weights["window_bias"]
        sums = np.add.reduceat(words, firsts, dtype=np.int32) * weights["cue_scale"]
        sizes = lengths[:, None].astype(np.float64)
        return [strongest.clip(0), sums / np.sqrt(sizes), np.log(sizes) - USUAL_LOG_LENGTH]

    def _layer(self, name: str, given: Floats) -> Floats:
        return np.asarray(given @ self._weights[name] + self._weights[f"{name}_bias"])


def vector_helps(drawer: str) -> bool:
    """The embedder reads English, and a long drawer's vector says little of any one sentence."""
    return len(drawer) <= READ and len(drawer.encode("ascii", "ignore")) >= 0.8 * len(drawer)


@cache
def network() -> Network:
    return Network()
