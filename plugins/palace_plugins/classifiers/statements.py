"""The points that a sentence makes by itself, and the reasons given for a decision."""

import re
from collections.abc import Iterator, Sequence

from palace_core import Point
from palace_plugins.classifiers.reading import Sentence

# Chosen on the labelled sentences that were kept out of training.
ENOUGH = {
    "decision": 0.35,
    "problem": 0.3,
    "milestone": 0.25,
    "preference": 0.3,
    "advice": 0.35,
    "discovery": 0.3,
    "event": 0.35,
}
STANDS_ALONE, _STANDS_ALONE_IN_TALK, _OFFERS = 0.4, 0.6, 0.35
_ONLY_PEOPLE = ("decision", "preference")
_UNDECIDED = re.compile(
    r"\b(?:nobody|no one|nothing|not|never|\w+n['’]t|no|yet to|need to|have to)\b(?: \w+){0,2}?"
    r" (?:decided?|decision|agreed|chosen|settled)\b|\bundecided\b|(?:没|沒|未)[有做作]?(?:最终"
    r"|最后)?(?:[决決确確敲]?定|想好)",
    re.IGNORECASE,
)
_RELEASED = re.compile(
    r"\b(?:released|shipped|launched|published|deployed|tagged|rolled out|(?:is|are|went|now) (?:out|live))\b"
    r"|[发發][布佈版]|上[线線]|上架",
    re.IGNORECASE,
)
_BECAUSE = re.compile(
    r"\b(?:because|since(?! (?:\d|last|yesterday|then|\w+day))|so that|due to|given that"
    r"|in order to|to avoid)\b"
    r"|(?<=, )(?:as|so) (?=it|we|they|the)|因[为為]|由[于於]|原因是|理由是|[为為]了|免得|以免",
    re.IGNORECASE,
)
_EXPLAINS = re.compile(
    r"^(?:the )?(?:main )?(?:reason|rationale|why|otherwise|that way|this way)\b"
    r"|^(?:这样|這樣|不然|否则|毕竟|原因|理由)"
    r"|\b(?:fails|breaks|crashes|can(?:not|['’]t)|does(?: not|n['’]t))\b|撑不住|不支持|太[慢贵]"
    r"|\b(?:cheaper|faster|simpler|easier|safer|we need|too (?:slow|costly|expensive))\b|更[快便简稳安]",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[,，] ?(?=we |I |let|所以|我们|我們|就)")


def stated(sentence: Sentence, role: str) -> list[Point]:
    """`role` is its speaker's, or empty in a document."""
    tags, text = sentence.tags, sentence.text
    if sentence.asks:
        return []
    kinds = {kind: chance for kind, least in ENOUGH.items() if (chance := getattr(tags, kind)) >= least}
    if "decision" in kinds and (_UNDECIDED.search(text) or tags.offer > tags.decision):
        del kinds["decision"]
    if "milestone" in kinds and _RELEASED.search(text):
        kinds["release"] = kinds.pop("milestone")
    if role not in ("", "user"):
        allowed = kinds.keys() - _ONLY_PEOPLE if role == "assistant" else {"release"}
        kinds = {kind: chance for kind, chance in kinds.items() if kind in allowed}
    if kinds or role == "bot":
        return [sentence.point(kind, chance) for kind, chance in kinds.items()]
    is_a_fact = tags.alone >= (_STANDS_ALONE_IN_TALK if role else STANDS_ALONE) and tags.offer < _OFFERS
    return [sentence.point("fact", tags.alone)] if is_a_fact else []


def reason(sentences: Sequence[Sentence], at: int) -> Iterator[Point]:
    """For the choice in that sentence: one of its clauses, or the next sentence of its turn."""
    choice = sentences[at]
    if found := _BECAUSE.search(choice.text):
        end = _CLAUSE_END.search(choice.text, found.end()) if not found.start() else None
        clause = choice.text[found.start() : end.start() if end else None]
        yield choice._replace(text=clause, start=choice.start + found.start()).point(
            "reason", 1, about=choice.start
        )
    for after in () if found else sentences[at + 1 : at + 2]:
        if explains(after) and after.part == choice.part and not after.asks and after.tags.decision < 0.5:
            yield after.point("reason", 0.7, about=choice.start)


def explains(sentence: Sentence) -> bool:
    return (
        bool(_BECAUSE.search(sentence.text) or _EXPLAINS.search(sentence.text))
        or sentence.tags.problem >= ENOUGH["problem"] / 2
    )
