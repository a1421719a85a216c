"""PDF files, a section for each page. They are read in a child process, which can be cut off."""

import base64
import threading
from collections import Counter
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from pydantic import Field

from palace_core import Document, Entry, Model, PalaceError, Parsed, Skip
from palace_plugins.files.dates import date_in_path
from palace_plugins.files.outline import READINGS, Extract
from palace_plugins.files.pdf.child import Child

MAX_BYTES = 256 * 2**20
_KEPT_CHILD_BYTES = 16 * 2**20
_EXTRA = 'OCR needs an extra. Run: pip install "palace-core[ocr]"'
_FOR_OCR = {
    "scanned": "a scanned PDF{}, which has no text",
    "unmapped": "a PDF{} in a font that does not say what its characters are",
}
_LEFT_OUT = {
    "damaged": "a PDF page that is damaged or too complex",
    "symbols": "a PDF page with a few symbols that its fonts do not name; each is stored as ▯",
    "attached": "a file attached to a PDF; save it beside the PDF",
    "xfa": "an XFA form, which only Adobe's reader shows; print it to a new PDF there",
}


class PdfParser:
    kind = "files"

    class Settings(Model):
        page_seconds: float = Field(default=10, gt=0)
        """The processor time that opening the file, or reading one page, may take."""
        file_seconds: float = Field(default=300, gt=0)

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._child: Child | None = None
        self._busy = threading.RLock()

    @property
    def fingerprint(self) -> str:
        return "renders" if find_spec("pypdfium2") and find_spec("PIL") else ""

    def sniff(self, entry: Entry) -> float:
        is_pdf = not entry.is_dir and (entry.suffix == ".pdf" or entry.head_bytes.startswith(b"%PDF-"))
        return 0.85 if is_pdf and entry.size else 0.0

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        data = entry.read_bytes(MAX_BYTES)
        with self._busy:
            if not (self._child and self._child.is_running):
                self.shutdown()
            child = self._child = self._child or Child(**dict(self._settings))
            try:
                parsed = list(self._parsed(entry, child.read(data), child))
            finally:
                if len(data) > _KEPT_CHILD_BYTES:
                    self.shutdown()
        yield from parsed

    def shutdown(self) -> None:
        if self._child:
            self._child.close()
            self._child = None

    def _parsed(self, entry: Entry, found: dict[str, Any], child: Child) -> Iterator[Parsed]:
        if "error" in found:
            raise PalaceError(f"not a readable PDF ({found['error']}); download or save it again")
        if "encrypted" in found:
            yield Skip(path=entry.path, reason="an encrypted PDF; save a copy without its password")
            return
        extract, labels = Extract(), dict[str, Any]()
        faults = Counter({(fault, ""): int(found.get(fault, 0)) for fault in ("attached", "xfa")})
        for number, page in enumerate(found["pages"], 1):
            fault, text = page["fault"], page["text"]
            seen = self._recognised(entry, child, number) if fault in _FOR_OCR else ""
            if isinstance(seen, Document):
                heading = seen.sections[0].heading if seen.sections else ""
                extract.add(seen.text, heading, page=number)
                labels |= seen.labels
            else:
                extract.add(text, "", page=number)
                faults[fault, seen] += bool(fault)
            extract.add("\n".join(page.get("comments", ())), "Comments", page=number)
            extract.left_out[READINGS] += page.get("readings", 0)
        yield from _outcome(entry, extract, +faults, found.get("title", ""), labels)

    def _recognised(self, entry: Entry, child: Child, page: int) -> Document | str:
        """A page by OCR, or why that could not be."""
        if not self.fingerprint:
            return _EXTRA
        if "error" in (drawn := child.picture(page)):
            return "it could not be drawn for OCR"
        parsed = entry.parse_attached(f"page-{page}.png", base64.b64decode(drawn["picture"]))
        reasons = (getattr(item, "reason", "") for item in parsed)
        return next((item for item in parsed if isinstance(item, Document)), next(reasons, ""))


def _outcome(
    entry: Entry, extract: Extract, faults: Counter[tuple[str, str]], title: str, labels: dict[str, Any]
) -> Iterator[Parsed]:
    def reason(fault: str, why: str, what: str) -> str:
        return f"{_FOR_OCR[fault].format(what)}; {why}" if fault in _FOR_OCR else _LEFT_OUT[fault]

    if extract:
        for (fault, why), count in faults.items():
            extract.left_out[reason(fault, why, " page")] += count
        yield extract.document(title, date=date_in_path(entry.path)).with_labels(labels)
        yield from extract.skips(entry.path)
    elif faults["damaged", ""]:
        raise PalaceError("not a readable PDF (its pages are damaged or too complex); save it again")
    elif faults:
        yield Skip(path=entry.path, reason=reason(*faults.most_common(1)[0][0], ""))
    else:
        yield Skip(path=entry.path, reason="a PDF with no text")
