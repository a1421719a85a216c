"""A cue's words as a player shows them."""

import html
import re
from typing import NamedTuple

_VOICE = re.compile(r"<v(?:\.[^\s<>]*+)?(?:\s([^<>]*+))?>|</v>", re.IGNORECASE)
# Only what players know, so that `List<int>` and `a < b` stay.
_STYLING = re.compile(
    r"<rt>[^<]*+(?:</rt>)?|</?(?:[cibus]|em|strong|ruby)(?:\.[^\s<>]*+)?>|</?(?:font|span|lang)\b[^<>]*+>"
    r"|<\d[\d:]{3,10}[.,]\d{1,3}>|\{\\[^{}]*+\}|\{/?[ibu]\}|[\u200e\u200f\ufeff]|\x1b\[[\d;:]*+m",
    re.IGNORECASE,
)
_BREAK = re.compile(r"\n|<br ?/?>", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z]{2,31}\d{0,2});")


class Line(NamedTuple):
    text: str
    voice: str = ""


def lines_of(raw: list[str], voice: str | None = None) -> list[Line]:
    first, *rest = _VOICE.split("\n".join(raw))
    spans = [(voice, first), *zip(rest[::2], rest[1::2], strict=True)]
    return [
        Line(text, _plain(name or ""))
        for name, span in spans
        for line in _BREAK.split(span)
        if (text := _plain(line))
    ]


def _plain(text: str) -> str:
    text = _ENTITY.sub(lambda found: html.unescape(found[0]), _STYLING.sub("", text))
    return " ".join(text.replace("\u200e", "").replace("\u200f", "").split())
