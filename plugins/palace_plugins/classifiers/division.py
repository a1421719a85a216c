"""Proposes the topics of a busy room for `palace init`, as rules with keywords."""

from collections import Counter
from collections.abc import Sequence

from palace_core import Chunk, Rule, hookimpl, slug
from palace_plugins.classifiers.threads import openings

_BUSY_THREADS, _BUSY_DRAWERS, _READ = 12, 20, 5000


class Division:
    @hookimpl
    def palace_divide_room(self, room: str, chunks: Sequence[Chunk]) -> list[Rule] | None:
        talk = [chunk for chunk in chunks if chunk.turns and chunk.document.format != "history"]
        documents = {id(chunk.document): chunk.document for chunk in talk}
        by_turn = {key: openings(document) for key, document in documents.items()}
        held = Counter(by_turn[id(chunk.document)][chunk.turns[0].id] for chunk in talk)
        if len(held) < _BUSY_THREADS or held.total() < _BUSY_DRAWERS:
            return None
        from palace_plugins.classifiers.factors import topics
        from palace_plugins.classifiers.nouns import nouns

        step, speakers = len(held) // _READ + 1, {turn.speaker for chunk in talk for turn in chunk.turns}
        threads = ["\n".join(opening) for opening in sorted(held)[::step]]
        return [
            Rule(
                name=slug(words[0].spellings[0]),
                description=f"about {size * step} threads of {room}",
                divides=room,
                keywords=tuple(spelling for word in words for spelling in word.spellings),
            )
            for words, size in topics(nouns(threads, [room, *speakers]), len(threads))
        ]
