"""CSV and its like."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from palace_core import Document, Entry, Parsed
from palace_plugins.files.dates import date_in_path
from palace_plugins.files.outline import Extract
from palace_plugins.files.rows import Row, add_rows, has_names

_DELIMITERS = "\t;,|"
_EXCELS_HINT = re.compile(r'"?sep=(.)"?\n', re.I)
_ROWS_TO_JUDGE = 100


class CsvParser:
    kind = "files"
    defers = True

    def sniff(self, entry: Entry) -> float:
        return 0.5 if entry.suffix in (".csv", ".tsv") and not entry.is_dir else 0.0

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        text, extract, date = entry.read_text(), Extract(), date_in_path(entry.path)
        table = _EXCELS_HINT.sub("\n", text, count=1) if (hint := _EXCELS_HINT.match(text)) else text
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))
        # With no column names to add, the file is best kept as it was written.
        if (delimiter := hint[1] if hint else _delimiter(table)) and has_names(_rows(table, delimiter)):
            add_rows(extract, entry.name.rpartition(".")[0], _rows(table, delimiter))
        yield extract.document(date=date) if extract else Document(text=text, date=date)


def _delimiter(text: str) -> str:
    """The one that gives the most rows the same number of columns. With none, it is a plain list."""

    def evenness(delimiter: str) -> tuple[int, int]:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):
            rows = csv.reader(io.StringIO(text[: 2**20]), delimiter=delimiter, skipinitialspace=True)
            widths.update(len(row) for row in islice(filter(None, rows), _ROWS_TO_JUDGE))
        best = max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 0))
        is_table = 2 * widths[1] <= widths.total()
        # Where a comma is the decimal sign, it divides evenly too, so the others come first.
        return (best[0], best[1] if delimiter != ";" else 10**6) if is_table else (0, 0)

    best = max(_DELIMITERS, key=evenness)
    return best if evenness(best)[0] else ""


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    is_sound = _has_sound_quotes(text, delimiter)
    reader = csv.reader(
        io.StringIO(text), delimiter=delimiter, skipinitialspace=True, quotechar='"' if is_sound else None
    )
    line, after_gap = 1, True
    for fields in reader:
        if cells := {column: field.strip() for column, field in enumerate(fields) if field.strip()}:
            yield Row(line, cells, after_gap)
        line, after_gap = reader.line_num + 1, not cells


def _has_sound_quotes(text: str, delimiter: str) -> bool:
    """One quotation mark that is never closed would make a single cell of all the rows after it."""
    try:
        deque(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True), 0)
    except csv.Error:
        return False
    return True
