"""Texts to vectors, through the catalog's cache and never with a second embedder's weights."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from palace_core.api.errors import PalaceError, PluginError, UnavailableError
from palace_core.api.model import Vectors
from palace_core.api.protocols import Embedder
from palace_core.api.text import digest, fitting_cuts, split_at
from palace_core.catalog import vectors
from palace_core.catalog.database import Catalog
from palace_core.catalog.sql import set_meta
from palace_core.host.blame import blamed
from palace_core.host.plugins import Plugins

T = TypeVar("T")
BATCH_TEXTS = 400
_CYRILLIC = re.compile("[\u0400-\u052f]{1,20}")


class Embedding:
    """An embedder, as the palace uses it. It is not made until a text needs it.

    Classifiers get this as their `embedder`, so their own texts are embedded only once, too.
    """

    def __init__(
        self, catalog: Catalog, plugins: Plugins, name: str, number: int, keeps: bool = True
    ) -> None:
        self.name, self.number = name, number
        self._catalog, self._plugins, self._keeps = catalog, plugins, keeps
        self._verified = False
        self.may_run = True
        """A quick mine only counts tokens."""

    @property
    def model(self) -> Embedder:
        found: Embedder = self._plugins.make("embedder", self.name)
        return found

    @property
    def fingerprint(self) -> str:
        return self._guarded(lambda: self.model.fingerprint)

    @property
    def max_tokens(self) -> int:
        return self._guarded(lambda: self.model.max_tokens)

    @property
    def batch_size(self) -> int:
        """How many texts to hand over at once. A cluster asks for more."""
        return max(BATCH_TEXTS, getattr(self.model, "batch_size", 0))

    def warm_up(self) -> None:
        with suppress(Exception):  # whoever needs the model next is told what is wrong
            getattr(self.model, "warm_up", lambda: None)()

    def count_tokens(self, text: str) -> int:
        return self.model.count_tokens(text)

    def size(self, text: str) -> int:
        """In tokens. But Cyrillic that the model spells out would be cut to scraps, so its words count."""
        tokens, spelt = self.count_tokens(text), 0 if text.isascii() else len(_CYRILLIC.findall(text))
        if not spelt:
            return tokens
        rest = self.count_tokens(_CYRILLIC.sub(" ", text))
        return rest + spelt if tokens - rest > 3 * spelt else tokens

    def readable(self, text: str) -> float:
        """The share of a text that the model has words for."""
        return float(getattr(self.model, "readable", lambda _: 1.0)(text))

    def embed(self, texts: Sequence[str]) -> Vectors:
        hashes = [digest(text) for text in texts]
        with self._catalog.read() as db:
            found = vectors.known(db, self.number, hashes)
        fresh = self.compute({key: text for key, text in zip(hashes, texts, strict=True) if key not in found})
        if fresh and self._keeps:
            with self._catalog.write() as db:
                vectors.keep(db, self.number, fresh)
        return vectors.matrix([found.get(key) or fresh[key] for key in hashes])

    def compute(self, texts: Mapping[str, str]) -> dict[str, bytes]:
        """Embed texts, given by their hashes, into the form that the catalog keeps."""
        if not texts:
            return {}
        if not self.may_run:
            raise UnavailableError("a quick mine does not run the model.")
        self.verify()
        return dict(zip(texts, vectors.packed(self.run(list(texts.values()))), strict=True))

    def run(self, texts: Sequence[str]) -> Vectors:
        """A text that is too long for the model (cut for another, or a query) is the mean of its parts."""
        import numpy as np

        limit = self.max_tokens
        parts = self._guarded(lambda: [split_at(t, fitting_cuts(t, limit, self.count_tokens)) for t in texts])
        flat = [part for text in parts for part in text]
        rows = self._guarded(lambda: np.asarray(self.model.embed(flat), dtype=np.float32))
        if rows.ndim != 2 or len(rows) != len(flat) or not np.isfinite(rows).all():
            plugin = self._plugins.find("embedder", self.name).plugin
            raise PluginError(f"{plugin.label} must return one row of finite numbers for each text.")
        sums: Vectors = np.add.reduceat(rows, np.cumsum([0, *map(len, parts[:-1])]))
        sums /= np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9)
        return sums

    def verify(self) -> None:
        """Record the embedder of a new palace; refuse one that differs from the recorded."""
        if self._verified:
            return
        fingerprint = self.fingerprint
        with self._catalog.read() as db:
            recorded = vectors.fingerprint(db, self.number)
        if recorded is None and self._keeps:
            with self._catalog.write() as db:
                if vectors.record_embedder(db, self.number, fingerprint):
                    set_meta(db, "embedder", self.name)
                recorded = vectors.fingerprint(db, self.number)
        if recorded not in (None, fingerprint):
            raise PalaceError(
                f'this palace\'s vectors were made by {recorded}, but the embedder "{self.name}" is now'
                f" {fingerprint}, and the two cannot be mixed. Undo the change to its settings, or run"
                f" `palace reindex --embedder {self.name}`."
            )
        self._verified = True

    def _guarded(self, call: Callable[[], T]) -> T:
        with blamed(self._plugins.find("embedder", self.name).plugin, "to embed"):
            return call()
