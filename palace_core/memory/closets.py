"""A room's closet. It is made from the drawers when asked for, so it is never out of date."""

import math
import re
from collections import Counter
from collections.abc import Iterator

from palace_core.api.errors import NotFoundError
from palace_core.api.results import Closet, ClosetLine
from palace_core.catalog import lookup, points
from palace_core.catalog.filters import Filter
from palace_core.catalog.sql import Db, Row
from palace_core.memory import aaak
from palace_core.memory.decisions import STANDS_ALONE, found_in, settled
from palace_core.memory.said import Said, said_in

_SAMPLE, _LONGEST = 400, 280
_TELLING = (
    "purpose",
    "fact",
    "discovery",
    "preference",
    "instruction",
    "advice",
    "release",
    "milestone",
    "problem",
)
_LESS_TELLING = {"problem": 0.6, "advice": 0.7}
_COMMENT = re.compile(
    r"""\s*(?:"{3}|/[/*]+!?|#|--)[\s*]*(?!copyright|spdx|licen|-\*-)(\w+ \S+ [^\n]{5,180})""", re.IGNORECASE
)
_NOTHING = "Nothing notable was said here."


def closet(db: Db, wing: str, room: str, lines: int, shorthand: bool) -> Closet:
    count = lookup.count(db, Filter(wing, room)) if wing and room else 0
    if not count:
        raise NotFoundError(f'the wing "{wing}" has no room "{room}". `palace status` lists them.')
    made = found_in(settled(db, wing), Filter(room=room))
    holding = [each.said for each in made if each.is_sure and not each.replaced_by and _is_clear(each.said)]
    decided = {part.key for each in made for part in each.parts}
    rows = points.holding(db, Filter(wing, room, points=_TELLING), _SAMPLE)
    told = [said for said in said_in(db, rows, _TELLING) if _is_clear(said) and said.key not in decided]
    about = _covering(told, lines - min(len(holding), (lines + 1) // 2))
    chosen = [_line(said, False) for said in sorted(about, key=lambda said: said.order)]
    chosen += _openings(points.unread_files(db, wing, room, _SAMPLE), lines - len(chosen) - len(holding))
    chosen += [_line(said, True) for said in reversed(holding[: lines - len(chosen)])]
    if shorthand:
        text = aaak.field(
            f"{wing}/{room}", (f"{aaak.shorten(line.text)}@{line.drawers[0][:6]}" for line in chosen)
        )
    else:
        text = "\n".join([f"{wing}/{room}", *(map(_listed, chosen) if chosen else [_NOTHING])])
    return Closet(wing=wing, room=room, drawers=count, lines=tuple(chosen), text=text)


def _is_clear(said: Said) -> bool:
    is_vouched_for = said.row["kind"] == "note"
    stands = said.point.alone >= STANDS_ALONE or is_vouched_for
    return stands and len(said.text) <= _LONGEST and not said.row["superseded_by"]


def _line(said: Said, is_settled: bool) -> ClosetLine:
    text = f"{said.speaker}: {said.line}" if said.speaker else said.line
    return ClosetLine(text=text, drawers=(said.row["id"],), date=said.row["date"], settled=is_settled)


def _listed(line: ClosetLine) -> str:
    return f"- {'Settled: ' * line.settled}{line.text} [{', '.join(drawer[:8] for drawer in line.drawers)}]"


def _covering(candidates: list[Said], lines: int) -> list[Said]:
    """Each sentence in turn says most of what the room keeps returning to and is not yet said."""
    counts = Counter(term for said in candidates for term in said.terms)
    worth = {term: math.log(1 + n) * math.log(1 + len(candidates) / n) for term, n in counts.items()}
    appeal = [
        (3 if s.point.kind == "purpose" else _LESS_TELLING.get(s.point.kind, 1))
        * (1 if s.row["position"] or s.speaker else 2)  # a document opens with what it is about
        * s.point.alone**2
        / (len(s.terms) + 6)
        for s in candidates
    ]
    chosen: list[Said] = []
    while candidates and len(chosen) < lines:
        gain, best = max(
            (appeal[at] * sum(worth[t] for t in sorted(s.terms)), -at) for at, s in enumerate(candidates)
        )
        if gain == 0:
            break
        chosen.append(candidates[-best])
        worth.update(dict.fromkeys(chosen[-1].terms, 0))
    return chosen


def _openings(rows: list[Row], lines: int) -> Iterator[ClosetLine]:
    """Code has no sentences. Its largest files stand for it, by their opening comments or their symbols."""
    for source, _ in Counter(row["source"] for row in rows).most_common(max(lines, 0)):
        its = sorted((row for row in rows if row["source"] == source), key=lambda row: row["position"])
        comment = _COMMENT.match(its[0]["text"]) if not its[0]["position"] else None
        names = list(dict.fromkeys(row["heading"].partition(" > ")[0] for row in its if row["heading"]))
        about = comment[1].strip("\"'*/ ") if comment else ", ".join(names[:4])
        yield ClosetLine(
            text=": ".join(filter(None, [source, about])), drawers=(its[0]["id"],), date=its[0]["date"]
        )
