"""A stretch of a session in a few lines: its topics, decisions and files changed, in its own words."""

import re
from collections.abc import Iterable, Iterator, Sequence

from palace_core import Turn

_LONGEST = 280
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？])")
_MARKUP = re.compile(r"^\s*(?:[-*+>]|\d+[.)]|#+)\s+")
_DECISION = re.compile(
    r"\b(?:decided?|decision|cho(?:se|sen)|agreed|settled? on|(?:go|going|went|stick|sticking) with|opted"
    r"|(?:we|I|let)(?:['’]ll|['’]s| will| should| won['’]t) (?:not )?(?:use|keep|drop|switch|adopt|move)"
    r"|switch(?:ed|ing) (?:from|to)|from now on)\b|决定|选择了|选用|采用|改用|改为|定为|敲定|就用",
    re.IGNORECASE,
)
_UNDECIDED = re.compile(
    r"\b(?:not|never|haven['’]t|hasn['’]t|can['’]t|to|if we|once we) (?:yet |been )?"
    r"(?:decided?|agreed|chosen)\b|\bno decision\b|[没未]有?(?:决定|敲定)|是否|[?？]$",
    re.IGNORECASE,
)


def checkpoint(turns: Sequence[Turn]) -> str:
    """Empty if the turns hold none of the three."""
    decisions = _distinct(
        sentence
        for turn in turns
        if turn.role in ("user", "assistant")
        for sentence in _sentences(turn.text)
        if len(sentence) <= _LONGEST and _DECISION.search(sentence) and not _UNDECIDED.search(sentence)
    )
    topics = _distinct(_topic(turn.text) for turn in turns if turn.role == "user")
    files = _distinct(turn.meta.get("changed", "") for turn in turns)
    return "\n".join(
        [
            *_section("Topics", [topic for topic in topics if topic not in decisions], 15),
            *_section("Decisions", decisions, 15),
            *_section("Files changed", files, 100),
        ]
    )


def _topic(prompt: str) -> str:
    """Its first sentence that says more than "yes, go on". Counted in bytes, Chinese weighs its due."""
    opening = next((sentence for sentence in _sentences(prompt) if len(sentence.encode()) >= 16), "")
    return opening if len(opening) <= _LONGEST else opening[:_LONGEST].rsplit(" ", 1)[0] + "…"


def _sentences(text: str) -> Iterator[str]:
    fenced = False
    for line in text.split("\n"):
        if line.lstrip().startswith(("```", "~~~")):
            fenced = not fenced
        elif not fenced:
            yield from map(str.strip, _SENTENCE_END.split(_MARKUP.sub("", line)))


def _distinct(lines: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, lines)))


def _section(heading: str, lines: list[str], most: int) -> list[str]:
    """The latest are kept, since they overrule the earlier."""
    count = f" (the last {most} of {len(lines)})" if len(lines) > most else ""
    return [f"{heading}{count}:", *(f"- {line}" for line in lines[-most:])] if lines else []
