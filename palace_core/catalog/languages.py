"""Tells a text's language by its small words, as far as choosing one of Snowball's stemmers needs."""

import tomllib
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple


class Language(NamedTuple):
    stemmer: str
    small_words: str
    letters: str = ""
    scripts: Sequence[str] = ("LATIN",)


STEMMER_OF_SCRIPT = {
    "LATIN": "english",
    "CYRILLIC": "russian",
    "GREEK": "greek",
    "ARABIC": "arabic",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
    "ARMENIAN": "armenian",
}
"""For a text in none of `LANGUAGES`."""

_TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
LANGUAGES = {code: Language(**fields) for code, fields in _TABLE.items() if code}
_FEWEST_SMALL_WORDS = 0.04


def language_of(lowered: set[str]) -> str:
    """A key of `LANGUAGES`, or the empty string. In doubt it is that: a word is then found as it is spelt."""
    votes = Counter(chain.from_iterable(filter(None, map(_speakers().get, lowered))))
    unmarked = votes.pop("", 0)
    if unmarked > max(votes.values(), default=0):
        return ""
    letters = set("".join(word for word in lowered if not word.isascii()))

    def evidence(code: str) -> float:
        return votes[code] + 0.75 * min(len(letters.intersection(LANGUAGES[code].letters)), 3)

    best = max(LANGUAGES if letters else sorted(votes), key=evidence, default="")
    enough = max(1.5, 2 * unmarked + 0.5, min(_FEWEST_SMALL_WORDS * len(lowered), 4))
    return best if best and evidence(best) >= enough else ""


@cache
def _speakers() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for code, fields in _TABLE.items():
        for word in fields["small_words"].split():
            found.setdefault(word, []).append(code)
    return found
