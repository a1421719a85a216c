"""Text that is struck out. A PDF has only a rule that is drawn through it."""

from bisect import bisect_left, bisect_right
from itertools import groupby

from palace_plugins.files.pdf.glyphs import Drawing, Glyph, Rule

_MAX_RULES = 2000
_LOWEST, _HIGHEST = 0.18, 0.45
"""Above the baseline, in ems."""
_REACH = 16


def with_strikes(drawing: Drawing) -> list[Glyph]:
    """The page's glyphs, with `~~` around each stretch of a line that is struck out."""
    glyphs, rules = drawing.glyphs, set(drawing.rules)
    if not 0 < len(rules) <= _MAX_RULES:
        return glyphs
    by_height = sorted((glyph.baseline, at) for at, glyph in enumerate(glyphs) if not glyph.angle)
    struck: set[int] = set()
    for rule in rules:
        first, last = bisect_left(by_height, (rule.y - _REACH,)), bisect_right(by_height, (rule.y,))
        crossed = [at for _, at in by_height[first:last] if _crosses(rule, glyphs[at])]
        if crossed and _is_cut_to_measure(rule, [glyphs[at] for at in crossed]):
            struck.update(crossed)
    marked: list[Glyph] = []
    for level, alike in groupby(
        enumerate(glyphs), lambda pair: pair[1].baseline if pair[0] in struck else None
    ):
        stretch = [glyph for _, glyph in alike]
        if level is not None and (inked := [at for at, glyph in enumerate(stretch) if glyph.text != " "]):
            opening, closing = stretch[inked[0]], stretch[inked[-1]]
            stretch.insert(inked[-1] + 1, closing._replace(text="~~", start=closing.end))
            stretch.insert(inked[0], opening._replace(text="~~", end=opening.start))
        marked += stretch
    return marked


def _crosses(rule: Rule, glyph: Glyph) -> bool:
    is_along = rule.start < (glyph.start + glyph.end) / 2 < rule.end
    return is_along and _LOWEST * glyph.size < rule.y - glyph.baseline < _HIGHEST * glyph.size


def _is_cut_to_measure(rule: Rule, glyphs: list[Glyph]) -> bool:
    """A chart's grid or a table's border may cross text too, but does not begin and end with it."""
    margins = min(g.start for g in glyphs) - rule.start, rule.end - max(g.end for g in glyphs)
    return max(margins) < 0.4 * glyphs[0].size
