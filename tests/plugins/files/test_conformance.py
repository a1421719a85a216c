from pathlib import Path

import pytest

from palace_core.testing import ParserConformance

from .samples import PAGE, WORDS, docx, paragraph, pdf

WRITTEN = Path(__file__).parent / "written"
SAMPLES = {
    "text": ("a.txt", "Words.\n"),
    "markdown": ("a.md", "# Tides\nWords.\n"),
    "rst": ("a.rst", "Tides\n=====\nWords.\n"),
    "code": ("a.py", "def tide():\n    pass\n"),
    "html": ("a.html", PAGE),
    "notebook": ("a.ipynb", '{"cells": [{"source": "tide()"}]}'),
    "docx": ("a.docx", docx(document=paragraph("Words."))),
    "pdf": ("a.pdf", pdf(WORDS)),
    "rtf": ("a.rtf", r"{\rtf1\ansi Words.\par}"),
    "csv": ("a.csv", "Berth,Depth\n北,7\n"),
    "pptx": ("a.pptx", (WRITTEN / "deck-pandoc.pptx").read_bytes()),
    "xlsx": ("a.xlsx", (WRITTEN / "stock-libreoffice.xlsx").read_bytes()),
    "opendocument": ("a.odt", (WRITTEN / "report-pandoc.odt").read_bytes()),
    "epub": ("a.epub", (WRITTEN / "report-pandoc.epub").read_bytes()),
}


@pytest.mark.parametrize("name", SAMPLES)
class TestFileParsers(ParserConformance):
    @pytest.fixture
    def parser(self, read, name):
        return read.parsers[name]

    @pytest.fixture
    def samples(self, name, tmp_path):
        path, content = SAMPLES[name]
        (tmp_path / path).write_bytes(content if isinstance(content, bytes) else content.encode())
        return [tmp_path / path]
