"""What can be told of a page's tags only by looking at all that they hold: menus, and tables of data."""

import re
from collections import defaultdict

from bs4 import BeautifulSoup, Tag

UNSEEN = {"script", "style", "template", "title", "rp"}
_MENU_ROLES = {"navigation", "menu", "menubar"}
_MENU_NAME = re.compile(
    r"(?<![a-z])(?:(?:top|main|side)?(?:nav|menu)(?:bar|igation)?|breadcrumbs?|sidebar)\b"
)
_NOT_IN_DATA = {"table", "pre", "h1", "h2", "textarea", "article", "main"}
_LONGEST_CELL = 2000


class Layout:
    def __init__(self, soup: BeautifulSoup) -> None:
        self.menus: set[int] = set()
        """The ids of the tags to leave out. A name alone proves nothing: a café has a menu too."""
        self.data_rows: set[int] = set()
        """Of the rows to read as one line. Any other row only lays out a page."""
        self.short_rows: set[int] = set()
        """Of the rows that would be such, if they had a second cell."""
        plain: dict[int, int] = defaultdict(int)
        linked: dict[int, int] = defaultdict(int)
        holds_content, holds_page = set[int](), set[int]()
        for node in reversed(list(soup.descendants)):
            own, parent = id(node), id(node.parent)
            if not isinstance(node, Tag):
                plain[parent] += len(str(node).strip())
                continue
            if node.name in UNSEEN:
                continue
            if node.name == "a" and node.has_attr("href"):
                plain[own], linked[own] = 0, plain[own] + linked[own]
            if own in holds_content or node.name in ("main", "article", "h1"):
                holds_content.add(parent)
            elif _is_menu(node, plain[own], linked[own]):
                self.menus.add(own)
            is_long = node.name == "td" and plain[own] > _LONGEST_CELL
            if own in holds_page or node.name in _NOT_IN_DATA or is_long:
                holds_page.add(parent)
            elif node.name == "tr":
                is_short = len(node.find_all(("td", "th"), recursive=False, limit=2)) < 2
                (self.short_rows if is_short else self.data_rows).add(own)
            plain[parent] += plain[own]
            linked[parent] += linked[own]


def _is_menu(tag: Tag, plain: int, linked: int) -> bool:
    if tag.name == "nav" or tag.get("role") in _MENU_ROLES:
        return plain < max(200, linked)  # or else it was never closed
    if linked <= 3 * plain or plain >= 80:
        return False
    names = " ".join([*tag.get_attribute_list("class"), str(tag.get("id", ""))]).lower()
    return tag.name in ("header", "footer", "menu") or (tag.name != "body" and bool(_MENU_NAME.search(names)))
