"""Leaves out of a reply those quotations whose words the thread already holds.

Words are vouched for only by what another writer said in their own voice, which is never left out, or by
an earlier message. So no two messages can each leave a passage to the other, whichever mailboxes are merged.
"""

import re
from collections.abc import Sequence

from palace_plugins.mail.passages import Passage, passages_of

# How far back a paragraph is looked for if it is not, as a whole, one that was seen before.
_WINDOW = 200_000
# Fewer words than this, with no mark before them, could well be an answer such as "Yes."
_DISTINCTIVE = 8
_LONG = 60
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[^\W_{_UNSPACED}]+(?:(?<=\d)[.,]\d+)*|[^\s>*_\u200b\ufeff]")
_ADDED_LINK = re.compile(r"<mailto:[^<>\s]{1,200}>")
_PLAIN = str.maketrans("‘’“”", "''\"\"")
_FORMULA = """
    on at am pm wrote writes original forwarded replied begin message from sent date to cc subject reply re fw
    fwd mailto behalf of via gmt utc monday tuesday wednesday thursday friday saturday sunday mon tue wed thu
    fri sat sun january february march april may june july august september october november december jan feb
    mar apr jun jul aug sep sept oct nov dec um uhr schrieb von gesendet an betreff ursprüngliche nachricht
    mo di mi do fr sa so mär mai okt dez le à a écrit de envoyé objet lun mer jeu ven sam dim janv févr mars
    avr juin juil août déc el escribió las mié jue vie sáb dom ene abr ago dic est edt cst cdt pst pdt
    cet cest bst 在于於年月日星期周週一二三四五六天上下中午凌晨晚写寫道
    原始邮郵件的转发寄送收人者时间抄副本主题旨回答复覆信息
"""


def _tokens(text: str) -> list[str]:
    """What survives rewrapping, and the way from HTML to plain text."""
    return _TOKEN.findall(_ADDED_LINK.sub("", text).translate(_PLAIN))


def _spelled(text: str) -> str:
    return "".join(f" {token}" for token in _tokens(text))


def _key(words: str) -> str:
    """Mailers break long lines in the middle of a link or a word."""
    return words.replace(" ", "") if len(words) > _LONG else words


def _vocabulary(text: str) -> set[str]:
    return {token for token in _tokens(text.lower()) if token.isalnum() and not token[0].isdigit()}


class Said:
    """What one thread holds so far."""

    def __init__(self, headers: str) -> None:
        """`headers` has the names, addresses and subjects of its messages."""
        self._names = _vocabulary(_FORMULA) | _vocabulary(headers)
        self._paragraphs: set[str] = set()
        self._bodies: set[str] = set()
        self._recent = ""

    def hear(self, text: str) -> None:
        """Take note of a message's own words ahead of its turn."""
        own = [_spelled(passage.words) for passage in passages_of(text) if passage.kind == "own"]
        self._keep(own, own)

    def news_in(self, text: str) -> str:
        """A body without what is held already. From now on the rest is held too."""
        passages = list(passages_of(text))
        spoken = [passage for passage in passages if passage.kind != "blank"]
        spelled = [_spelled(passage.words) for passage in spoken]
        known = [self._is_known(spoken, spelled, at) for at in range(len(spoken))]
        for at in range(1, len(spoken)):  # a rule between quoted paragraphs
            known[at] |= known[at - 1] and spoken[at].kind != "own" and not spelled[at]
        self._settle_leads(spoken, spelled, known)
        self._keep(
            [words for words, gone in zip(spelled, known, strict=True) if not gone],
            [words for words, passage in zip(spelled, spoken, strict=True) if passage.kind == "own"],
        )
        return _without(passages, known) if any(known) else text

    def _keep(self, paragraphs: Sequence[str], own: Sequence[str]) -> None:
        self._paragraphs.update(map(_key, paragraphs))
        self._bodies.add("".join(own))
        self._recent = f"{self._recent[-_WINDOW:]} \0{''.join(paragraphs)} "[-2 * _WINDOW :]

    def _holds(self, words: str) -> bool:
        if (key := _key(words)) not in self._paragraphs and f"{words} " in self._recent:
            self._paragraphs.add(key)
        return key in self._paragraphs

    def _is_known(self, passages: Sequence[Passage], spelled: Sequence[str], at: int) -> bool:
        kind, words = passages[at].kind, spelled[at]
        if kind not in ("marked", "unmarked") or not words or not self._holds(words):
            return False
        if kind == "marked" or words.count(" ") >= _DISTINCTIVE:
            return True
        before, after = (
            spelled[near] if near < len(passages) and passages[near].kind != "lead" else ""
            for near in (at - 1, at + 1)
        )
        if not before and words in self._bodies:
            return True
        return bool(before and self._holds(before + words)) or bool(after and self._holds(words + after))

    def _settle_leads(self, passages: Sequence[Passage], spelled: Sequence[str], known: list[bool]) -> None:
        """A lead goes with the last of what it introduces, if it tells only who wrote that, and when."""
        shown: set[str] = set()
        for at in reversed([at for at, passage in enumerate(passages) if passage.kind == "lead"]):
            scope, strange = _scope(passages, at), _vocabulary(passages[at].words) - self._names
            if scope or passages[at].depth:
                known[at] = all(known[each] for each in scope) and (not strange or self._holds(spelled[at]))
            shown |= set() if known[at] else strange
        self._names |= shown


def _scope(passages: Sequence[Passage], lead: int) -> list[int]:
    """The paragraphs that a lead introduces: those up to the next lead, and as deep as the first of them.

    If a lead follows at once, it introduces that.
    """
    end = lead + 1
    while end < len(passages) and passages[end].kind != "lead":
        end += 1
    following = range(lead + 1, max(end, min(lead + 2, len(passages))))
    return [at for at in following if passages[at].depth >= passages[lead + 1].depth]


def _without(passages: Sequence[Passage], known: Sequence[bool]) -> str:
    lines: list[str] = []
    blanks: list[str] = []
    after_cut, verdicts = False, iter(known)
    for passage in passages:
        if passage.kind == "blank":
            blanks += passage.lines
        elif next(verdicts):
            after_cut = True
        else:
            lines += [*([""] if after_cut else blanks), *passage.lines]
            blanks, after_cut = [], False
    return "\n".join(lines).strip("\n")
