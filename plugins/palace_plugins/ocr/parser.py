"""An image as a document: a section for each page that has text."""

import re
from collections.abc import Iterator
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING

from palace_core import Document, Entry, Failure, Model, PalaceError, Parsed, Section, Skip
from palace_plugins.ocr.layout import page_text

if TYPE_CHECKING:
    from palace_plugins.ocr.engine import Engine

HEADING = "recognised by OCR"
_SUFFIXES = frozenset([".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".gif"])
_SIGNATURE = re.compile(
    rb"\x89PNG\r\n|\xff\xd8\xff|II[*+]\0|MM\0[*+]|GIF8[79]a..[\x80-\xff]|RIFF....WEBP", re.S
)
_FEWEST_BYTES = 24
_PACKAGES = ("rapidocr", "pillow")
_NEEDS_EXTRA = 'text in an image or a scanned page needs an extra. Run: pip install "palace-core[ocr]"'


class OcrParser:
    kind = "files"
    defers = True

    class Settings(Model):
        images: bool = True
        """False leaves image files alone. Scanned pages and attached images are still read."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def fingerprint(self) -> str:
        """Empty without the extra."""
        try:
            return " ".join(version(package) for package in _PACKAGES)
        except PackageNotFoundError:
            return ""

    @cached_property
    def _engine(self) -> "Engine":
        from palace_plugins.ocr.engine import Engine

        return Engine()

    def sniff(self, entry: Entry) -> float:
        if entry.is_dir or entry.is_archive:
            return 0.0
        # Under another suffix, these signatures are those of a camera's raw file or an editor's project.
        return 0.75 if entry.suffix in _SUFFIXES or (not entry.suffix and _is_image(entry)) else 0.0

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        if entry.parent and not self._settings.images:
            yield Skip(path=entry.path, reason="an image, and settings.ocr.images is false")
        elif not self.fingerprint:
            yield Skip(path=entry.path, reason=_NEEDS_EXTRA)
        elif len(entry.head_bytes) < _FEWEST_BYTES:
            yield Skip(
                path=entry.path, reason="an image too small to hold a word" if entry.head_bytes else "empty"
            )
        elif entry.head_bytes.startswith(b"version https://git-lfs"):
            yield Skip(path=entry.path, reason="an image that Git LFS has not fetched")
        else:
            yield from self._read(entry)

    def _read(self, entry: Entry) -> Iterator[Parsed]:
        from palace_plugins.ocr.picture import Picture

        picture = Picture(entry.read_bytes())
        texts: dict[int, str] = {}
        illegible = blank = 0
        for index in range(picture.pages):
            try:
                page = picture.page(index)
            except PalaceError as error:
                where = f"page {index + 1}: " if picture.is_paged else ""
                yield Failure(path=entry.path, reason=f"{where}{error}")
                continue
            lines, dropped = self._engine.read(page) if page else ([], 0)
            illegible += dropped
            blank += not lines
            texts |= {index + 1: page_text(lines)} if lines else {}
        if texts:
            yield _document(texts, picture.is_paged)
        elif blank:
            yield Skip(path=entry.path, reason="an image without legible text")
        left_out = {
            "a line that OCR could not make out": illegible,
            "a page without legible text": blank,
            "a later frame of an animation": picture.later_frames,
        }
        for reason, count in left_out.items():
            if texts and count:
                yield Skip(path=entry.path, reason=reason, count=count, part=True)


def _is_image(entry: Entry) -> bool:
    return bool(_SIGNATURE.match(entry.head_bytes))


def _document(texts: dict[int, str], is_paged: bool) -> Document:
    sections, start = [], 0
    for page, text in texts.items():
        sections.append(Section(start=start, heading=HEADING, page=page if is_paged else None))
        start += len(text) + 1
    return Document(
        text="\n".join(texts.values()),
        sections=tuple(sections),
        extracted=True,
        labels={"text": ["recognised"]},
    )
