"""Runs in a tool's venv: `readers.py NAME JOB HOME` prints what NAME reads in each source, and how fast."""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from importlib import import_module as load
from pathlib import Path
from typing import Any


@cache
def _empty_palace() -> Any:
    return load("palace_core").Palace(Path(sys.argv[3]))


def palace(path: Path, mode: str) -> tuple[str, float]:
    """The time is that of a dry run, which also cuts and files. The text is what a whole mine stores."""
    start = time.perf_counter()
    _empty_palace().mine(path, mode, dry_run=True)
    seconds = time.perf_counter() - start
    if path.stat().st_size > 2**19:  # only there to be timed
        return "", seconds
    with tempfile.TemporaryDirectory() as home, load("palace_core").Palace(home) as opened:
        opened.mine(path, mode)
        return "".join(drawer.text for each in opened.documents() for drawer in each.drawers), seconds


@cache
def _converter() -> Any:
    return load("markitdown").MarkItDown()


def _rows(rows: Any) -> str:
    return "\n".join(" | ".join(str(cell) for cell in row if cell not in (None, "")) for row in rows)


def _slides(path: Path) -> str:
    slides = load("pptx").Presentation(path).slides
    shapes = [shape for slide in slides for shape in (*slide.shapes, *slide.notes_slide.shapes)]
    return "\n".join(shape.text for shape in shapes if shape.has_text_frame)


def _chapters(path: Path) -> str:
    items = load("ebooklib.epub").read_epub(path).get_items_of_type(load("ebooklib").ITEM_DOCUMENT)
    return "\n".join(load("bs4").BeautifulSoup(item.content, "html.parser").get_text() for item in items)


LIBRARIES: dict[str, Callable[[Path], str]] = {
    "markitdown": lambda path: _converter().convert(path).markdown,
    "pypdf": lambda path: "\n".join(page.extract_text() for page in load("pypdf").PdfReader(path).pages),
    "pdfminer.six": lambda path: load("pdfminer.high_level").extract_text(path),
    "pypdfium2": lambda path: "\n".join(
        page.get_textpage().get_text_bounded() for page in load("pypdfium2").PdfDocument(path)
    ),
    "mammoth": lambda path: load("mammoth").extract_raw_text(path).value,
    "docx2python": lambda path: load("docx2python").docx2python(path).text,
    "python-docx": lambda path: "\n".join(each.text for each in load("docx").Document(path).paragraphs),
    "inscriptis": lambda path: load("inscriptis").get_text(
        load("bs4").UnicodeDammit(path.read_bytes(), is_html=True).unicode_markup
    ),
    "python-pptx": _slides,
    "openpyxl": lambda path: _rows(load("openpyxl").load_workbook(path, True, data_only=True).active.values),
    "python-calamine": lambda path: _rows(
        load("python_calamine").load_workbook(path).get_sheet_by_index(0).to_python()
    ),
    "odfdo": lambda path: load("odfdo").Document(path).get_formatted_text(),
    "ebooklib": _chapters,
}


def read(name: str, path: Path, mode: str) -> tuple[str, float]:
    if name == "palace":
        return palace(path, mode)
    start = time.perf_counter()
    try:
        text = LIBRARIES[name](path)
    except Exception:  # a reader that fails has not read it
        text = ""
    return text, time.perf_counter() - start


if __name__ == "__main__":
    reader, sources = sys.argv[1], json.loads(sys.argv[2])
    # The second round has the imports behind it.
    rounds = [[read(reader, Path(path), mode) for path, mode in sources] for _ in range(2)]
    print(json.dumps(rounds[-1]))
