"""Whether one text is another under a new name."""

from collections.abc import Sequence

from palace_core.anchors.marks import sampled


def share_found(sketch: bytes, words: bytes, rivals: Sequence[bytes] = ()) -> float:
    """How much of a sketch is in a text's word marks. What `rivals` have too is a template, and no sign."""
    telling = [gram for gram in sampled(sketch) if not any(gram in rival for rival in rivals)]
    return sum(gram in words for gram in telling) / len(telling) if telling else 0.0
