"""Tells a typesetter's hyphen at a line's end from the author's, mostly by the file's other spellings."""

import re
from collections.abc import Sequence
from itertools import pairwise

_WORD = re.compile(r"[^\W\d_]+(?:[-‐][^\W\d_]+)*")
_BROKEN = re.compile(r"(?<!\S)(\S{0,60}?)(?<![^\W\d_])([^\W\d_]{1,40})([-‐\u00ad])\n([^\W_]+)(?=([-‐]\w)?)")
_AT_PAGE_END = re.compile(r"([^\W\d_][-‐\u00ad])((?:\n+\d{1,4})?)\Z")
_PAGE_START = re.compile(r"[^\W\d_]+\S*")
_GOES_ON_LATER = {"and", "or", "und", "oder", "bzw", "sowie", "och", "og"}
_FIRST_PART = re.compile(
    "self|well|ill|half|cross|first|second|third|long|short|high|low|full|open|real|large|small|single|non|e"
    "|two|three|four|five|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
)
_LAST_PART = re.compile(
    "based|known|term|free|specific|related|driven|oriented|level|scale|friendly|dependent|defined|aware"
    "|party|old|like|only|purpose|readable|prone|consuming|effective|intensive"
)
_ENDING = re.compile(
    r"(?:ly|er|est|ing|ed|en|teen|t[yh]|ness|ment|ture|tion|ous|i[sz]|it[yi]|ary|ish|less|ful|ship|light|ton)\w{0,6}"
)
_WHOLE_NOUN = re.compile(r"\w{3,}(?:[st]ion|ment|ness|[ae]nce)")
_LINES_TO_JUDGE = 80


def mended(pages: Sequence[str]) -> list[str]:
    pages = list(pages)
    for at in range(len(pages) - 1):
        end, start = _AT_PAGE_END.search(pages[at][-12:]), _PAGE_START.match(pages[at + 1])
        if end and start and start[0][0].islower():
            cut = len(pages[at]) - len(end[2])
            pages[at] = f"{pages[at][:cut]}\n{start[0]}{end[2]}"
            pages[at + 1] = pages[at + 1][start.end() :].lstrip()
    judge = _Judge("\n".join(pages))
    return [_BROKEN.sub(judge.joined, page) for page in pages]


class _Judge:
    def __init__(self, text: str) -> None:
        whole = _WORD.findall(_BROKEN.sub(" ", text).lower().replace("‐", "-"))
        parts = [word.split("-") for word in set(whole)]
        self._words = {part for each in parts for part in each}
        self._compounds = {pair for each in parts for pair in pairwise(each)}
        breaks = [(found[2].lower(), found[4].lower()) for found in _BROKEN.finditer(text)]
        # Word and browsers break a line at the author's hyphen, and add none of their own.
        is_hyphenated = any(
            left + right in self._words or _ENDING.fullmatch(right) or left not in self._words
            for left, right in breaks
        )
        self._adds_hyphens = is_hyphenated or text.count("\n") < _LINES_TO_JUDGE

    def joined(self, found: re.Match[str]) -> str:
        before, left, hyphen, right, more = found.groups()
        if hyphen != "\u00ad" and right in _GOES_ON_LATER and left.lower() + right not in self._words:
            return found[0]
        is_authors = hyphen != "\u00ad" and self._is_authors(before, left, right, bool(more))
        return f"{before}{left}{hyphen * is_authors}{right}"

    def _is_authors(self, before: str, left: str, right: str, goes_on: bool) -> bool:
        first, second = left.lower(), right.lower()
        if (first, second) in self._compounds or not right.isalpha():
            return True
        if first + second in self._words:
            return False
        if right[0].isupper() != left[-1].isupper() or not (right.islower() or right.isupper()):
            return True
        if any(mark in before for mark in "/@") or not self._adds_hyphens:
            return True
        are_words = first in self._words and second in self._words
        if not goes_on and (len(second) < 3 or (_ENDING.fullmatch(second) and not are_words)):
            return False
        is_chain = before.endswith(("-", "‐")) or goes_on
        return (
            bool(_FIRST_PART.fullmatch(first))
            or bool(_LAST_PART.fullmatch(second) and len(first) > 3)
            or bool(_WHOLE_NOUN.fullmatch(first) and len(second) > 3 and second[0] not in "aeiou")
            or (is_chain and (first in self._words or (len(first) < 4 and bool(before))))
            or (are_words and min(len(first), len(second)) > 3)
        )
