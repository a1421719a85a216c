"""Jupyter notebooks: every cell, and the outputs that are short text."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from palace_core import Entry, PalaceError, Parsed, Section, Skip
from palace_plugins.files.dates import date_in_path
from palace_plugins.files.markdown import scan
from palace_plugins.files.outline import Extract, Outline

MAX_BYTES = 200 * 2**20
MAX_OUTPUT_CHARACTERS = 2000
_BLOB = re.compile(r"(?<=;base64,)[\w+/=]{64,}|[A-Za-z0-9+/]{400,}={0,2}", re.ASCII)
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_PLACEHOLDER = re.compile(r"<(?:Figure size|IPython\.|matplotlib\.|PIL\.)[^\n]*>")
_LEFT_OUT = "an image or other data in a notebook"


class NotebookParser:
    kind = "files"

    def sniff(self, entry: Entry) -> float:
        return 0.85 if entry.suffix == ".ipynb" and not entry.is_dir else 0.0

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        extract, outline = Extract(), Outline()
        left_out: Counter[str] = Counter()
        try:
            notebook = json.loads(entry.read_text(MAX_BYTES).strip() or '{"cells": []}')
            sheets = notebook.get("worksheets") or [notebook]  # format 3 had worksheets
            for cell in (cell for sheet in sheets for cell in sheet["cells"]):
                _add_cell(cell, extract, outline, left_out)
        except (ValueError, RecursionError, LookupError, AttributeError, TypeError) as error:
            cause = error if isinstance(error, ValueError) else "its cells are not as Jupyter writes them"
            raise PalaceError(f"not a readable notebook ({cause}); save it again in Jupyter") from None
        if not extract:
            yield Skip(path=entry.path, reason="an empty notebook")
            return
        yield extract.document(outline.title, date=date_in_path(entry.path))
        yield from (Skip(path=entry.path, reason=why, count=n, part=True) for why, n in left_out.items())


def _add_cell(cell: dict[str, Any], extract: Extract, outline: Outline, left_out: Counter[str]) -> None:
    source = _text(cell.get("source") or cell.get("input"), left_out)
    sections = [Section(start=0, heading=outline.path)]
    if cell.get("cell_type") == "markdown":
        sections += scan(source, outline)[0]
    for section, following in pairwise([*sections, Section(start=len(source))]):
        extract.add(source[section.start : following.start], section.heading)
    if cell.get("attachments"):
        left_out[_LEFT_OUT] += len(cell["attachments"])
    for output in cell.get("outputs") or ():
        data = output.get("data") or {}
        shown = output.get("text") or data.get("text/markdown") or data.get("text/plain")
        if "ename" in output:
            shown = f"{output['ename']}: {output.get('evalue', '')}"
        text = _COLOUR.sub("", _text(shown, left_out))
        if not shown or _PLACEHOLDER.fullmatch(text):
            left_out[_LEFT_OUT] += 1
            continue
        if len(text) > MAX_OUTPUT_CHARACTERS:
            half = MAX_OUTPUT_CHARACTERS // 2
            text = f"{text[:half]}\n…\n{text[-half:]}"
            left_out["the middle of a long notebook output"] += 1
        extract.add(text)


def _text(lines: str | list[str] | None, left_out: Counter[str]) -> str:
    text, blobs = _BLOB.subn("…", "".join(lines or "").replace("\r\n", "\n").replace("\r", "\n"))
    if blobs:
        left_out[_LEFT_OUT] += blobs
    return text
