"""Text to the terms of the word index. A query goes through the same steps.

A word is stemmed by its script's stemmer. In a drawer of another language it is stemmed by that one's,
and tagged, as in `_de_haus`, so that the stems of two languages never meet.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence, Set
from functools import lru_cache
from itertools import chain

import Stemmer

from palace_core.api.text import UNSPACED
from palace_core.catalog.languages import LANGUAGES, STEMMER_OF_SCRIPT, language_of

# Python's \w leaves out combining marks, which would break Hindi or Arabic into letters.
_MARKS = (
    "\u0300-\u036f\u0483-\u0489\u0591-\u05bd\u05bf\u05c1\u05c2"
    "\u0610-\u061a\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
)
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff" + "".join(map(chr, range(0xFE00, 0xFE10)))
_UNSEEN = frozenset(_INVISIBLE)
_APOSTROPHES = "’‘‛ʼʻʹʽ′´"
# Decomposed Hangul and kana, half-width katakana, and the radicals that PDFs give for Chinese characters.
_OTHER_FORMS = "\u1100-\u11ff\u3099\u309a\uff66-\uff9f\u2f00-\u2fd5"
_SYMBOLIC = r"(?:[cCgGＣ][+＋]{2}|[a-gA-GJQＣ][#＃♯])(?![A-Za-z])"
_RUN = re.compile(
    f"([{UNSPACED}{_OTHER_FORMS}][{UNSPACED}{_OTHER_FORMS}{_INVISIBLE}]*)"
    f"|({_SYMBOLIC}|(?:[^\\W{UNSPACED}{_OTHER_FORMS}{_APOSTROPHES}]+|[{_MARKS}{_INVISIBLE}]+)+)"
)
_ASCII_RUN = re.compile(rf"{_SYMBOLIC}|\w+", re.ASCII)
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# Й is a letter of its own, and half of all Russian endings have it.
_OPTIONAL_MARKS = re.compile("(?!(?<=[иИ])\u0306)[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f]")
_STROKED = re.compile(r"LATIN SMALL LETTER (?:DOTLESS )?([A-Z])(?: WITH .*)?")
_LIGATURES = str.maketrans({"æ": "ae", "œ": "oe", "ð": "d", "þ": "th"})
_AS_TYPED = str.maketrans(
    dict.fromkeys(_INVISIBLE)
    | dict.fromkeys(_APOSTROPHES, "'")
    | dict.fromkeys("“”„‟", '"')
    | dict.fromkeys("‐‑‒–−", "-")
)
_SPELT_OUT = str.maketrans({"+": "p", "#": "sharp", "♯": "sharp"})
_IN_PROSE = re.compile(
    r"(?<![^\s(«“„¿¡\"])[^\s\d.,:;!?()\"«»“”„،।=_/<>{}\[\]]++(?=[.,:;!?)\"»”“،।]*(?:\s|$))"
)
# Folded into plain digits, these would make 106 of 10⁶, and 21 of 2½.
_AFTER_A_NUMBER = re.compile(r"(?<=\d)(?=[⁰¹²³⁴-⁹₀-₉¼-¾⅐-⅞])")
_LONGEST_TERM, _RUNS_KEPT = 80, 2**17


def terms(text: str, language: str = "") -> list[str]:
    if text.isascii():
        found = _ASCII_RUN.findall(text)
        return list(chain.from_iterable(_word_terms(word, language) for word in found))
    return [
        term
        for run in _RUN.finditer(text)
        for term in (_word_terms(run[2], language) if run[2] else (each[0] for each in _unspaced_terms(run)))
    ]


def spaced_terms(text: str, language: str = "") -> str:
    """As `terms`, and several times quicker on much text."""
    return " ".join(filter(None, map(_terms_of_run(language).__getitem__, text.split())))


def language_in(text: str) -> str:
    """By the words of its prose alone: `example.de` and `os.path` are no sign of a language."""
    return language_of(set(" ".join(map(_PROSE_OF_RUN.__getitem__, set(text.split()))).split()))


class _ByRun(dict[str, str]):
    """Nothing here reaches over a space, and most of what stands between two has been seen before."""

    def __init__(self, work: Callable[[str], Sequence[str]]) -> None:
        self._work = work

    def __missing__(self, run: str) -> str:
        found = " ".join(self._work(run))
        if len(self) >= _RUNS_KEPT:
            self.clear()
        if len(run) <= _LONGEST_TERM:
            self[run] = found
        return found


_PROSE_OF_RUN = _ByRun(
    lambda run: [word.lower() for word in _IN_PROSE.findall(unicodedata.normalize("NFC", run))]
)


@lru_cache(maxsize=4)
def _terms_of_run(language: str) -> _ByRun:
    return _ByRun(lambda run: terms(run, language))


def marker(language: str) -> str:
    """The term that every drawer in a language has."""
    return f"_{language}"


def words_of(text: str) -> list[str]:
    """What `stems` takes: the words and their parts, in lower case, with their accents."""
    return [
        piece
        for run in _RUN.finditer(text)
        for piece in (_pieces(run[2]) if run[2] else (term for term, _, _ in _unspaced_terms(run)))
    ]


def stems(word: str, language: str = "") -> tuple[str, ...]:
    """A stemmer needs the accents, but people leave them out, so a word can have two stems."""
    script = unicodedata.name(word[0], "").partition(" ")[0]
    if language and script in LANGUAGES[language].scripts:
        found = (bare(_stem(form, LANGUAGES[language].stemmer)) for form in (word, bare(word)))
        return tuple(f"{marker(language)}_{stem}" for stem in dict.fromkeys(found))
    stemmer = STEMMER_OF_SCRIPT.get(script)
    return (_stem(bare(word), stemmer),) if stemmer else (bare(word),)


def places_of(wanted: Set[str], text: str, language: str = "") -> list[tuple[int, int]]:
    """The offsets of the words that give any of these terms."""
    if not text.isascii():
        return [(start, end) for term, start, end in _located_terms(text, language) if term in wanted]
    found = _ASCII_RUN.finditer(text)
    return [word.span() for word in found if not wanted.isdisjoint(_word_terms(word[0], language))]


def folded(text: str) -> str:
    """Text as a phrase is compared: as a keyboard types it, whatever its letter case and spacing."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _AFTER_A_NUMBER.sub("^", text.translate(_AS_TYPED)))
    return " ".join(text.casefold().split())


def _located_terms(text: str, language: str) -> Iterator[tuple[str, int, int]]:
    """Each term, with the offsets of the text that it came from."""
    for run in _RUN.finditer(text):
        if run[2]:
            yield from ((term, *run.span()) for term in _word_terms(run[2], language))
        else:
            yield from _unspaced_terms(run)


def _unspaced_terms(run: re.Match[str]) -> Iterator[tuple[str, int, int]]:
    """With no spaces to go by, every pair of letters is a term, and so is each Chinese character."""
    letters, starts = _composed(run[1], run.start())
    for at, letter in enumerate(letters):
        if at + 1 < len(letters):
            yield letter + letters[at + 1], starts[at], starts[at + 2]
        if letter >= "\u3400" or len(letters) == 1:
            yield letter, starts[at], starts[at + 1]


def _composed(run: str, start: int) -> tuple[Sequence[str], Sequence[int]]:
    """Its letters as a keyboard types them; where each starts, and where the last ends."""
    if unicodedata.is_normalized("NFKC", run) and _UNSEEN.isdisjoint(run):
        return run, range(start, start + len(run) + 1)
    letters: list[str] = []
    starts: list[int] = []
    for at, character in enumerate(run, start):
        if letters and len(joined := unicodedata.normalize("NFKC", letters[-1] + character)) == 1:
            letters[-1] = joined
        elif character not in _INVISIBLE:
            letters.append(unicodedata.normalize("NFKC", character))
            starts.append(at)
    return letters, [*starts, start + len(run)]


@lru_cache(maxsize=2**17)
def _word_terms(word: str, language: str) -> tuple[str, ...]:
    return tuple(stem for piece in _pieces(word) for stem in stems(piece, language))


def _pieces(word: str) -> list[str]:
    """The word and, for an identifier such as `getUserName`, its parts."""
    if not word.isascii():
        word = unicodedata.normalize("NFKC", _AFTER_A_NUMBER.sub("_", word.translate(_AS_TYPED)))
    if len(word) <= 3 and word[-1:] in ("+", "#", "♯"):
        return [word.lower().translate(_SPELT_OUT)]
    if not word.isascii():
        word = "".join(letter for letter in word if not letter.isascii() or letter.isalnum() or letter == "_")
    word = word.strip("_")[:_LONGEST_TERM]
    parts = _PART.findall(word) if word.isascii() else word.split("_")
    if len(parts) > 8 or (len(parts) > 3 and word.isalnum() and not word.isalpha()):
        parts = []  # a hash or a key, whose pieces mean nothing
    return [part.casefold() for part in [word, *(parts if len(parts) > 1 else [])] if bare(part)]


def bare(word: str) -> str:
    """Without accents, strokes and ligatures."""
    if word.isascii():
        return word
    word = unicodedata.normalize("NFC", _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", word)))
    return "".join(map(_unstroked, word)).translate(_LIGATURES)


def _unstroked(letter: str) -> str:
    found = None if letter.isascii() else _STROKED.fullmatch(unicodedata.name(letter, ""))
    return found[1].lower() if found else letter


def _stem(word: str, stemmer: str) -> str:
    # A stemmer must not be shared between threads, and a new one costs a microsecond.
    return str(Stemmer.Stemmer(stemmer, 0).stemWord(word) or word)
