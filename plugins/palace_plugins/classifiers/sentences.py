"""Where the sentences of a text lie. Code, quotations, headings and tables have none."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

_LINE = re.compile(r"[^\n]*\n?")
_FENCE = re.compile(r"`{3,}|^\s*~~~(?=\w*$)")
_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)、])\s+(?:\[[ x]\]\s+)?|\s*(?:\d{1,2}、|•)")
_NO_PROSE = re.compile(
    r"\s*(?:$|>|\||#{1,6}\s|\.\. |:\w[\w -]*:(?:\s|$)|<[a-z/!]|[$%] |\[[^\]]+\]: |!\[|\[!\[)"
)
_RULE = re.compile(r"\s*([=\-~^*_#])\1{2,}\s*$")
_END = re.compile(
    r"(?<!\b[A-Z])(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bcf)(?<!\b[DM][rs])(?<!\bMrs)(?<!\bSt)(?<!\bProf)"
    r"(?<!\.)(?:(?<!\betc)\.(?!\.)|\.(?= [A-Z])(?<=etc\.)|[!?]+)[\"')”’*]*(?=\s)"
    r"|[。！？]+[”’」]*|(?<=[一-鿿])[!?]+"
)
_HAS_WORD = re.compile(r"[^\W_]|[👍✅🎉]")
# A message's line of this length that stops in mid-sentence was wrapped by an editor.
_WRAPPED = range(55, 101)


def sentences(text: str, start: int = 0, end: int | None = None, *, typed: bool = False) -> Iterator[Span]:
    """In a `typed` text, such as a chat message, the end of a line is as good as a full stop."""
    for first, last in _blocks(text, start, len(text) if end is None else end, typed):
        ends = [found.end() for found in _END.finditer(text, first, last)]
        for stop in [*ends, last]:
            words = text[first:stop]
            if _HAS_WORD.search(words):
                yield first + len(words) - len(words.lstrip()), first + len(words.rstrip())
            first = stop


def _blocks(text: str, start: int, end: int, typed: bool) -> Iterator[Span]:
    """Paragraphs and list items."""
    block: Span | None = None
    fenced = listing = literal = False
    for found in _LINE.finditer(text, start, end):
        line = found[0].rstrip()
        if fences := _FENCE.findall(line):  # in a chat, one may open or close anywhere in a line
            line = "" if fenced else line[: line.index(fences[0])].rstrip()
            yield from [(block[0] if block else found.start(), found.start() + len(line))] if line else []
            block, line, fenced = None if line else block, "", fenced != len(fences) % 2
        indented = line[:1].isspace()
        literal = literal and (indented or not line)
        bullet = _BULLET.match(line)
        if _RULE.match(line):
            block = None  # what it underlines is a heading
        elif fenced or literal or _NO_PROSE.match(line):
            yield from [block] if block else []
            block, literal = None, literal or line.lstrip().startswith(".. ")
        elif block and not bullet:
            block = block[0], found.start() + len(line)
        elif bullet or listing or not line.startswith(("    ", "\t")):
            yield from [block] if block else []
            block = found.start() + (bullet.end() if bullet else 0), found.start() + len(line)
            listing = bool(bullet) or (listing and indented)
        if block and (line.endswith("::") or (typed and len(line) not in _WRAPPED)):
            yield block
            block, literal = None, line.endswith("::")
    yield from [block] if block else []
