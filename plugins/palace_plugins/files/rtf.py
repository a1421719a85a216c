"""Rich Text, as a file or as a part of a Word document."""

import re
from collections.abc import Iterator

from palace_core import Entry, PalaceError, Parsed, Skip
from palace_plugins.files import notation
from palace_plugins.files.dates import date_in_path
from palace_plugins.files.outline import Extract

# The library drops formatting and notes, so both are marked up as text before it reads the file.
_SHIFTED = re.compile(
    r"(?<!\\)\\(super|sub)\b((?:\\(?!u-?\d)[a-z]+-?\d*|\s)*+)((?:[^\\{}]|\\'\w\w|\\u-?\d+)*+)"
)
_ASIDE = re.compile(r"(?<=\{)(?:\\\*)?\\(?:footnote|annotation|(?:header|footer)[lrf]?)\b")
_MARKED = re.compile("\ufdd1(super|sub)([^\ufdd1\ufdd2]*)\ufdd2")


class RtfParser:
    kind = "files"
    defers = True

    def sniff(self, entry: Entry) -> float:
        may_be = not entry.is_dir and b"{" in entry.head_bytes[:8]
        return 0.75 if may_be and entry.head.startswith("{\\rtf") else 0.0

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        from striprtf.striprtf import rtf_to_text

        source = _ASIDE.sub(r"\\par ", entry.read_text())
        marked = _SHIFTED.sub("\\\\up0\\2\ufdd1\\1\\3\ufdd2", source)
        try:
            text = rtf_to_text(marked, errors="replace")
        except (ValueError, LookupError, TypeError) as error:
            raise PalaceError(f"not a readable RTF file ({error}); save it again as DOCX") from None
        extract = Extract()
        extract.add(_MARKED.sub(_shifted, text).replace("\ufdd1", "").replace("\ufdd2", ""))
        empty = Skip(path=entry.path, reason="an RTF file with no text")
        yield extract.document(date=date_in_path(entry.path)) if extract else empty
        if boxes := source.count("\\shptxt"):
            yield Skip(path=entry.path, reason="a text box in RTF; save it as DOCX", count=boxes, part=True)


def _shifted(found: re.Match[str]) -> str:
    return (notation.raised if found[1] == "super" else notation.lowered)(found[2])
