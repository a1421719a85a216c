"""One drawer a line, each document's in order; then the facts, and all else that was written."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TextIO

from palace_core import Memory, PalaceError, StoredDocument, json_text
from palace_plugins.exporters.files import replacing
from palace_plugins.exporters.lines import lines

_SUFFIXES = (".jsonl", ".ndjson")


class JsonLines:
    def export(
        self,
        documents: Iterable[StoredDocument],
        destination: Path | None,
        out: TextIO,
        memory: Memory | None = None,
    ) -> int:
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

        def counted() -> Iterator[StoredDocument]:
            nonlocal written
            for document in documents:
                written += 1
                yield document

        with replacing(destination) if destination else nullcontext(out) as file:
            file.writelines(json_text(line) + "\n" for line in lines(counted(), memory or Memory()))
        return written
