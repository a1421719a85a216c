"""Word documents: paragraphs, headings and tables in order, then notes, comments, headers and footers."""

import re
from collections.abc import Callable, Iterator

from palace_plugins.files.office.package import Package, PackageParser
from palace_plugins.files.office.word_styles import Numbering, Styles
from palace_plugins.files.office.word_text import BLOCKS, Notes, WordText
from palace_plugins.files.outline import Outline


class DocxParser(PackageParser):
    suffixes = (".docx", ".docm", ".dotx")
    what = "a Word document"
    defers = False

    def read(self, package: Package) -> str:
        body, outline, notes = (
            package.main_part("word/document.xml", "word/document2.xml"),
            Outline(),
            Notes(),
        )

        def parts(kind: str) -> list[str]:
            usual = re.compile(rf"word/{kind}\d*\.xml")
            return package.linked(body, kind) or list(filter(usual.fullmatch, package.names()))

        styles = Styles(package.xml("".join(parts("styles")[:1])))
        numbering = Numbering(package.xml("".join(parts("numbering")[:1])), styles)

        def reader(part: str) -> WordText:
            return WordText(package, part, styles, numbering, notes)

        for text, level in reader(body).blocks(package.stream(body, BLOCKS)):
            is_heading = level is not None and text.strip()
            package.extract.add(text, outline.enter(level or 0, text) if is_heading else None)
        for kind in ("footnotes", "endnotes", "comments", "header", "footer"):
            texts = [text for part in parts(kind) for text in _appended(kind, package, part, reader, notes)]
            # Each section of a document repeats its header.
            texts = list(dict.fromkeys(texts)) if kind in ("header", "footer") else texts
            package.extract.add("\n".join(filter(None, texts)), kind.title())
        return outline.title


def _appended(
    kind: str, package: Package, part: str, reader: Callable[[str], WordText], notes: Notes
) -> Iterator[str]:
    root, words, item = package.xml(part), reader(part), kind.removesuffix("s")
    if item in notes.numbers:
        order = notes.numbers[item]
        for note in sorted(root.findall(item), key=lambda note: order.get(note.get("id"), len(order) + 1)):
            if text := words.text(note).strip():
                yield f"{notes.mark(item, note.get('id'))} {text}"
    elif item == "comment":
        for comment in root.findall(item):
            if text := words.text(comment):
                yield f"{author}: {text}" if (author := comment.get("author")) else text
    else:
        yield words.text(root)
