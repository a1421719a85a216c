"""The words of some threads that could name a room: nouns, as far as their company shows."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from palace_plugins.classifiers.rules import fold

_NOUN_ENOUGH = 0.15
_NOT_WORDS = re.compile(r"```.*?(?:```|\Z)|\w+://\S+|\S*[@#]\S+|:\w+:|\[[\w ]+: [^\]]*\]", re.DOTALL)
_WORD = re.compile(r"(?<![^\W_一-鿿])(?<!['’])[^\W\d_一-鿿][^\W_一-鿿]{1,24}(?![^\W_一-鿿]|['’]t)")
_CHINESE = re.compile("[一-鿿]{2,}")
_CHINESE_SMALL = re.compile(
    "[的了是在我你他她它们們这這那吗嗎呢吧啊呀就都也还還又很太不没沒有和与把被给个么第怎什谁请要再能]"
)
_BEFORE_A_NOUN = re.compile(
    r"\b(?:the|an?|my|our|your|their|this|with|in|on|of|for|from|about|using|new|via|into) $|[一-鿿] ?$"
)


class Noun(NamedTuple):
    spellings: tuple[str, ...]
    """The commonest first."""
    threads: set[int]


def nouns(threads: Sequence[str], names: Sequence[str]) -> list[Noun]:
    """`names` are of people and of the room itself, which are no topics."""
    texts = [fold(_NOT_WORDS.sub(" ", thread)) for thread in threads]
    taken = {word for name in names for word in (fold(name), *_WORD.findall(fold(name)))}
    holders: dict[str, set[int]] = defaultdict(set)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    as_noun: Counter[str] = Counter()
    for number, text in enumerate(texts):
        for found in _WORD.finditer(text):
            form = found[0]
            word = form[:-1] if len(form) > 3 and form[-1] == "s" and form[-2] not in "sui" else form
            if taken.isdisjoint((form, word)) and _plain_words().isdisjoint((form, word)):
                holders[word].add(number)
                spellings[word][form] += 1
                as_noun[word] += bool(_BEFORE_A_NOUN.search(text[max(found.start() - 8, 0) : found.start()]))
    spaced = (
        Noun(tuple(form for form, _ in its.most_common()), holders[word])
        for word, its in spellings.items()
        if as_noun[word] >= _NOUN_ENOUGH * its.total()
    )
    chinese = (
        Noun((run,), its) for run, its in _chinese_words(texts).items() if not any(run in n for n in taken)
    )
    return sorted([*spaced, *chinese], key=lambda noun: (-len(noun.threads), noun.spellings))


def _chinese_words(texts: Sequence[str]) -> dict[str, set[int]]:
    """Runs of two to four characters, but for those that mostly stand inside one longer run."""
    holders: dict[str, set[int]] = defaultdict(set)
    plain = re.compile(
        "|".join(sorted((w for w in _plain_words() if not w.isascii()), key=lambda w: (-len(w), w)))
    )
    for number, text in enumerate(texts):
        for run in _CHINESE.findall(_CHINESE_SMALL.sub(" ", plain.sub(" ", text))):
            for size in range(2, 6):
                for at in range(len(run) - size + 1):
                    holders[run[at : at + size]].add(number)
    pieces = {
        part
        for run, its in holders.items()
        for part in (run[1:], run[:-1])
        if len(part) > 1 and len(its) >= 0.8 * len(holders[part])
    }
    return {run: its for run, its in holders.items() if run not in pieces and len(run) <= 4}


@cache
def _plain_words() -> frozenset[str]:
    """Those that no one would name a room after."""
    return frozenset(Path(__file__).with_name("plain_words.txt").read_text("utf-8").split())
