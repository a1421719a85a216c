"""The chunk stage: a plugin proposes cuts, and the core makes drawers that tile the document."""

import json
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from palace_core.catalog.documents import Piece
from palace_core.errors import PluginError
from palace_core.model import Document, Section, iso
from palace_core.plugins import Hook, blamed
from palace_core.protocols import Embedder, Miner
from palace_core.text import digest, fitting_cuts, split_at


def cut(
    document_id: str, document: Document, miner: Miner, hooks: Sequence[Hook], embedder: Embedder
) -> list[Piece]:
    text, limit = document.text, embedder.max_tokens
    if not text.strip():
        return []
    count = lru_cache(2**14)(embedder.count_tokens)
    budget = min(miner.turn_tokens if document.turns else miner.drawer_tokens, limit)
    proposed: list[int] = []
    for hook in hooks:
        with blamed(hook.plugin, f"to chunk {document.source}"):
            answer = hook(document=document, budget=budget, count_tokens=count, pack=miner.pack, limit=limit)
            if answer is not None:
                proposed = _checked(answer, len(text), hook)
                break
    cuts = []
    for start, part in zip([0, *proposed], split_at(text, proposed), strict=True):
        cuts += [start, *(start + inner for inner in fitting_cuts(part, limit, count))]
    return list(_pieces(document_id, document, [*cuts, len(text)]))


def _checked(answer: Sequence[int], length: int, hook: Hook) -> list[int]:
    cuts = list(answer)
    if not all(isinstance(at, int) and 0 <= at <= length for at in cuts) or cuts != sorted(cuts):
        raise PluginError(f"{hook.plugin.label}: palace_chunk must return rising offsets into the text.")
    return sorted(set(cuts) - {0, length})


def _pieces(document_id: str, document: Document, bounds: Sequence[int]) -> Iterator[Piece]:
    sections = sorted(document.sections, key=lambda section: section.start)
    starts = [section.start for section in sections]
    repeats: Counter[str] = Counter()
    line = 1
    for position, (start, end) in enumerate(pairwise(bounds)):
        text = document.text[start:end]
        text_hash = digest(text)
        repeats[text_hash] += 1
        first, last = bisect_right(starts, start) - 1, bisect_left(starts, start + len(text.rstrip())) - 1
        # A heading with no body is glued to what follows, so the last section names the drawer.
        section = sections[max(first, last)] if max(first, last) >= 0 else Section(start=0)
        turns = document.turns[first : max(first, last) + 1]
        time = next((turn.time for turn in turns if turn.time), document.date)
        numbered = not (document.extracted or document.turns or document.id or section.page)
        yield Piece(
            id=digest(document_id, text_hash, str(repeats[text_hash])),
            position=position,
            text=text,
            text_hash=text_hash,
            start=start,
            date=iso(time) if time else None,
            line_start=line if numbered else section.line,
            line_end=line + text.rstrip().count("\n") if numbered else section.line,
            page=section.page,
            heading=section.heading,
            speakers="\n".join(dict.fromkeys(" ".join(turn.speaker.split()) for turn in turns)),
            turns=json.dumps([turn.id for turn in turns]),
        )
        line += text.count("\n")
