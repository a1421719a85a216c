"""Finds the points of a batch of documents once, for the three classifiers that go by them."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import groupby
from threading import local

from palace_core import Chunk, Document, Embedder, Point
from palace_plugins.classifiers.network import network, vector_helps
from palace_plugins.classifiers.reading import Sentence, is_commit, read
from palace_plugins.classifiers.records import points_of_commit, points_of_document
from palace_plugins.classifiers.repository import points_of_repository
from palace_plugins.classifiers.talk import points_of_talk

_NO_PROSE = re.compile(
    r"(?i)\.(?:csv|tsv|xlsx|ods|log|ya?ml|toml|json|ini|cfg|lock|xml)$"
    r"|(?:^|/)(?:licen[cs]e|copying|notice|authors)[^/]{0,12}$"
)
_batch = local()
Judged = dict[int, tuple[Document, list[Point]]]
"""By a document's identity. The document is held, so that its identity cannot pass to another."""


def prepare(chunks: Sequence[Chunk], embedder: Embedder) -> None:
    helpful: dict[int, list[Chunk]] = defaultdict(list)
    for chunk in chunks:
        if (
            chunk.vector is not None
            and len(chunk.turns) <= 1
            and is_prose(chunk.document)
            and vector_helps(chunk.text)
        ):
            helpful[id(chunk.document)].append(chunk)
    # Asked only when there are vectors: a dry run must not make the embedder download its model.
    are_known = helpful and embedder.fingerprint == network().embedder
    documents = list({id(chunk.document): chunk.document for chunk in chunks}.values())
    # Not yet: a batch that is filed by its words alone may never ask.
    _batch.judged = cache(partial(_judged, documents, helpful if are_known else {}))


def points_of(document: Document) -> list[Point]:
    """In the order of their starts."""
    judged: Judged = getattr(_batch, "judged", dict)()
    return (judged if id(document) in judged else _judged([document], {}))[id(document)][1]


def is_prose(document: Document) -> bool:
    return not document.language and (bool(document.turns) or not _NO_PROSE.search(document.source))


def _judged(documents: Sequence[Document], helpful: Mapping[int, Sequence[Chunk]]) -> Judged:
    prose = [document for document in documents if is_prose(document)]
    found = {
        id(prose[number]): _points(prose[number], [sentence for _, sentence in its if sentence.is_prose])
        for number, its in groupby(read(prose, helpful), key=lambda pair: pair[0])
    }
    return {
        id(each): (each, found[id(each)] if id(each) in found else _points(each, [])) for each in documents
    }


def _points(document: Document, sentences: Sequence[Sentence]) -> list[Point]:
    if is_commit(document):
        points = list(points_of_commit(sentences))
    elif document.turns:
        points = points_of_talk(document, sentences)
    else:
        points = [*points_of_document(document, sentences), *points_of_repository(document, sentences)]
    return sorted(points, key=lambda point: point.start)
