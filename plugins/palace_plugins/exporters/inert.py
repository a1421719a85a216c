"""Makes stored text safe to view: no HTML, no image that loads, no link that runs, no terminal escape."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from palace_core import json_text, printable

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_WEB = r"(?i:https?:|mailto:)"
# A scheme may be spelt with entities, and may start on the next line of a quotation.
_OTHER_SCHEME = rf"[\s<>]*+(?!{_WEB})[^\s:&/#?()\[\]]*+[:&]"
_ACTIVE = re.compile(
    rf"(?P<autolink><{_WEB}[^\s<>`]*+>)"
    r"|(?P<tag>\\*+<(?=[A-Za-z/!?]))"
    r"|(?P<image>(?:\\\\)*+!\[)"
    rf"|(?P<link>\][(:](?={_OTHER_SCHEME}))"
    r"|(?:\\\\)*+\\!|\\++"  # passed over whole, so that a long run is read once
)
_TICKS = re.compile(r"(\\*+)(`++)|\\++")
_SAFE_ADDRESS = re.compile(rf"{_WEB}|[^:/#?]*+(?:[/#?]|\Z)")
_CODE = ("fence", "code_block")
_IN_YAML = {"<": "\\u003c", "![": "!\\u005b", "](": "]\\u0028"}


def prose(text: str) -> str:
    """Markdown keeps its formatting and its code. If a viewer could still be misled, all of it is code."""
    text = printable(text)
    if not _may_be_active(text):
        return text
    escaped = "".join(part if is_code else _outside_spans(part) for part, is_code in _blocks(text))
    return fenced(text) if _may_be_active(escaped) and _is_active(escaped) else escaped


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{printable(text).removesuffix(chr(10))}\n{fence}\n"


def line(text: str) -> str:
    return re.sub(r"[\\`*\[]", r"\\\g<0>", printable(" ".join(text.split()))).replace("<", "&lt;")


def yaml_value(value: object) -> str:
    """A viewer that knows no front matter shows it as Markdown. YAML reads the same value back."""
    return re.sub(r"<|!\[|\]\(", lambda found: _IN_YAML[found[0]], json_text(value))


def _may_be_active(text: str) -> bool:
    return any(found.lastgroup not in (None, "autolink") for found in _ACTIVE.finditer(text))


def _blocks(text: str) -> Iterator[tuple[str, bool]]:
    """The text in pieces that no code span crosses, and whether each is a code block."""
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    leaves = [token for token in _parser("table").parse(text) if token.type in ("inline", *_CODE)]
    code = {token.map[0] for token in leaves if token.map and token.type in _CODE}
    cuts = {0, len(lines), *(number for token in leaves for number in token.map or ())}
    for start, end in pairwise(sorted(cuts)):
        yield "".join(lines[start:end]), start in code


def _outside_spans(text: str) -> str:
    cuts = [0, *_span_ends(text), len(text)]
    pieces = (text[start:end] for start, end in pairwise(cuts))
    return "".join(piece if n % 2 else _ACTIVE.sub(_escaped, piece) for n, piece in enumerate(pieces))


def _span_ends(text: str) -> Iterator[int]:
    """Where each code span starts and ends: at a run of backticks, and the next that is as long."""
    runs = [run for run in _TICKS.finditer(text) if run[2]]
    ahead: dict[int, list[int]] = {}
    for run in reversed(runs):
        ahead.setdefault(len(run[2]), []).append(run.end())
    done = 0
    for run in runs:
        ahead[len(run[2])].pop()
        start = run.start(2) + len(run[1]) % 2
        if run.end() > done and (closers := ahead.get(run.end() - start)):
            done = closers[-1]
            yield from (start, done)


def _escaped(found: re.Match[str]) -> str:
    if found["tag"]:
        return found[0].replace("\\", "\\\\").replace("<", "&lt;")
    if found["image"]:
        return f"{found[0][:-2]}\\!["  # what is left is a link to the image
    return f"]\\{found[0][1]}" if found["link"] else found[0]


def _is_active(text: str) -> bool:
    """Viewers differ on tables, and a table's `|` ends a code span."""
    for parser in (_parser("html", "inline"), _parser("html", "inline", "table")):
        for block in parser.parse(text):
            for token in (block, *(block.children or ())):
                if token.type in ("html_block", "html_inline", "image"):
                    return True
                if not _SAFE_ADDRESS.match(str(token.attrs.get("href", ""))):
                    return True
    return False


@cache
def _parser(*features: str) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": "html" in features, "maxNesting": 100})
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    if "table" in features:
        parser.enable("table")
    return parser if "inline" in features else parser.disable("inline")
