"""What a user might do next, given what was just mined."""

from collections.abc import Iterator, Sequence

from palace_core.api.report import MineReport
from palace_core.catalog import lookup
from palace_core.catalog.database import Catalog
from palace_core.catalog.terms import language_in
from palace_core.index.embedding import Embedding

_FEWEST, _SAMPLED = 5, 100


def advice(catalog: Catalog, embedding: Embedding, reports: Sequence[MineReport]) -> Iterator[str]:
    filed = sum(count for report in reports for rooms in report.rooms.values() for count in rooms.values())
    if filed < _FEWEST or not (better := getattr(embedding.model, "for_other_languages", None)):
        return
    with catalog.read() as db:
        texts = lookup.sample_of_latest(db, filed, _SAMPLED)
    if 2 * sum(map(_is_not_english, texts)) > len(texts):
        yield (
            f'Most of this is not in English, which is all that the model "{embedding.name}" reads. It is'
            f" found by its words; for its meaning too, run `palace reindex --embedder {better}`."
        )


def _is_not_english(text: str) -> bool:
    """A Chinese character says as much as several letters do."""
    letters = "".join(filter(str.isalpha, text))
    return 5 * len(letters.encode("ascii", "ignore")) < 4 * len(letters) or bool(language_in(text))
