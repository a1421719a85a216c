"""Markdown, with the front matter and tags of Obsidian, basic-memory and static sites."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING

from palace_core import Document, Entry, Parsed, Section
from palace_plugins.files.blobs import without_blobs
from palace_plugins.files.dates import date_at_the_top, date_in_path, stated_date
from palace_plugins.files.front_matter import scalar, split_off, value_of
from palace_plugins.files.outline import Outline

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_SUFFIXES = {".md", ".markdown", ".mdx", ".mdown", ".mkd", ".mdc", ".qmd", ".rmd"}
_DATE_KEYS = ("date", "created", "created_at", "date created", "published", "pubdate", "日期", "创建时间")
_TAG_KEYS = ("tags", "tag", "标签")
_TAG = re.compile(r"`[^`\n]*`|(?<![^\s，。；、])#([\w/-]+)")
_NOT_A_TAG = re.compile(r"[\d/_-]+|(?=.*\d)[0-9a-f]{6}|fff|ffffff", re.I)
_DECORATION = re.compile(r"\]\([^()]*\)|\{#[\w-]+\}|!?\[|\]|\*\*|`")


class MarkdownParser:
    kind = "files"

    def sniff(self, entry: Entry) -> float:
        return 0.5 if entry.suffix in _SUFFIXES and not entry.is_dir else 0.0

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        text, left_out = without_blobs(entry.read_text(), entry.path)
        fields, body = split_off(text)
        outline = Outline()
        sections, tags = scan(text[body:], outline, body)
        listed = [tag for key in _TAG_KEYS for tag in _tags(fields.get(key, ""))]
        dates = (stated_date(scalar(fields[key])) for key in _DATE_KEYS if key in fields)
        yield Document(
            text=text,
            sections=tuple(sections),
            title=scalar(fields.get("title", "")) or outline.title,
            date=next(filter(None, dates), None) or date_in_path(entry.path) or date_at_the_top(text[body:]),
            tags=tuple(dict.fromkeys(listed + tags)),
        )
        yield from left_out


def scan(text: str, outline: Outline, offset: int = 0) -> tuple[list[Section], list[str]]:
    """A section for each heading, and the `#tags` that stand outside code."""
    starts = list(accumulate((len(line) + 1 for line in text.split("\n")), initial=offset))
    sections: list[Section] = []
    tags: list[str] = []
    tokens = _block_parser().parse(text)
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            name = tokens[index + 1].content
            if "\n" not in name:  # a paragraph above a rule of dashes was not meant as a heading
                path = outline.enter(int(token.tag[1]), _DECORATION.sub("", name))
                sections.append(Section(start=starts[token.map[0]], heading=path))
        elif token.type == "inline" and "#" in token.content:
            tags += [tag for tag in _TAG.findall(token.content) if tag and not _NOT_A_TAG.fullmatch(tag)]
    return sections, tags


@cache
def _block_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable(["inline", "text_join", "reference"])


def _tags(source: str) -> list[str]:
    value = value_of(source.replace("#", "")) if source else []
    names = value if isinstance(value, list) else re.split(r"[\s,，、\[\]\"']+", source.replace("#", ""))
    return [name.strip() for name in names if isinstance(name, str) and name.strip()]
