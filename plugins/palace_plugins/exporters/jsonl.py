"""One drawer a line, each document's in order."""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import TextIO

from palace_core import PalaceError, StoredDocument, json_text

_SUFFIXES = (".jsonl", ".ndjson")


class JsonLines:
    def export(self, documents: Iterable[StoredDocument], destination: Path | None, out: TextIO) -> int:
        if (
            destination
            and destination.suffix.lower() not in _SUFFIXES
            and destination.is_file()
            and destination.stat().st_size
        ):
            raise PalaceError(
                f"{destination} exists, and is not an earlier export."
                " Give a new file, or one that ends in .jsonl."
            )
        written = 0
        with (
            destination.open("w", encoding="utf-8", newline="\n") if destination else nullcontext(out) as file
        ):
            for document in documents:
                file.writelines(json_text(drawer) + "\n" for drawer in document.drawers)
                written += 1
        return written
