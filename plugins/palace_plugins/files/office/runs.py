"""Text in pieces, each with a look that carries meaning: raised, lowered, struck out or hidden."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from palace_plugins.files import notation
from palace_plugins.files.grid import LONGEST_REPEATED


class Look(NamedTuple):
    shift: int = 0
    """1 for raised, -1 for lowered."""
    struck: bool = False
    hidden: bool = False


PLAIN = Look()
Piece = tuple[str, Look]


def joined(pieces: Iterable[Piece]) -> str:
    """An editor cuts `10⁻³` into runs wherever it likes, so those that look alike are joined first."""
    text = []
    for look, alike in groupby((piece for piece in pieces if piece[0]), key=lambda piece: piece[1]):
        words = "".join(words for words, _ in alike)
        words = (notation.raised if look.shift > 0 else notation.lowered)(words) if look.shift else words
        words = notation.struck(words) if look.struck else words
        text.append(notation.hidden(words) if look.hidden else words)
    return "".join(text)


def table(rows: Iterable[Iterable[str | None]]) -> str:
    """A line for each row, however many paragraphs its cells have. None is merged with the cell above."""
    lines, above = [], dict[int, str]()
    for row in rows:
        cells = [above.get(at, "") if cell is None else " ".join(cell.split()) for at, cell in enumerate(row)]
        above = {at: cell for at, cell in enumerate(cells) if len(cell) < LONGEST_REPEATED}
        lines.append(" | ".join(cells))
    return "\n".join(line.rstrip(" |") for line in lines if line.strip(" |"))
