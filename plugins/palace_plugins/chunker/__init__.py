"""The default chunker."""

from collections.abc import Callable

from palace_core import Document, hookimpl


@hookimpl
def palace_chunk(
    document: Document, budget: int, limit: int, count_tokens: Callable[[str], int], pack: bool
) -> list[int]:
    from palace_plugins.chunker.cuts import Cutter

    return Cutter(document, budget, limit, count_tokens, pack).cuts()
