"""Whether one text is another under a new name."""

from collections import Counter
from collections.abc import Sequence

from palace_core.anchors.marks import only_words, sampled

_FULL_OF = 8


def share_found(sketch: bytes, words: bytes, rivals: Sequence[bytes] = ()) -> float:
    """How much of a sketch is in a text's word marks. What `rivals` have too is a template, and no sign."""
    telling = [gram for gram in sampled(sketch) if not any(gram in rival for rival in rivals)]
    return sum(gram in words for gram in telling) / len(telling) if telling else 0.0


def has_another_subject(passage: bytes, marks: bytes) -> bool:
    """Whether a text lacks a word that a passage is full of, as the next copy of a filled-in form does."""
    counts = Counter(only_words(passage))
    return any(count >= _FULL_OF and 4 * marks.count(mark) < count for mark, count in counts.items())
