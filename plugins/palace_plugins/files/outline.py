"""Heading paths, and the text of a document that is taken out of another format."""

from collections import Counter
from datetime import datetime

from palace_core import Document, PalaceError, Section, Skip

MAX_HEADING = 120
MAX_CHARACTERS = 100_000_000
READINGS = "a reading printed above a word (ruby)"


class Outline:
    """Follows a document's headings, to give each one's path: `Install > Linux`."""

    def __init__(self) -> None:
        self.title = ""
        """The first heading."""
        self._open: list[tuple[int, str]] = []

    @property
    def path(self) -> str:
        return " > ".join(name for _, name in self._open if name)

    def enter(self, level: int, heading: str) -> str:
        name = " ".join(heading[: 4 * MAX_HEADING].split())[:MAX_HEADING]
        self._open = [*(above for above in self._open if above[0] < level), (level, name)]
        self.title = self.title or name
        return self.path


class Extract:
    """Gathers blocks of text, with a blank line between them, and the sections that they start."""

    def __init__(self) -> None:
        self._blocks: list[str] = []
        self._sections: list[Section] = []
        self._length = self._spent = 0
        self.left_out: Counter[str] = Counter()
        """By reason."""

    def __bool__(self) -> bool:
        return bool(self._blocks)

    def add(
        self, text: str, heading: str | None = None, *, page: int | None = None, line: int | None = None
    ) -> None:
        """A block with a `heading`, even an empty one, starts a section."""
        text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip().lstrip("\n")
        if not text:
            return
        if heading is not None:
            self._sections.append(Section(start=self._length, heading=heading, page=page, line=line))
        self._blocks.append(text)
        self._length += len(text) + 2
        self.spend(0)

    def spend(self, characters: int) -> None:
        """For text that a file repeats by reference, before it is made."""
        self._spent += characters
        if max(self._length, self._spent) > MAX_CHARACTERS:
            raise PalaceError(
                f"its text is over the limit of {MAX_CHARACTERS:,} characters; split it, or exclude it"
            )

    def document(self, title: str = "", *, date: datetime | None = None) -> Document:
        text = "\n\n".join(self._blocks) + "\n"
        return Document(text=text, sections=tuple(self._sections), title=title, date=date, extracted=True)

    def skips(self, path: str) -> list[Skip]:
        return [Skip(path=path, reason=why, count=n, part=True) for why, n in self.left_out.items() if n]
