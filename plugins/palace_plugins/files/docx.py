"""Word documents: paragraphs, headings and tables in order, then notes, comments, headers and footers."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from palace_core import Entry, PalaceError, Parsed, Skip
from palace_plugins.files.dates import date_in_path
from palace_plugins.files.outline import Extract, Outline

MAX_BYTES = 256 * 2**20
MAX_XML_BYTES = 100 * 2**20
MAX_RATIO = 200
MAX_NESTING = 200
_BODY = re.compile(r"word/document\d*\.xml")
_APPENDED = re.compile(r"word/(footnotes|endnotes|comments|header|footer)\d*\.xml")
_APPENDIX_ORDER = ("footnotes", "endnotes", "comments", "header", "footer")
_HEADING_STYLE = re.compile(r"heading ?([1-9])|title", re.I)
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# A second rendering of a text box, tab stops, and what tracked changes removed.
_UNSEEN = {"Fallback", "tabs", "del", "moveFrom", "pPrChange"}
_JOINERS = {"p": "", "tc": " ", "tr": " | ", "tbl": "\n"}
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"

_Event = tuple[str, str, dict[str, str]]


class DocxParser:
    kind = "files"

    def sniff(self, entry: Entry) -> float:
        return 0.85 if entry.suffix in (".docx", ".docm", ".dotx") and not entry.is_dir else 0.0

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        if entry.name.startswith("~$"):
            yield Skip(path=entry.path, reason="a lock file")
        elif entry.head_bytes.startswith(_COMPOUND_FILE):
            yield Skip(path=entry.path, reason="an encrypted or old Word file; save a plain DOCX copy")
        else:
            extract, title = _read(entry.read_bytes(MAX_BYTES)) if entry.size else (Extract(), "")
            empty = Skip(path=entry.path, reason="a Word document with no text")
            yield extract.document(title, date=date_in_path(entry.path)) if extract else empty


def _read(data: bytes) -> tuple[Extract, str]:
    extract, outline = Extract(), Outline()
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as package:
            body, appended = _parts(package, len(data))
            levels = _heading_levels(package) if "word/styles.xml" in package.namelist() else {}
            for text, level in _Blocks(levels).read(_events(package, body)):
                extract.add(text, outline.enter(level, text) if level is not None and text.strip() else None)
            seen: set[str] = set()
            for kind, name in appended:
                text = "\n".join(text for text, _ in _Blocks({}).read(_events(package, name)) if text.strip())
                if text not in seen:  # each section of a document repeats its header
                    extract.add(text, kind.title())
                    seen.add(text)
    except (zipfile.BadZipFile, zlib.error, expat.ExpatError, EOFError, RuntimeError, ValueError) as error:
        raise PalaceError(f"not a readable Word document ({error}); save it again as DOCX") from None
    return extract, outline.title


def _parts(package: zipfile.ZipFile, packed: int) -> tuple[str, list[tuple[str, str]]]:
    names = sorted(set(package.namelist()))
    body = next(filter(_BODY.fullmatch, names), None)
    if body is None:
        raise ValueError("it has no word/document.xml")
    appended = [(found[1], found[0]) for found in map(_APPENDED.fullmatch, names) if found]
    read = {body, "word/styles.xml", *(name for _, name in appended)}
    if any(
        part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in package.infolist()
    ):
        raise ValueError("it is compressed in a way that Word does not use")
    expanded = sum(part.file_size for part in package.infolist() if part.filename in read)
    if expanded > min(MAX_XML_BYTES, max(MAX_RATIO * packed, 8 * 2**20)):
        limits = f"{MAX_XML_BYTES >> 20} MB of XML, {MAX_RATIO} times its size"
        raise PalaceError(f"it expands past the limits for a Word document ({limits}); split it")
    return body, sorted(appended, key=lambda part: _APPENDIX_ORDER.index(part[0]))


def _events(package: zipfile.ZipFile, part: str) -> Iterator[_Event]:
    """Streams `("start", tag, attributes)`, `("end", tag, {})` and `("text", words, {})`, unprefixed."""
    events: list[_Event] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        plain = {key.rpartition(":")[2]: value for key, value in attributes.items()}
        events.append(("start", tag.rpartition(":")[2], plain))

    def refuse(*_declaration: object) -> None:
        raise ValueError("its XML declares a DTD, which Word never writes")

    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler = refuse
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: events.append(("end", tag.rpartition(":")[2], {}))
    parser.CharacterDataHandler = lambda words: events.append(("text", words, {}))
    with package.open(part) as stream:
        while True:
            block = stream.read(2**18)
            parser.Parse(block, not block)
            yield from events
            events.clear()
            if not block:
                return


def _heading_levels(package: zipfile.ZipFile) -> dict[str, int]:
    """By style id. Word translates the ids, but a style's name is always English."""
    levels: dict[str, int] = {}
    style = ""
    for kind, tag, attributes in _events(package, "word/styles.xml"):
        if kind == "start" and tag == "style":
            style = attributes.get("styleId", "")
        elif kind == "start" and (level := _level(tag, attributes.get("val", ""), levels)) is not None:
            if tag == "basedOn":
                levels.setdefault(style, level)
            else:
                levels[style] = level
    return levels


def _level(tag: str, value: str, levels: dict[str, int]) -> int | None:
    if tag == "outlineLvl" and value in tuple("012345678"):
        return int(value) + 1
    if tag in ("name", "pStyle") and (found := _HEADING_STYLE.fullmatch(value)):
        return int(found[1] or 0)
    return levels.get(value) if tag in ("basedOn", "pStyle") else None


@dataclass
class _Holder:
    """A paragraph, table, row or cell that is still open."""

    tag: str
    pieces: list[str] = field(default_factory=list)
    level: int | None = None


class _Blocks:
    """Turns one part's XML into its top paragraphs and tables, each with its heading level."""

    def __init__(self, levels: dict[str, int]) -> None:
        self._levels = levels
        self._holders: list[_Holder] = []
        self._label = ""

    def read(self, events: Iterator[_Event]) -> Iterator[tuple[str, int | None]]:
        tags: list[str] = []
        unseen = 0
        for kind, value, attributes in events:
            if kind == "start":
                tags.append(value)
                unseen += value in _UNSEEN
                if len(tags) > MAX_NESTING:
                    raise ValueError(f"its XML is nested over {MAX_NESTING} deep")
                if not unseen:
                    self._open(value, attributes)
            elif kind == "end":
                if not unseen and value in _JOINERS and (block := self._close()):
                    yield block
                unseen -= tags.pop() in _UNSEEN
            elif not unseen and self._holders and tags[-1] == "t":
                self._holders[-1].pieces.append(value)

    def _open(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in _JOINERS:
            self._holders.append(_Holder(tag))
        elif tag in ("footnote", "endnote"):
            self._label = f"[{attributes.get('id')}]"
        elif self._holders and self._holders[-1].tag == "p":
            paragraph = self._holders[-1]
            if tag in ("footnoteReference", "endnoteReference"):
                paragraph.pieces.append(f"[{attributes.get('id')}]")
            elif tag in ("footnoteRef", "endnoteRef"):
                paragraph.pieces.append(self._label)
            elif tag in _CHARACTERS:
                paragraph.pieces.append(_CHARACTERS[tag])
            elif (level := _level(tag, attributes.get("val", ""), self._levels)) is not None:
                paragraph.level = level

    def _close(self) -> tuple[str, int | None] | None:
        holder = self._holders.pop()
        text = _JOINERS[holder.tag].join(holder.pieces)
        if not self._holders:
            return text, holder.level
        outer = self._holders[-1]
        outer.pieces.append(f"\n{text}\n" if outer.tag == "p" else text)  # a text box stands apart
        return None
