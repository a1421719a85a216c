"""reStructuredText, also in `.txt` files, as Sphinx projects often keep it."""

import re
from collections.abc import Iterator

from palace_core import Document, Entry, Parsed, Section
from palace_plugins.files.blobs import without_blobs
from palace_plugins.files.dates import date_in_path
from palace_plugins.files.outline import Outline

_RULE = "|".join(re.escape(mark) + "{2,}+" for mark in "=-~^\"'`#*+:._")
_UNDERLINE = re.compile(rf"\n({_RULE})[ \t]*+(?=\n|\Z)")
_MARKUP = re.compile(r"^\.\. (?:[\w:-]++(?<=::)|_[^\n:]++:)|:\w{1,20}:`|``\w", re.M)
_ROLE = re.compile(r":[\w:]{1,30}:(?=`)|`")
_LABELS = re.compile(r"^(?:\.\. _[^\n]*:\n+)+\Z", re.M)


class RstParser:
    kind = "files"

    def sniff(self, entry: Entry) -> float:
        if entry.is_dir or entry.suffix not in (".rst", ".rest", ".txt", ""):
            return 0.0
        if entry.suffix.startswith(".r"):
            return 0.5
        head = entry.head[:8000].replace("\r\n", "\n")
        return 0.3 if len(list(_titles(head))) + bool(_MARKUP.search(head)) >= 2 else 0.0

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        text, left_out = without_blobs(entry.read_text(), entry.path)
        outline = Outline()
        levels: dict[str, int] = {}
        sections: list[Section] = []
        for start, style, title in _titles(text):
            path = outline.enter(levels.setdefault(style, len(levels)), _ROLE.sub("", title))
            # A link target names the heading below it, so it belongs to that section.
            labels = _LABELS.search(text, max(start - 200, sections[-1].start + 1 if sections else 0), start)
            sections.append(Section(start=labels.start() if labels else start, heading=path))
        yield Document(
            text=text, sections=tuple(sections), title=outline.title, date=date_in_path(entry.path)
        )
        yield from left_out


def _titles(text: str) -> Iterator[tuple[int, str, str]]:
    """Each title's offset, style and words. Levels follow the order in which styles first appear."""
    taken = -1
    for underline in _UNDERLINE.finditer(text):
        rule = underline[1]
        start = text.rfind("\n", 0, underline.start()) + 1
        title = text[start : underline.start()].rstrip()
        if start <= taken or not title or (len(rule) < 4 and len(rule) < len(title)):
            continue
        above_start = text.rfind("\n", 0, max(start - 1, 0)) + 1
        above = text[above_start:start].rstrip()
        if above == rule and above_start > taken:
            yield above_start, rule[:2], title
        elif not title[0].isspace() and (not above or above_start <= taken or above.startswith(".. ")):
            yield start, rule[0], title
        else:
            continue
        taken = underline.end()
