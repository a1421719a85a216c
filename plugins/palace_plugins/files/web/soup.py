"""Beautiful Soup, taught the end tags that HTML leaves out, and held to limits."""

import time
import warnings
from typing import Any

from bs4 import BeautifulSoup, ParserRejectedMarkup, Tag
from bs4.dammit import EncodingDetector

from palace_core import Entry, PalaceError

MAX_NESTING = 5000
MIN_SECONDS = 3
SECONDS_PER_MB = 10
_HEAD_BYTES = 8192
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_ENDED_BY = {
    **dict.fromkeys(("p", "div", "table", "ul", "ol", "h1", "h2", "h3", "h4", "h5", "h6"), ("p",)),
    **dict.fromkeys(("td", "th"), ("p", "td", "th")),
    **dict.fromkeys(("dt", "dd"), ("p", "dt", "dd")),
    "tr": ("p", "td", "th", "tr"),
    **dict.fromkeys(("tbody", "tfoot"), ("p", "td", "th", "tr", "thead", "tbody")),
    "li": ("p", "li"),
    "option": ("option",),
    **dict.fromkeys(("rt", "rp", "rb"), ("rt", "rp", "rb")),
}
_WAY_OUT = "mine it with --format text, or exclude it"


def soup_of(entry: Entry, data: bytes, charset: str | None = None) -> BeautifulSoup:
    declared = charset or EncodingDetector.find_declared_encoding(data[:_HEAD_BYTES], True, True)
    markup = entry.decode(data, declared)
    with warnings.catch_warnings(action="ignore"):  # that it looks like XML, or like a URL
        try:
            return _Soup(markup)
        except (ParserRejectedMarkup, ValueError):
            raise PalaceError(f"its markup cannot be read as HTML; {_WAY_OUT}") from None


class _Soup(BeautifulSoup):
    def __init__(self, markup: str) -> None:
        self._seconds = MIN_SECONDS + SECONDS_PER_MB * len(markup) / 2**20
        self._deadline = time.thread_time() + self._seconds
        # The library's own handling of void tags is quadratic in a page of many <br>.
        super().__init__(markup, "html.parser", empty_element_tags=set())

    def handle_starttag(self, name: str, *args: Any, **kwargs: Any) -> Tag | None:
        while self.currentTag and self.currentTag.name in _ENDED_BY.get(name, ()):
            self.handle_endtag(self.currentTag.name)
        if len(self.tagStack) > MAX_NESTING:
            raise PalaceError(f"its tags are nested over {MAX_NESTING} deep; {_WAY_OUT}")
        tag = super().handle_starttag(name, *args, **kwargs)
        if name in _VOID:
            self.handle_endtag(name)
        return tag

    def handle_data(self, data: str) -> None:
        # Python's parser reads to the end of the file for each tag or comment that never closes.
        if time.thread_time() > self._deadline:
            raise PalaceError(f"its broken markup passed the time limit of {self._seconds:.0f} s; {_WAY_OUT}")
        super().handle_data(data)
