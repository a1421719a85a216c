"""Any file that no other parser knows better."""

from collections.abc import Iterator

from palace_core import Document, Entry, Parsed
from palace_plugins.files.blobs import without_blobs
from palace_plugins.files.dates import date_in_path


class TextParser:
    kind = "files"

    def sniff(self, entry: Entry) -> float:
        return 0.0 if entry.is_dir or entry.is_archive else 0.1

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        text, left_out = without_blobs(entry.read_text(), entry.path)
        yield Document(text=text, date=date_in_path(entry.path))
        yield from left_out
