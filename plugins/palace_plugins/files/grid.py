"""Keeps a table's values in their columns, where a merged cell is written only once."""

from palace_plugins.files.outline import Extract

LONGEST_REPEATED = 320
_WIDEST = 1000


class Grid:
    """A merged cell is repeated in each of its rows, and leaves its other columns blank."""

    def __init__(self, extract: Extract) -> None:
        self._extract = extract
        self._taken: dict[int, tuple[int, str]] = {}
        """By column, the last row and the text."""
        self._row = self._column = 0

    def next_row(self) -> bool:
        """Whether a cell from above reaches into it."""
        self._row, self._column = self._row + 1, 0
        self._taken = {column: held for column, held in self._taken.items() if held[0] >= self._row}
        self._extract.spend(3 * len(self._taken))
        return bool(self._taken)

    def covered(self) -> list[str]:
        """What stands between the last cell and the next free column."""
        texts = []
        while held := self._taken.get(self._column):
            texts.append(held[1])
            self._column += 1
        self._extract.spend(sum(len(text) + 30 for text in texts))
        return texts

    def place(self, text: str, rows: int, columns: int) -> None:
        for more in range(min(columns, _WIDEST) if rows > 1 or columns > 1 else 0):
            is_repeated = not more and len(text) < LONGEST_REPEATED
            self._taken[self._column + more] = self._row + max(rows, 1) - 1, text * is_repeated
        self._column += 1
