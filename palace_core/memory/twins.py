"""The drawers that a new note may have been written to replace."""

from collections.abc import Callable, Sequence

from palace_core.api.model import Drawer, Hit
from palace_core.memory.reversals import Choice
from palace_core.memory.said import telling_terms

_NEAR, _SAME_WORDS, _READABLE = 0.7, 0.6, 0.8


def twins(note: Drawer, hits: Sequence[Hit], readable: Callable[[str], float]) -> list[Hit]:
    """A vector counts only where the embedder can read the script."""
    own, choice = telling_terms(note.text), Choice.of(note.text)

    def is_twin(hit: Hit) -> bool:
        if (hit.similarity or 0) >= _NEAR and readable(note.text) >= _READABLE:
            return True
        lines = [(line, telling_terms(line)) for line in (hit.text, *hit.text.splitlines())]
        return any(
            2 * len(own & its) >= _SAME_WORDS * (len(own) + len(its)) or choice.replaces(Choice.of(line))
            for line, its in lines
            if its
        )

    others = (hit for hit in hits if hit.document != note.document and not hit.superseded_by)
    return [hit for hit in others if "language" not in hit.labels and is_twin(hit)]
