"""A briefing as it grows: whole passages, each cited, in the order of time, within a budget."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import groupby

from palace_core.api.model import Drawer, Hit
from palace_core.api.results import Briefing, Fact
from palace_core.catalog.terms import terms

_ID = 8
_REPEATS = 0.9
_DENIALS = frozenset(terms("no not never t 不 没 别 не"))


class Draft:
    def __init__(
        self, count: Callable[[str], int], tokens: int, hits: Iterable[Hit], reversed_by: Mapping[str, str]
    ) -> None:
        """`reversed_by` has, for a drawer whose decision was reversed, the drawer of the later one."""
        self._reversed_by = reversed_by
        self._count, self._tokens = count, tokens
        self.cost = cache(lambda line: count(line + "\n"))
        self._hits = {hit.id: hit for hit in hits}
        self._opening: list[str] = []
        self._facts: list[Fact] = []
        self.drawers: dict[str, Drawer] = {}
        self._terms: list[set[str]] = []

    def open_with(self, line: str, share: float = 1) -> bool:
        """If the opening then takes no more than this share of the budget."""
        if fits := sum(map(self.cost, [*self._opening, line])) <= share * self._tokens:
            self._opening.append(line)
        return fits

    def take_facts(self, facts: Iterable[Fact], share: float) -> None:
        for fact in facts:
            if not self.open_with(_fact_line(fact), share):
                break
            self._facts.append(fact)

    def take(self, drawer: Drawer) -> bool:
        """Whether it is in the briefing now. One that does not fit, or says nothing new, is left out."""
        if drawer.id in self.drawers:
            return True
        own, wider = set(terms(drawer.text)), self.drawers | {drawer.id: self._hits.get(drawer.id, drawer)}
        if any(_repeats(own, other) for other in self._terms):
            return False
        if sum(map(self.cost, self._lines(wider))) > self._tokens:
            return False
        self.drawers = wider
        self._terms.append(own)
        return True

    def finished(self) -> Briefing:
        text = "\n".join(self._lines(self.drawers))
        return Briefing(
            text=text,
            tokens=self._count(text),
            drawers=tuple(_in_time_order(self.drawers.values())),
            facts=tuple(self._facts),
            left_out=sum(not hit.weak and hit.id not in self.drawers for hit in self._hits.values()),
        )

    def _lines(self, drawers: Mapping[str, Drawer]) -> Iterator[str]:
        yield from self._opening
        for _, together in groupby(_in_time_order(drawers.values()), _sitting):
            before = None
            for drawer in together:
                marks = self._marks(drawer, drawers)
                if not before:
                    yield f"[{drawer.id[:_ID]} {_origin(drawer)}{marks}]"
                elif drawer.position != before.position + 1 or marks != self._marks(before, drawers):
                    yield f"[{drawer.id[:_ID]}{_place(drawer)}{marks}]"
                yield drawer.text.strip("\n").rstrip()
                before = drawer

    def _marks(self, drawer: Drawer, among: Mapping[str, Drawer]) -> str:
        later = None if drawer.superseded_by else self._reversed_by.get(drawer.id)
        return f"; reversed by {later[:_ID]}" if later else _marks(drawer, among)


def _sitting(drawer: Drawer) -> tuple[str, str]:
    return drawer.document, (drawer.date or "")[:10]


def _in_time_order(drawers: Iterable[Drawer]) -> list[Drawer]:
    """A document's drawers of one day stay together. Those without a date come last, by their source."""
    listed = sorted(drawers, key=lambda drawer: drawer.date or "~")
    starts = {_sitting(drawer): drawer.date or "~" for drawer in reversed(listed)}
    return sorted(
        listed, key=lambda each: (starts[_sitting(each)], each.source, each.document, each.position)
    )


def _repeats(own: set[str], other: set[str]) -> bool:
    """Another figure or a denial is news, however alike the rest."""
    new = own - other
    is_news = any(term[0].isdigit() or term in _DENIALS for term in new)
    return len(new) <= (1 - _REPEATS) * len(own) and not is_news


def _fact_line(fact: Fact) -> str:
    bounds = (
        ("since", fact.valid_from),
        ("until", fact.valid_to),
        ("see", fact.drawer and fact.drawer[:_ID]),
    )
    about = ", ".join(f"{word} {value[:10]}" for word, value in bounds if value)
    return f"Fact: {fact.subject} {fact.predicate.replace('_', ' ')} {fact.object}" + f" ({about})" * bool(
        about
    )


def _origin(drawer: Drawer) -> str:
    day = (drawer.date or "")[:10]
    speaker = next((name for name in drawer.speakers[:1] if not drawer.text.startswith(f"{name}: ")), "")
    return " ".join(
        f"{drawer.source}{_place(drawer)} {'' if day in drawer.source else day} {speaker}".split()
    )


def _place(drawer: Drawer) -> str:
    return f" p.{drawer.page}" if drawer.page else f" line {drawer.line_start}" if drawer.line_start else ""


def _marks(drawer: Drawer, among: Mapping[str, Drawer]) -> str:
    if drawer.superseded_by:
        return f"; superseded by {drawer.superseded_by[:_ID]}"
    if not isinstance(drawer, Hit):
        return ""
    # What is to hold from now on applies to tasks that it has few words in common with.
    standing = [f"standing {kind}" for kind in drawer.labels.get("standing", ())]
    revised = [f"maybe revised by {drawer.newer[:_ID]}"] if drawer.newer and drawer.newer in among else []
    return "".join(f"; {mark}" for mark in [*(standing or ["weak"] * drawer.weak), *revised])
