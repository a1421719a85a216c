"""Turns a batch of texts into hashed word n-grams, in a few passes of numpy over the whole batch.

A word is a run of letters, or else a single character, so Chinese gives character n-grams.
Any change here needs new weights: run `training/train_tags.py`.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

SLOT_BITS = 20
READ = 320
"""How many characters of a text are read."""

_STEM, _ENDING = 5, 2
_FIRST_UNSPACED = 0x2000  # from here up lie punctuation, symbols and the scripts of East Asia
_IS_LETTER = np.ones(_FIRST_UNSPACED + 1, dtype=bool)
_IS_LETTER[:128] = [chr(code).isalnum() or chr(code) == "'" for code in range(128)]
_IS_LETTER[_FIRST_UNSPACED] = False

Hashes = NDArray[np.uint32]


def cues(texts: Sequence[str]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """A row of slots for each word, and the row that each text starts at. Slot 0 means no cue."""
    # The marks at both ends are words too, so that "opens with Never" is a cue.
    marked = [f"\1{text[:READ].lower()}\2" for text in texts]
    joined = "".join(marked).replace("’", "'")
    codes = np.frombuffer(joined.encode("utf-32-le", "replace"), dtype=np.uint32)
    starts, ends = _words(codes)
    firsts = np.searchsorted(starts, np.cumsum([0, *map(len, marked[:-1])]))

    # Each letter is hashed with the one before it, so a sum over any stretch depends on their order.
    before = np.roll(codes, 1)
    before[starts] = 0
    sums = np.cumsum(_mix(codes, before), dtype=np.uint32)
    sums = np.concatenate([np.zeros(1, dtype=np.uint32), sums])
    words = sums[ends] - sums[starts]
    stems = sums[np.minimum(starts + _STEM, ends)] - sums[starts]
    endings = sums[ends] - sums[np.maximum(ends - _ENDING + 1, starts)]
    pairs = _mix(words, np.roll(words, 1))
    triples = _mix(pairs, np.roll(words, 2))

    hashes = np.stack([words, stems * 3, endings * 5, pairs, triples], axis=1)
    slots = (hashes >> (32 - SLOT_BITS)).astype(np.intp)
    slots[ends - starts <= _ENDING, 1:3] = 0
    slots[firsts] = 0  # no n-gram reaches back into the text before
    slots[firsts + 1, 4] = 0
    return slots, firsts


def _words(codes: Hashes) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    letters = _IS_LETTER.take(codes, mode="clip")
    inside = letters & np.roll(letters, 1)
    shown = (codes > 32) | (codes < 3)
    return np.flatnonzero(shown & ~inside), np.flatnonzero(shown & ~np.roll(inside, -1)) + 1


def _mix(first: Hashes, second: Hashes) -> Hashes:
    mixed = first * np.uint32(0x9E3779B1) + second * np.uint32(0x85EBCA6B)
    mixed ^= mixed >> 15
    return mixed * np.uint32(0xC2B2AE35)
