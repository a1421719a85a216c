"""A query, taken apart. No part of it ever reaches FTS5 as syntax."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, lru_cache

from palace_core.api.text import UNSPACED, merged_spans, storable
from palace_core.catalog.languages import LANGUAGES
from palace_core.catalog.terms import bare, folded, language_in, places_of, stems, terms, words_of
from palace_core.search.dates import Order, Period, order_in, period_in

MAX_CHARACTERS = 4000
_MAX_TERMS = 96
_PHRASE = re.compile(r'"([^"]+)"|“([^”]+)”')
_CITED = re.compile(f"“[^”]*[{UNSPACED}][^”]*”")
# In a question these are frequent; in a palace they can be rare, and would then count as telling.
FUNCTION_WORDS = frozenset(
    terms(
        "a about an and any are as at be been being but by can could did do does done for from had has "
        "have he her him his how i if in into is it its kind many me much my of on or our s she should so "
        "some t than that the their them then there these they this those to type us was we were what "
        "when where which who whom whose why will with would you your "
        "什么 哪里 哪个 哪些 怎么 怎样 如何 为什么 为何 多少 是否 我们 的 了 是 在 吗 呢 谁 和 有 我 "
        "а был была были было в где для за зачем и из к как какая какие каким каких какого какое какой "
        "каком каков какова какую когда кто кого кем ли мы на не о об от по почему с сколько у чем чего "
        "что это я "
    )
)
# What parsers call a speaker who has no name. In a query these are ordinary words.
_ROLES = frozenset(["user", "human", "assistant", "tool", "bot", "system", "changed", "用户", "助手"])
_LETTER = "[A-Za-z0-9_\u00c0-\u052f]"
_PARTICLES = frozenset("我的了吗呢")
_FUNCTION_WORD_WEIGHT = 0.1
_SINGLE_CHARACTER_WEIGHT = 0.4


@dataclass(frozen=True)
class Query:
    text: str
    weights: dict[str, float]
    """By term, in the query's order."""
    phrases: tuple[str, ...]
    """What stood in quotes. Every hit must hold them all."""
    period: Period | None
    order: Order | None
    """Set if it asks for the latest or the first of something."""
    words: dict[str, str]
    """By term, the word as it was typed."""
    languages: tuple[str, ...] = ()
    """Those in which the palace has drawers, beside each script's own."""

    @classmethod
    def parse(cls, text: str) -> "Query":
        text = storable(text)[:MAX_CHARACTERS].strip()
        words = dict(list({stems(word)[0]: word for word in words_of(text)}.items())[:_MAX_TERMS])
        order, steering = order_in(text)
        small = LANGUAGES[language].small_words if (language := language_in(text)) else ""
        idle = FUNCTION_WORDS.union(terms(f"{small} {steering}"))
        weights = {term: _weight(term, idle) for term in words}
        phrases = tuple(filter(None, (folded(plain or curly) for plain, curly in _PHRASE.findall(text))))
        return cls(text, weights, phrases, period_in(text, datetime.now(UTC).date()), order, words)

    def spelt_in(self, term: str, language: str) -> tuple[str, ...]:
        """What a drawer in that language has for a term."""
        return stems(self.words[term], language) if language and term in self.words else (term,)

    def forms(self, term: str) -> tuple[str, ...]:
        """What any drawer may have for a term."""
        return self._forms.get(term, (term,))

    @cached_property
    def _forms(self) -> dict[str, tuple[str, ...]]:
        return {term: forms_of(word, self.languages) for term, word in self.words.items() if self.languages}

    @property
    def telling(self) -> list[str]:
        """Its terms less the function words, unless it has no others."""
        return [term for term in self.weights if self.weights[term] > _FUNCTION_WORD_WEIGHT] or list(
            self.weights
        )

    @property
    def only_cites(self) -> bool:
        """In a Chinese sentence, “…” marks a name or a term more often than it asks for those very words."""
        rest = _CITED.sub(" ", self.text)
        return rest != self.text and not _PHRASE.search(rest) and bool(terms(rest))

    def speakers_among(self, speakers: Iterable[str]) -> frozenset[str]:
        """Those whom the query names, in full or by their first name."""
        lowered = self.text.lower()
        return frozenset(
            name
            for name in speakers
            if name
            and name.lower() not in _ROLES
            and any(part.lower() in lowered and _naming(part).search(self.text) for part in _names(name))
        )

    def without(self, speakers: Iterable[str]) -> str:
        """The text to embed. A speaker's name opens each of their turns, and would drown out the topic."""
        text = self.text
        for form in (form for name in sorted(speakers) for form in _names(name)):
            text = _naming(form).sub("", text)
        return text if set(terms(text)) - FUNCTION_WORDS else self.text

    def highlights(self, text: str, language: str) -> tuple[tuple[int, int], ...]:
        return merged_spans(places_of(self._marked, text, language))

    @cached_property
    def _marked(self) -> frozenset[str]:
        most = max(self.weights.values(), default=0)
        return frozenset(
            form for term in self.telling if self.weights[term] == most for form in self.forms(term)
        )


def forms_of(word: str, languages: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(stem for language in ("", *languages) for stem in stems(word, language)))


@lru_cache(maxsize=4096)
def _names(name: str) -> list[str]:
    return [
        form
        for form in dict.fromkeys([name, name.split()[0], bare(name.split()[0].lower())])
        if len(form) > 1 and form.lower() not in FUNCTION_WORDS
    ]


def _naming(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!{_LETTER})@?{re.escape(name)}(?:['’]s)?(?!{_LETTER})", re.IGNORECASE)


def is_unspaced(term: str) -> bool:
    return not term.isascii() and bool(re.match(f"[{UNSPACED}]", term))


def _weight(term: str, idle: frozenset[str]) -> float:
    if not is_unspaced(term):
        return _FUNCTION_WORD_WEIGHT if term in idle else 1.0
    # A pair of characters with a particle in it straddles two words.
    if term in idle or (idle.issuperset(term) and not _PARTICLES.isdisjoint(term)):
        return _FUNCTION_WORD_WEIGHT
    return _SINGLE_CHARACTER_WEIGHT if len(term) == 1 or not _PARTICLES.isdisjoint(term) else 1.0
