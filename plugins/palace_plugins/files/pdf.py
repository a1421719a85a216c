"""PDF files, a section for each page. They are read in a child process, which can be cut off."""

import json
import signal
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field

from palace_core import Entry, Model, PalaceError, Parsed, Skip
from palace_plugins.files.dates import date_in_path
from palace_plugins.files.outline import Extract

MAX_BYTES = 256 * 2**20
_EXIT_MEMORY = 3
_PAGES_LEFT_OUT = {
    "scanned": "a scanned PDF page, which has no text; run OCR on the file",
    "damaged": "a PDF page that is damaged or too complex",
}


class PdfParser:
    kind = "files"

    class Settings(Model):
        page_seconds: float = Field(default=10, gt=0)
        """The processor time that opening the file, or reading one page, may take."""
        file_seconds: float = Field(default=300, gt=0)

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def sniff(self, entry: Entry) -> float:
        is_pdf = not entry.is_dir and (entry.suffix == ".pdf" or entry.head_bytes.startswith(b"%PDF-"))
        return 0.85 if is_pdf and entry.size else 0.0

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        found = self._read(entry.read_bytes(MAX_BYTES))
        if "error" in found:
            raise PalaceError(f"not a readable PDF ({found['error']}); download or save it again")
        if "encrypted" in found:
            yield Skip(path=entry.path, reason="an encrypted PDF; save a copy without its password")
            return
        extract = Extract()
        for number, (text, _) in enumerate(found["pages"], 1):
            extract.add(text, "", page=number)
        faults = Counter(fault for _, fault in found["pages"] if fault)
        if extract:
            yield extract.document(found["title"], date=date_in_path(entry.path))
            for fault, count in faults.items():
                yield Skip(path=entry.path, reason=_PAGES_LEFT_OUT[fault], count=count, part=True)
        elif faults["damaged"]:
            raise PalaceError("not a readable PDF (its pages are damaged or too complex); save it again")
        elif faults["scanned"]:
            yield Skip(path=entry.path, reason="a scanned PDF, which has no text; run OCR on it")
        else:
            yield Skip(path=entry.path, reason="a PDF with no text; if it is scanned, run OCR on it")

    def _read(self, data: bytes) -> dict[str, Any]:
        page_seconds, file_seconds = self._settings.page_seconds, self._settings.file_seconds
        # -P keeps this folder off the child's path, where its html.py would hide the standard one.
        command = [sys.executable, "-P", str(Path(__file__).with_name("pdf_child.py")), str(page_seconds)]
        way_out = "print it to a new PDF, or exclude it"
        try:
            child = subprocess.run(command, input=data, capture_output=True, timeout=file_seconds)
        except subprocess.TimeoutExpired:
            raise PalaceError(f"this PDF passed the time limit of {file_seconds:g} s; {way_out}") from None
        if child.returncode == _EXIT_MEMORY:
            raise PalaceError(f"this PDF passed the memory limit of 1 GB; {way_out}")
        if child.returncode == -getattr(signal, "SIGPROF", 1000):
            raise PalaceError(f"this PDF passed the time limit of {page_seconds:g} s a page; {way_out}")
        if child.returncode:
            cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2] or child.returncode
            raise PalaceError(f"the PDF reader stopped ({cause}); {way_out}")
        found: dict[str, Any] = json.loads(child.stdout)
        return found
