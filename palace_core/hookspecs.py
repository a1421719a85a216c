"""Every extension point. A hook takes only the arguments it wants; later releases may add more."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import pluggy

from palace_core.config import WingConfig
from palace_core.entry import Entry
from palace_core.model import Chunk, Document, Placement
from palace_core.protocols import Embedder

if TYPE_CHECKING:
    from palace_core.registry import Registry

hookspec = pluggy.HookspecMarker("palace")
hookimpl = pluggy.HookimplMarker("palace")


@hookspec
def palace_register(registry: "Registry") -> None:
    """Add sources, parsers, miners, embedders, stores, rerankers, exporters, commands or MCP tools.

    Called once when a palace opens, for every command, so import nothing heavy here: register
    `"module:name"` in place of the object, and it is imported when first used.
    """


@hookspec(firstresult=True)
def palace_wing_config(root: Entry) -> WingConfig | None:
    """Read another tool's config from a project's top folder, or return None.

    Called once a mine, and only if the project has no `palace.json`.
    """


@hookspec(firstresult=True)
def palace_chunk(
    document: Document, budget: int, limit: int, count_tokens: Callable[[str], int], pack: bool
) -> Sequence[int] | None:
    """Say where drawers begin, as rising offsets into `document.text`, or return None to pass.

    A conversation has one of `document.sections` for each turn. `budget` is the size to aim for, in
    tokens; `pack` is False if each paragraph or turn should stand alone. The core splits any piece
    over `limit`, the most the embedder reads. Cut by the content, so that an edit moves few cuts.
    """


@hookspec
def palace_prepare(chunks: Sequence[Chunk], wing: WingConfig, mode: str, embedder: Embedder) -> None:
    """See a batch of chunks before each is classified.

    A classifier backed by a model loads it on the first call, answers the whole batch at once, and
    keeps the answers for the two hooks below. Not called by a mine that has nothing to file.
    """


@hookspec(firstresult=True)
def palace_classify_room(chunk: Chunk, wing: WingConfig, mode: str) -> str | Placement | None:
    """Name the room for one chunk, or return None to let the next plugin decide.

    Called once a chunk, before its hall is chosen. If every plugin passes, the room is `general`.
    The answer is kept until the document, the config or the plugin changes, so it must not depend
    on the clock or on earlier calls. `mode` is the miner's name, or `direct` for a note or diary entry.
    """


@hookspec(firstresult=True)
def palace_classify_hall(chunk: Chunk, wing: WingConfig, mode: str) -> str | Placement | None:
    """Name the hall for one chunk, or return None to let the next plugin decide.

    The halls are `facts`, `events`, `discoveries`, `preferences` and `advice`; a plugin may name
    others. If every plugin passes, the hall is `facts`. The answer is kept as a room's is.
    """
