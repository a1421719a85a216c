"""Whether one decision repeats an earlier one or takes its place, going by their words.

A wrong reversal hides a decision that holds, so in doubt both stand.
"""

import re
from typing import NamedTuple

from palace_core.memory.said import telling_terms

Terms = frozenset[str]
_LONGEST = 160
_ASIDES = re.compile(
    r"(?is)\(#\d+\)|^[^:：]{0,30}[:：] ?(?=\D)|(?<=.{8})(?:\b(?:because|since|so that|due to)\b"
    r"|因[为為]|由[于於]|原因是).*"
)
_STOP = "for|to|with|as|in|on|and|but|instead|from|after|any ?more|now|by|at|over|rather|support"
_THING = rf"((?: (?!(?:{_STOP})\b)[\w`+#/-]+(?:\.\w+)*){{1,3}})"
_CHINESE_THING = r" ?([A-Za-z\d][A-Za-z\d_.+#-]*|[一-鿿]{2,5}?(?=[，。,做来作当的了吧改换迁切]|$))"
_DROPPED = re.compile(
    r"\b(?:instead of|rather than|over|from|off"
    r"|(?:replac|dropp?|abandon|scrapp?|ditch|remov|revert|retir)(?:e?s?|ed|ing)(?: support for)?"
    rf"|(?:no longer|not|stop|won['’]t|don['’]t)(?: to| going to| be)? (?:use|using|support)){_THING}"
    rf"|(?:不再使?用|不用|放[弃棄]|去掉|停用|[弃棄]用|[从從]|替代|取代){_CHINESE_THING}",
    re.IGNORECASE,
)
_CHOSEN = re.compile(
    r"(?i:\b(?:us(?:e|ing)|(?:go|going|went|stick|sticking) with|cho(?:o?se|sen)|pick(?:ed)?|adopt(?:ed)?"
    rf"|(?:settled|decided) on|(?:switch|mov|migrat|chang)\w*(?: \S+){{0,4}}? to|back to){_THING})"
    r"|\b(?:in|to|on|with|is|be)( [A-Z`][\w`.+#-]*)"
    rf"|(?:[选選]?用|[选選][择擇定]?|改[成为為到回]|[换換][成到回]|迁移?到|切到|放在|存到){_CHINESE_THING}"
)
_VALUE = re.compile(
    r"(?<![A-Za-z_\d.-])\d+(?:[.:,]\d+)*|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|\b(?:dai|week|month)ly\b|(?:[周週]|星期)[一二三四五六日天]"
    r"|\b(?:january|february|march|april|june|july|august|september|october|november|december)\b",
    re.IGNORECASE,
)
_IDENTIFIER = re.compile(r"[A-Za-z\d]+(?:[-_.][A-Za-z\d]+)+|[A-Za-z]+\d\w*", re.ASCII)
_CHANGES = re.compile(
    r"\b(?:instead|no longer|any ?more|after all|change of plan|scrap|back to|from now on"
    r"|(?:switch|mov|migrat|chang|revers|revert|postpon|replac)\w*)\b"
    r"|改[为為成到用回]|[换換][成到回]|不再|推[迟遲翻]|迁移?到",
    re.IGNORECASE,
)
_DENIES = re.compile(r"(?i)\b(?:not|never|no longer|against|cancel\w*)\b|n['’]t\b|不[再要做用上]|取消")
_FILLING = re.compile(
    r"(?i)\b(?:deci[ds]\w+|agreed?|final|ok(?:ay)?|let['’]?s|ll|re|ve|go(?:ing)?|went|us(?:e|ing)|keep|now"
    r"|(?:after )?all|actually|update|only|out|plans?|team|today|back|instead|chose|earlier|not|won|longer|no"
    r"|propose|suggest|shall|(?:switch|migrat|chang|revers|cancel|dropp?)\w*|mov(?:e|ed|ing))\b"
    r"|我[们們]|[决決确確]定|最[终終后後]|改[为為成到用回]?|[换換][成到]|不再|取消|建[议議]"
    r"|[就了吧的把在每用来做还是]"
)


class Choice(NamedTuple):
    subject: Terms
    """What it is a choice for."""
    chosen: Terms
    dropped: Terms
    changes: bool
    denies: bool
    is_plain: bool
    """A long sentence names too many things for its words to tell."""

    @classmethod
    def of(cls, text: str) -> "Choice":
        changes, text = bool(_CHANGES.search(text)), _ASIDES.sub("", " ".join(text.split()))
        kept = _DROPPED.sub(" ; ", text)
        chosen = _values(kept) or _things(_CHOSEN, kept)
        subject, dropped = _terms(kept) - chosen, _things(_DROPPED, text)
        return cls(subject, chosen, dropped, changes, bool(_DENIES.search(kept)), len(text) <= _LONGEST)

    @property
    def terms(self) -> Terms:
        return self.subject | self.chosen | self.dropped

    def repeats(self, old: "Choice") -> bool:
        is_same_choice = (self.chosen, self.denies) == (old.chosen, old.denies)
        if not (self.subject or self.chosen):
            return is_same_choice and bool(self.dropped) and self.dropped == old.dropped
        return is_same_choice and _alike(self.subject | self.chosen, old.subject | old.chosen) >= 0.75

    def replaces(self, old: "Choice") -> bool:
        if not (self.is_plain and old.is_plain):
            return False
        shared, sizes = len(self.subject & old.subject), sorted([len(self.subject), len(old.subject)])
        names_it = old.chosen and old.chosen <= self.subject | self.dropped
        if self.changes and shared and names_it and (self.chosen or self.dropped) and not old.denies:
            return not old.chosen & self.chosen
        if self.denies != old.denies:
            return _alike(self.terms, old.terms) >= 0.75
        if self.dropped and old.chosen and self.dropped <= old.terms and self.dropped & old.chosen:
            return not old.chosen <= self.chosen and (bool(shared) or not sizes[0])
        if self.denies or self.dropped or not (self.chosen - old.chosen and old.chosen - self.chosen):
            return False
        if self.changes and shared:
            return 3 * shared >= 2 * sizes[0] and 3 * shared >= sizes[1]
        return _alike(self.subject, old.subject) >= 0.7


def _things(pattern: re.Pattern[str], text: str) -> Terms:
    named = " ; ".join(group for found in pattern.finditer(text) for group in found.groups() if group)
    return _terms(named) | _values(named)


def _values(text: str) -> Terms:
    return frozenset(value.lower() for value in _VALUE.findall(text))


def _terms(text: str) -> Terms:
    """A name such as `pip-compile` is one term: `pip` is another thing."""
    text = _VALUE.sub(" ", text)
    names = {name.lower() for name in _IDENTIFIER.findall(text)}
    return telling_terms(_FILLING.sub(" ", _IDENTIFIER.sub(" ", text))) | names


def _alike(one: Terms, other: Terms) -> float:
    return len(one & other) / max(len(one | other), 1)
