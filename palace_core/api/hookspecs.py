"""Every extension point. A hook takes only the arguments it wants; later releases may add more."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import pluggy

from palace_core.api.config import Rule, WingConfig
from palace_core.api.entry import Entry
from palace_core.api.model import Chunk, Document, Hit, Placement, Skip, Statement
from palace_core.api.points import Point
from palace_core.api.protocols import Embedder
from palace_core.api.registry import Registry

hookspec = pluggy.HookspecMarker("palace")
hookimpl = pluggy.HookimplMarker("palace")


@hookspec
def palace_register(registry: Registry) -> None:
    """Add sources, feeds, parsers, miners, embedders, stores, rerankers, exporters, commands or MCP tools.

    Called once when a palace opens, for every command, so import nothing heavy here: register
    `"module:name"` in place of the object, and it is imported when first used.
    """


@hookspec(firstresult=True)
def palace_wing_config(root: Entry) -> WingConfig | None:
    """Read another tool's config from a project's top folder, or return None.

    Called once a mine, and only if the project has no `palace.json`.
    """


@hookspec
def palace_enrich(
    document: Document, mode: str, chunk: Chunk
) -> Document | Skip | Iterable[Document | Skip | Statement | Point] | None:
    """Change a document before it is merged, masked and cut, or return None to leave it as it is.

    Return a changed copy, or a `Skip` to drop it. To add statements, yield them, with one such document
    or skip if you wish. Every plugin runs, in order, on what the one before left. The document's `id`
    must stay. The answer is kept until the document or the plugin changes, so it must not depend on the
    clock. Of a note or diary entry (`mode` is `direct`) only the labels are taken: its words stay.

    One that takes `chunk` is for slow or remote work. It is asked later, of each chunk, once secrets are
    masked and what was forgotten is cut, and never in a dry run. It gives statements, whose facts cite
    that drawer, and points. Its answer is kept by the chunk's text alone, until the plugin or its settings
    change, or else its `fingerprint` if it has one. If it raises `UnavailableError`, the text is stored
    all the same, and the next mine or `sync` asks again.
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

    Called once a chunk, before its hall is chosen; after a quick mine, once more with its vector.
    If every plugin passes, the room is `general`.
    The answer is kept until the document, the config or the plugin changes, so it must not depend
    on the clock or on earlier calls. `mode` is the miner's name, or `direct` for a note or diary entry.
    """


@hookspec(firstresult=True)
def palace_classify_hall(chunk: Chunk, wing: WingConfig, mode: str) -> str | Placement | None:
    """Name the hall for one chunk, or return None to let the next plugin decide.

    The halls are `facts`, `events`, `discoveries`, `preferences` and `advice`; a plugin may name
    others. If every plugin passes, the hall is `facts`. The answer is kept as a room's is.
    """


@hookspec(firstresult=True)
def palace_find_points(document: Document, mode: str) -> Iterable[Point] | None:
    """Name the sentences of a stored document that are worth remembering, or return None to pass.

    Called once a document, after its halls are chosen, and kept as they are. Decisions, digests, experts,
    closets and the wake-up are made of points. A drawer that gets none is not notable.
    """


@hookspec(firstresult=True)
def palace_divide_room(room: str, chunks: Sequence[Chunk]) -> Iterable[Rule] | None:
    """Propose topics for a room, each a rule that `divides` it, or return None to pass.

    Called by `palace init`, with the chunks that a mine would put there. They have no vectors.
    """


@hookspec
def palace_candidates(query: str) -> Iterable[Mapping[str, str | Sequence[str]]] | None:
    """Name kinds of drawer that must not be crowded out of a search, each by its labels, as for `where`.

    The best few of each kind become candidates too, however many others match better. Called once a
    search. A kind that the palace does not hold costs nothing.
    """


@hookspec
def palace_score(
    query: str, candidates: Sequence[Hit], weights: Mapping[str, float], terms: Callable[[str], list[str]]
) -> Mapping[str, Sequence[float]] | None:
    """Add to the candidates' scores: under each share's name, one number a candidate. None adds nothing.

    Called once a search, with every candidate in no order. Each has the core's own `score` and
    `explanation`, in which the best match by words has 1. A share may be negative. It orders the
    candidates that bear on the query, and brings in no others. If a plugin raises, the search warns
    and goes on without it. `terms` splits and stems a text as the word index does. `weights` has the
    query's terms, each with how telling it is in this palace; they add up to 1.
    """
