"""How many of the reading cases palace, markitdown and each single-format library read rightly."""

import json
import random
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import tools
from tools import Tool

TESTS = tools.HERE.parent / "tests"
CASES = (
    "docx-* pdf-* html-* ruby-* markdown-* apostrophes c-plus-plus soft-hyphens stroked-letters "
    "unicode-forms *-deep-research *-drafted-message slack-email-* slack-forward-* *-answers "
    "codex-memory-* gemini-compressed-*"
)
_REPORT = ["10⁶", "CO₂", "3. Close the gate", "county laboratory"]
WRITTEN = {
    "deck-pandoc.pptx": ["10⁴", "not approved", "900"],
    "stock-libreoffice.xlsx": ["00042", "2024-03-05", "12.5%", "Order more"],
    "report-pandoc.odt": _REPORT,
    "report-pandoc.epub": _REPORT,
}
LIBRARIES = {
    ".pdf": ("pypdf", "pdfminer.six", "pypdfium2"),
    ".docx": ("mammoth", "docx2python", "python-docx"),
    ".html": ("inscriptis",),
    ".pptx": ("python-pptx",),
    ".xlsx": ("openpyxl", "python-calamine"),
    ".odt": ("odfdo",),
    ".epub": ("ebooklib",),
}
Case = dict[str, Any]


def run(ours: Tool, cache: Path, work: Path) -> None:
    folders = sorted({folder for pattern in CASES.split() for folder in (TESTS / "cases").glob(pattern)})
    cases = [_case(shutil.copytree(folder, work / folder.name)) for folder in folders]
    peer = tools.library(cache, "markitdown", "markitdown[docx,pdf,pptx,xlsx]==0.1.10")
    rows = [[name, *_scored(tool, name, cases)] for name, tool in (("palace", ours), ("markitdown", peer))]
    tools.table("Reading cases", ["reader", "right", "ms"], rows)

    written = shutil.copytree(TESTS / "plugins/files/written", work / "written")
    cases += [{"source": written / name, "present": words} for name, words in WRITTEN.items()]
    rows = []
    for suffix, names in LIBRARIES.items():
        own = [case for case in cases if case["source"].suffix == suffix]
        rows.append([suffix, "palace", *_scored(ours, "palace", own), ""])
        for name in names:
            tool = tools.library(cache, name, name)
            rows.append([suffix, name, *_scored(tool, name, own), _megabytes(tool)])
    tools.table("By format", ["format", "reader", "right", "ms", "MB installed"], rows)

    large = [{"source": _large_sheet(written / "stock-libreoffice.xlsx", work / "large.xlsx")}]
    readers = {"palace": ours, "markitdown": peer} | {
        n: tools.library(cache, n, n) for n in LIBRARIES[".xlsx"]
    }
    rows = [[name, _scored(tool, name, large)[1]] for name, tool in readers.items()]
    tools.table("A sheet of 20,000 rows", ["reader", "ms"], rows)


def _case(folder: Path) -> Case:
    expected: Case = json.loads((folder / "expect.json").read_text("utf-8"))
    return expected | {"source": folder / expected["source"]}


def _scored(tool: Tool, name: str, cases: list[Case]) -> tuple[str, int]:
    sources = [(str(case["source"]), case.get("mode", "projects")) for case in cases]
    with tempfile.TemporaryDirectory() as home:
        _, printed = tool.python(tools.HERE / "readers.py", name, json.dumps(sources), home)
    read = json.loads(printed.splitlines()[-1])
    right = sum(_is_right(text, case) for (text, _), case in zip(read, cases, strict=True))
    return f"{right} of {len(cases)}", round(1000 * sum(seconds for _, seconds in read))


def _is_right(text: str, case: Case) -> bool:
    """By its text alone: the other readers have no search."""
    wanted = [*case.get("present", []), *(search["text"] for search in case.get("finds", []))]
    return (
        all(words in text for words in wanted)
        and not any(words in text for words in case.get("absent", []))
        and all(text.count(words) == 1 for words in case.get("once", []))
        and all(any(words in text for words in ways) for ways in case.get("any", []))
    )


def _megabytes(tool: Tool) -> int:
    """Beyond Beautiful Soup, which palace has anyway."""
    files = [file for file in (tool.venv / "lib").rglob("*") if file.is_file() and "bs4" not in file.parts]
    return round(sum(file.stat().st_size for file in files) / 2**20)


def _large_sheet(small: Path, large: Path) -> Path:
    chance = random.Random(0)
    cells = ("".join(f"<c><v>{chance.randrange(10**6)}</v></c>" for _ in range(10)) for _ in range(20_000))
    rows = "".join(f'<row r="{line}">{row}</row>' for line, row in enumerate(cells, 6))
    with zipfile.ZipFile(small) as source, zipfile.ZipFile(large, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            part = source.read(name).replace(b"</sheetData>", f"{rows}</sheetData>".encode())
            target.writestr(name, part.replace(b'ref="A1:F5"', b'ref="A1:J20005"'))
    return large
