"""The words of a plain or an HTML body, with `>` before what it quotes."""

import codecs
import re
from collections import Counter

from palace_core import Document, Entry, Failure, PalaceError

ENCRYPTED = "encrypted mail; save it decrypted from your mail program, and mine that"
SIGNATURE = "a mail's digital signature"
_MAX_QUOTE_DEPTH = 50
_OPENS, _CLOSES = "palacequoteopens", "palacequotecloses"
_EDGE = re.compile(rf"(?:\[hidden: |~~){{0,2}}({_OPENS}|{_CLOSES})(?:\]|~~){{0,2}}")
_BLOCKQUOTE = re.compile(rb"<(/?)blockquote\b[^<>]*>", re.IGNORECASE)
_TITLE = re.compile(rb"<title\b[^<>]*>[^<]*</title>", re.IGNORECASE)
_ARMOUR = re.compile(r"-----(BEGIN|END) PGP (SIGNED MESSAGE|SIGNATURE|MESSAGE)-----")


def unflowed(text: str, deletes_space: bool) -> str:
    """`format=flowed`: a line that ends in a space goes on in the next, if that is quoted as deeply."""
    lines: list[tuple[int, list[str]]] = []
    flows = False
    for written in text.split("\n"):
        line = written.lstrip(">")
        depth, line = len(written) - len(line), line.removeprefix(" ")
        if not (flows and lines[-1][0] == depth and line != "-- "):
            lines.append((depth, []))
        flows = line.endswith(" ") and line != "-- "
        lines[-1][1].append(line[:-1] if flows and deletes_space else line)
    return "\n".join(_quoted("".join(pieces), depth) for depth, pieces in lines)


def without_armour(text: str, left_out: Counter[str]) -> str:
    """Inline PGP. A block that never ends is kept, since it may be none."""
    if "-----BEGIN PGP " not in text:
        return text
    kept: list[str] = []
    opened_at, is_signed = None, False
    for line in text.split("\n"):
        edge, kind = found.groups() if (found := _ARMOUR.fullmatch(line.rstrip())) else ("", "")
        if kind == "SIGNED MESSAGE":
            is_signed = True
        elif edge == "END" and opened_at is not None:
            del kept[opened_at:]
            left_out[SIGNATURE if kind == "SIGNATURE" else ENCRYPTED] += 1
            opened_at, is_signed = None, False
        elif not (is_signed and re.fullmatch(r"Hash: [A-Z\d, ]+", line)):
            opened_at = len(kept) if edge == "BEGIN" else opened_at
            kept.append(line.removeprefix("- ") if is_signed else line)
    return "\n".join(kept)


def as_unicode(text: str) -> bytes:
    """With a byte order mark, which outranks a charset that the text itself states."""
    return codecs.BOM_UTF8 + text.encode()


def html_text(host: Entry, markup: bytes) -> str:
    """As the parser of web pages reads it. Marker words carry the edges of quotations through that."""
    marked = _BLOCKQUOTE.sub(
        lambda tag: f"<div>{_CLOSES if tag[1] else _OPENS}</div>".encode(), _TITLE.sub(b"", markup)
    )
    parsed = host.parse_attached("body.html", marked)
    if failure := next((item for item in parsed if isinstance(item, Failure)), None):
        raise PalaceError(failure.reason.partition(";")[0] + "; save the mail as text, and mine that")
    text = "\n".join(item.text for item in parsed if isinstance(item, Document))
    lines, depth = [], 0
    for piece in _EDGE.split(text):
        if piece in (_OPENS, _CLOSES):
            depth = depth + 1 if piece == _OPENS else max(0, depth - 1)
        elif piece.strip():
            lines += [_quoted(line, min(depth, _MAX_QUOTE_DEPTH)) for line in piece.strip("\n").split("\n")]
            lines.append("")
    return "\n".join(lines)


def _quoted(line: str, depth: int) -> str:
    return f"{'>' * depth} {line}".rstrip() if depth else line
