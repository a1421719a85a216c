"""AAAK, an optional shorthand for closets and the wake-up. It is lossy, so it never touches a drawer."""

import re
from collections.abc import Iterable

SPEC = """\
AAAK is a shorthand for reading, made from whole sentences by fixed rules. Drawers are never stored in it.
- One line a field. A field opens with a label in capitals and a colon: ID (identity), PROJECT, FACT,
  RULE (a standing instruction), DEC (decision), PREF (preference), NOTE, LAST (conversation).
  A closet opens with wing/room.
- "|" separates the items of a field. "Name:" opens what a person said. "A→relation→B" is a fact.
- Articles, filler words and full stops are left out. Negations, numbers, names and tenses never are.
- "+" is "and"; "→" also marks a change (from X to Y is X→Y); "@abcdef" names a drawer, to open in full.
Example: DEC:Ann:We moved billing SQLite→Postgres|not using Redis for sessions
"""
_FILLER = re.compile(
    r"(?<![\w'’`/.-])(?:[Tt]he|an?|really|just|very"
    r"|actually|basically|definitely|totally|quite|so much)\s+(?=[\w`\"'])"
    r"|其实|真的是|非常"
)
_CHANGE = re.compile(r"\b(mov\w+|switch\w+|migrat\w+|chang\w+)( \S+)? from (\S+) to (\S+)")
_SHORTER = {" and ": "+", ", ": ",", ": ": ":", "in order to": "to", "|": "¦"}


def shorten(sentence: str) -> str:
    short = _CHANGE.sub(r"\1\2 \3→\4", _FILLER.sub("", sentence))
    for long, brief in _SHORTER.items():
        short = short.replace(long, brief)
    return short.rstrip(".。!！")


def field(label: str, items: Iterable[str]) -> str:
    return f"{label}:{'|'.join(map(shorten, items))}"
