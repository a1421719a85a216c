"""A title for a conversation that has no name."""

import re
from collections.abc import Sequence

from palace_core import Turn

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_LENGTH = 80


def is_name(title: str) -> bool:
    return bool(title.strip()) and not _UUID.fullmatch(title.strip())


def opening(turns: Sequence[Turn]) -> str:
    """How the first prompt begins: verbatim, so that it is forgotten with those words."""
    texts = (turn.text for turn in sorted(turns, key=lambda turn: (turn.role != "user", turn.role == "tool")))
    lines = (line.strip() for text in texts for line in text.splitlines())
    line = next((line for line in lines if re.search(r"\w", line) and is_name(line)), "")
    if len(line) <= _LENGTH:
        return line
    space = line.rfind(" ", _LENGTH // 2, _LENGTH)
    return line[: space if space > 0 else _LENGTH - 1] + "…"
