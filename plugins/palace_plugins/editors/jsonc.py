"""Edits one member of a JSON file in place, so that comments, layout and all other members stay."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)|/\*.*", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[\]}}])")
_BETWEEN = re.compile(r"[\s,:]*")


class _Member(NamedTuple):
    key: str
    start: int
    value_start: int
    end: int


def load(text: str) -> Any:
    return json.loads(_strict(text))


def is_blank(text: str) -> bool:
    return not _strict(text).strip()


def comments(text: str) -> list[str]:
    return [found[1] for found in _COMMENT.finditer(text) if found[1]]


def edit(text: str, path: Sequence[str], value: object) -> str:
    """Set the member at `path`, or with None remove it. What leads to it must be objects, or absent."""
    strict = _strict(text)
    opening = strict.index("{")
    for depth, key in enumerate(path, 1):
        members, closing = _members(strict, opening)
        found = next((member for member in reversed(members) if member.key == key), None)
        if found is None:
            return text if value is None else _added(text, members, closing, path, depth, value)
        opening = found.value_start
    assert found is not None
    if value is None:
        return _removed(text, found)
    return text[: found.value_start] + _rendered(text, value, len(path)) + text[found.end :]


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub("[^\n]", " ", found[0]) if found[1] else found[0], text)


def _strict(text: str) -> str:
    """Plain JSON, with every character at its old offset."""
    return _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))


def _members(strict: str, opening: int) -> tuple[list[_Member], int]:
    """An object's members, and where it closes."""

    def skip(at: int) -> int:
        return found.end() if (found := _BETWEEN.match(strict, at)) else at

    decoder, members, at = json.JSONDecoder(), [], skip(opening + 1)
    while strict[at] != "}":
        key, after = decoder.raw_decode(strict, at)
        members.append(_Member(key, at, skip(after), decoder.raw_decode(strict, skip(after))[1]))
        at = skip(members[-1].end)
    return members, at


def _added(
    text: str, members: list[_Member], closing: int, path: Sequence[str], depth: int, value: object
) -> str:
    for key in reversed(path[depth:]):
        value = {key: value}
    head = text[:closing].rstrip()
    gap = text[len(head) : closing]
    if members and "," not in _blanked(_COMMENT, text)[members[-1].end : closing]:
        head = f"{head[: members[-1].end]},{head[members[-1].end :]}"
    member = f"{_line(text, depth)}{json.dumps(path[depth - 1])}: {_rendered(text, value, depth)}"
    return head + member + (gap if "\n" in gap else _line(text, depth - 1)) + text[closing:]


def _removed(text: str, member: _Member) -> str:
    bare = _blanked(_COMMENT, text)
    head, tail = text[: member.start], text[member.end :]
    if bare[member.end :].lstrip().startswith(","):
        comma = bare.index(",", member.end) - member.end
        tail = tail[:comma] + tail[comma + 1 :]
    elif (before := bare[: member.start].rstrip()).endswith(","):
        head = head[: len(before) - 1] + head[len(before) :]
    # The line break before it may be all that ends a comment.
    return (head.rstrip() if tail.startswith(("\r", "\n")) else head) + tail


def _indent(text: str) -> str:
    return found[1] if (found := re.search(r'^([ \t]+)"', text, re.MULTILINE)) else "  "


def _line(text: str, depth: int) -> str:
    return ("\r\n" if "\r\n" in text else "\n") + _indent(text) * depth


def _rendered(text: str, value: object, depth: int) -> str:
    return json.dumps(value, indent=_indent(text), ensure_ascii=False).replace("\n", _line(text, depth))
