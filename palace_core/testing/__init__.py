"""The kit for plugin authors. In `conftest.py`: `pytest_plugins = ["palace_core.testing"]`."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack

import pytest

from palace_core.palace import Palace

pytest.register_assert_rewrite("palace_core.testing.conformance")

from palace_core.testing.conformance import EmbedderConformance, ParserConformance, StoreConformance  # noqa: E402

__all__ = ["EmbedderConformance", "ParserConformance", "StoreConformance", "make_palace", "palace"]


@pytest.fixture
def make_palace(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[..., Palace]]:
    """Makes throwaway palaces: `make_palace(plugins=[...], store="mine", settings={...})`.

    Other keywords are keys of `config.json`. The embedder is `hash`, which is quick and needs no model.
    """
    with ExitStack() as closer:

        def make(plugins: Iterable[object] = (), **config: object) -> Palace:
            folder = tmp_path_factory.mktemp("palace")
            (folder / "config.json").write_text(
                json.dumps({"embedder": "hash", "store": "exact", **config}), "utf-8"
            )
            return closer.enter_context(Palace(folder, plugins=plugins))

        yield make


@pytest.fixture
def palace(make_palace: Callable[..., Palace]) -> Palace:
    """An empty palace with every installed plugin."""
    return make_palace()
