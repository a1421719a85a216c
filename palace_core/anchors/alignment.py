"""Stretches of a text that follow a passage's marks, with small differences."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice, product

from palace_core.anchors.fingerprint import CONTEXT, LONG_RUN, Fingerprint
from palace_core.anchors.marks import GRAM, grams, occurrences

Chain = list[tuple[int, int]]
"""Rising pairs: a token of the passage, and the token of the text that repeats it."""

LONGEST_EDIT = 10
"""In tokens. A longer one breaks a chain in two."""
_STEPS = sorted(product(range(LONGEST_EDIT + 1), repeat=2), key=lambda step: (sum(step), max(step)))[1:]
_SURE_CONTEXT = CONTEXT // 2
_EDGE_CONTEXT = 4
_SEEDS_A_GRAM = 8
_MOST_CHAINS = 200


def chains(passage: Fingerprint, marks: bytes) -> list[Chain]:
    """Each grows from words that only this passage had, or from the place where it stood."""
    found: list[Chain] = []
    paired: set[tuple[int, int]] = set()
    for seed in _seeds(passage, marks):
        if seed not in paired and len(found) < _MOST_CHAINS:
            found.append(_grown(passage, marks, *seed))
            paired.update(found[-1])
    return [*found, *filter(None, [_rewritten(passage, marks)])]


def follows_context(passage: Fingerprint, marks: bytes, start: int) -> bool:
    return marks.endswith(passage.before[-_EDGE_CONTEXT:], 0, start)


def precedes_context(passage: Fingerprint, marks: bytes, end: int) -> bool:
    return marks.startswith(passage.after[:_EDGE_CONTEXT], end)


def place_between(before: bytes, after: bytes, marks: bytes, longest: int) -> tuple[int, int] | None:
    """The tokens that now stand between what stood on either side of a passage."""
    for size in (_SURE_CONTEXT, _EDGE_CONTEXT):
        opening, closing = before[-size:], after[:size]
        for at in islice(occurrences(opening, marks), _SEEDS_A_GRAM):
            start = at + len(opening)
            if (end := marks.find(closing, start, start + longest + len(closing))) >= 0:
                return start, end
    return None


def _seeds(passage: Fingerprint, marks: bytes) -> Iterator[tuple[int, int]]:
    for at, gram in enumerate(grams(passage.marks)):
        if not all(passage.common[at : at + GRAM]):
            yield from ((at, found) for found in islice(occurrences(gram, marks), _SEEDS_A_GRAM))
    for at in (at for at, echoed in enumerate(passage.echoed) if not echoed):
        run = passage.marks[at : at + LONG_RUN]
        yield from ((at, found) for found in islice(occurrences(run, marks), _SEEDS_A_GRAM))
    opening = passage.before[-_EDGE_CONTEXT:]
    for found in islice(occurrences(opening + passage.marks[:1], marks), _SEEDS_A_GRAM):
        yield 0, found + len(opening)
    for found in islice(
        occurrences(passage.marks[-1:] + passage.after[:_EDGE_CONTEXT], marks), _SEEDS_A_GRAM
    ):
        yield len(passage.marks) - 1, found


def _grown(passage: Fingerprint, marks: bytes, old: int, new: int) -> Chain:
    """Both ways from a seed, and never into the passage's old neighbours."""
    reach = 2 * len(passage.marks) + 2 * CONTEXT
    ahead = marks[new : new + reach]
    behind = marks[max(new - reach, 0) : new + 1][::-1]
    onward = _onward(passage.marks[old:], _up_to(passage.after[:_SURE_CONTEXT], ahead))
    back = _onward(passage.marks[old::-1], _up_to(passage.before[::-1][:_SURE_CONTEXT], behind))
    return [(old - a, new - b) for a, b in back[:0:-1]] + [(old + a, new + b) for a, b in onward]


def _up_to(neighbour: bytes, marks: bytes) -> bytes:
    at = marks.find(neighbour, 1)
    return marks if at < 0 else marks[:at]


def _onward(old: bytes, new: bytes) -> Chain:
    pairs: Chain = []
    a = b = 0
    while a < len(old) and b < len(new):
        if old[a] == new[b]:
            pairs.append((a, b))
            a, b = a + 1, b + 1
        elif step := next((s for s in _STEPS if _resumes(old, a + s[0], new, b + s[1], sum(s))), None):
            a, b = a + step[0], b + step[1]
        else:
            break
    return pairs


def _resumes(old: bytes, a: int, new: bytes, b: int, skipped: int) -> bool:
    """The more is skipped, the more must agree after it."""
    near = skipped <= 4
    run = old[a : a + (2 if near else GRAM)]
    return len(run) >= (1 if near else 2) and new.startswith(run, b)


def _rewritten(passage: Fingerprint, marks: bytes) -> Chain:
    """In its old place, a passage may have been reworded so much that no run of it is left."""
    place = place_between(passage.before, passage.after, marks, 2 * len(passage.marks) + CONTEXT)
    if not place:
        return []
    blocks = SequenceMatcher(None, passage.marks, marks[slice(*place)], autojunk=False).get_matching_blocks()
    return [(a + n, place[0] + b + n) for a, b, size in blocks for n in range(size)]
