"""Fractions and roots. A PDF has neither, only glyphs above and below a short rule."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise

from palace_plugins.files import notation
from palace_plugins.files.pdf.glyphs import Drawing, Glyph, Rule
from palace_plugins.files.pdf.lines import lines_of
from palace_plugins.files.pdf.spelling import spelt

_MAX_RULES = 2000
_LONGEST_RULE = 250
_REACH = 30
_LONGEST_LEAP = 4
_AXIS = 0.25
"""How far above the baseline a fraction's bar lies, in ems."""


def unstacked(drawing: Drawing) -> list[Glyph]:
    """The page's glyphs, with each fraction or root made one."""
    glyphs: list[Glyph | None] = list(drawing.glyphs)
    starts = {round(glyph.start) + slack for glyph in drawing.glyphs for slack in range(-3, 2)}
    short = {rule for rule in drawing.rules if rule.end - rule.start < _LONGEST_RULE}
    rules = [rule for rule in short if round(rule.start) in starts]
    if not 0 < len(rules) <= _MAX_RULES:
        return drawing.glyphs
    by_height = sorted((g.baseline, at) for at, g in enumerate(drawing.glyphs) if not g.angle)
    for rule in sorted(rules, key=lambda rule: (rule.end - rule.start, rule)):
        first, last = bisect_left(by_height, (rule.y - _REACH,)), bisect_right(by_height, (rule.y + _REACH,))
        near = {
            at: glyph
            for _, at in by_height[first:last]
            if (glyph := glyphs[at]) and glyph.end > rule.start - 0.4 * glyph.size and glyph.start < rule.end
        }
        found = _root(rule, near) or _fraction(rule, near)
        if found and _is_drawn_in_one_go(found[1], glyphs):
            whole, parts = found
            for at in parts:
                glyphs[at] = whole if at == min(parts) else None
    return [glyph for glyph in glyphs if glyph]


def _is_drawn_in_one_go(parts: list[int], glyphs: list[Glyph | None]) -> bool:
    """A formula is. Two rows of a table, with a border between them, are not."""
    between = [glyph for glyph in glyphs[min(parts) : max(parts) + 1] if glyph and glyph.text != " "]
    return len(between) <= len(parts) + 2


def _root(rule: Rule, near: dict[int, Glyph]) -> tuple[Glyph, list[int]] | None:
    signs = (at for at, g in near.items() if g.text == "√" and abs(g.end - rule.start) < 0.2 * g.size)
    sign = min(signs, key=lambda at: abs(near[at].baseline - rule.y), default=None)
    under = [at for at in _side(rule, near, -1.6, 0) if at != sign]
    if sign is None or not under:
        return None
    main = max((near[at] for at in under), key=lambda glyph: glyph.size)
    under = [at for at in under if near[at].baseline > main.baseline - 0.6 * main.size]
    degree = [
        at
        for at, glyph in near.items()
        if near[sign].start < glyph.end < near[sign].end
        and glyph.size < 0.8 * main.size
        and main.baseline < glyph.baseline < rule.y
    ]
    text = notation.root(_spelt(near, under), _spelt(near, degree))
    return main._replace(text=text, start=near[sign].start, end=rule.end), [sign, *under, *degree]


def _fraction(rule: Rule, near: dict[int, Glyph]) -> tuple[Glyph, list[int]] | None:
    """A table's border or an underline has text above and below it too, but is not cut to its measure."""
    pairs = _stacked(rule, near)
    above, below = min(
        pairs, key=lambda pair: near[pair[0][-1]].baseline - near[pair[1][0]].baseline, default=([], [])
    )
    if not (above and below):
        return None
    size = max(near[at].size for at in above + below)
    margins = [
        (min(near[at].start for at in side) - rule.start, rule.end - max(near[at].end for at in side))
        for side in (above, below)
    ]
    is_centred = all(abs(left - right) < 0.2 * size and left > -0.1 * size for left, right in margins)
    if not is_centred or min(left for left, _ in margins) > 0.25 * size:
        return None
    high, low = (max((near[at] for at in side), key=lambda g: g.size).baseline for side in (above, below))
    is_inline = high - low < 1.12 * size
    if high - rule.y < 0.25 * size and not is_inline:  # underlined, as above a sum's total
        return None
    text = notation.fraction(_spelt(near, above), _spelt(near, below))
    size /= 0.7 if is_inline else 1
    return Glyph(text, rule.start, rule.end, rule.y - _AXIS * size, size, 0), above + below


def _stacked(rule: Rule, near: dict[int, Glyph]) -> list[tuple[list[int], list[int]]]:
    """Each stretch of glyphs above the rule, with the one below it that is drawn next."""
    stretches: list[list[int]] = []
    is_above = {at: near[at].baseline > rule.y - 0.1 * near[at].size for at in _side(rule, near, -1.35, 1.15)}
    for at in is_above:
        last = stretches[-1][-1] if stretches else None
        is_back = last is not None and near[at].start < near[last].start - near[at].size
        if last is None or is_back or is_above[at] != is_above[last] or at - last > _LONGEST_LEAP:
            stretches.append([])
        stretches[-1].append(at)
    return [pair for pair in pairwise(stretches) if is_above[pair[0][0]] and not is_above[pair[1][0]]]


def _side(rule: Rule, near: dict[int, Glyph], lowest: float, highest: float) -> list[int]:
    """The glyphs whose baselines lie between those heights over the rule, in ems."""
    return sorted(
        at
        for at, glyph in near.items()
        if glyph.text != " "
        and glyph.end > rule.start + 0.05 * glyph.size
        and glyph.start < rule.end - 0.05 * glyph.size
        and lowest < (glyph.baseline - rule.y) / glyph.size <= highest
    )


def _spelt(near: dict[int, Glyph], places: Sequence[int]) -> str:
    return " ".join(map(spelt, lines_of([near[at] for at in sorted(places)])))
