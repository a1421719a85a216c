"""The working parts of one open palace, which `Palace` hands to the code that does each job."""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from palace_core.catalog import vectors
from palace_core.catalog.database import Catalog, get_meta
from palace_core.config import PalaceConfig, WingConfig, read_palace_config, with_value, write_palace_config
from palace_core.errors import PalaceError, UnavailableError
from palace_core.pipeline.embed import Embedding
from palace_core.pipeline.report import MineReport, Progress
from palace_core.plugins import Plugins
from palace_core.protocols import Miner

if TYPE_CHECKING:
    from palace_core.pipeline.filer import Filer
    from palace_core.pipeline.store import StoreFeed

# A long mine feeds the store as it goes, so that searches meanwhile have little to scan.
_FEED_EVERY = 25_000


class Parts:
    def __init__(self, folder: Path, extra_plugins: Iterable[object]) -> None:
        self.catalog = Catalog(folder)
        self._extra_plugins = list(extra_plugins)
        self._feeds: dict[str, StoreFeed] = {}

    @cached_property
    def config(self) -> PalaceConfig:
        return read_palace_config(self.catalog.folder)

    @cached_property
    def plugins(self) -> Plugins:
        return Plugins(self.config, self._own_plugins())

    def _own_plugins(self) -> list[object]:
        files = (self.catalog.folder / "plugins").glob("*.py")
        return [*self._extra_plugins, *sorted(file for file in files if file.name[0] not in "._")]

    def blank_twin(self, folder: Path) -> "Parts":
        """An empty palace with this one's config, embedder and plugins."""
        twin = Parts(folder, self._own_plugins())
        twin.config = self.config.model_copy(update={"embedder": self.embedding().name})
        return twin

    def configure(self, key: str, value: object) -> None:
        self.check_format()
        config = with_value(read_palace_config(self.catalog.folder), key, value)
        if key.startswith("settings") and value is not None:
            self.plugins.check_settings(config)
        if key in ("embedder", "store") and isinstance(value, str):
            self._check_choice(key, value)
        write_palace_config(self.catalog.folder, config)
        self.close()

    def embedding(self, keeps: bool = True) -> Embedding:
        """Looked up each time: another process may have switched it."""
        return Embedding.active(self.catalog, self.plugins, self.config, keeps and self.catalog.writable)

    def feed(self, name: str | None = None) -> "StoreFeed":
        from palace_core.pipeline.store import StoreFeed

        with self.catalog.read() as db:
            name = name or get_meta(db, "store") or self.config.store
        return self._feeds.setdefault(name, StoreFeed(self.catalog, self.plugins, name))

    def filer(self, config: WingConfig, mode: str, miner: Miner, report: MineReport) -> "Filer":
        from palace_core.pipeline.filer import Filer

        fed = 0

        def feed_store() -> None:
            nonlocal fed
            if not report.dry_run and report.embedded - fed >= _FEED_EVERY:
                fed = report.embedded
                with suppress(UnavailableError):
                    self.feed().sync()

        embedding = self.embedding(keeps=not report.dry_run)
        return Filer(self.catalog, self.plugins, embedding, config, mode, miner, report, feed_store)

    def masked(self, text: str) -> str:
        from palace_core.pipeline.secrets import masked

        return masked(text) if self.config.mask_secrets else text

    def check_format(self) -> None:
        """Raise if the palace is a newer release's, before any of its files is written."""
        with self.catalog.read():
            pass

    def check_config(self) -> None:
        self.plugins.check_settings(self.config)
        for kind in ("embedder", "store"):
            self._check_choice(
                kind, getattr(self.config, kind) if kind in self.config.model_fields_set else None
            )

    def _check_choice(self, kind: str, asked: str | None) -> None:
        with self.catalog.read() as db:
            recorded = get_meta(db, kind)
        self.plugins.find(kind, asked or recorded or getattr(self.config, kind))
        if asked and recorded not in (None, asked):
            raise PalaceError(
                f'this palace was built with the {kind} "{recorded}", so config.json cannot name "{asked}".'
                f" Nothing was changed. To switch, run `palace reindex --{kind} {asked}`."
            )

    def catch_up(self, report: MineReport, embed: bool = True) -> None:
        """Embed and index whatever is waiting. A server that is down only delays this."""
        from palace_core.upkeep.scrub import scrub

        try:
            scrub(self.catalog)
        except PalaceError as error:
            report._warn(f"forgotten text is not yet erased from the disk: {error}")
        try:
            if embed:
                report.embedded += self.embed_missing(self.embedding(), queued_only=True)
            self.feed().sync()
        except UnavailableError as error:
            report._warn(f"{error} Nothing is lost: searches use the catalog, and the next mine tries again.")

    def embed_missing(
        self, embedding: Embedding, queued_only: bool = False, progress: Progress | None = None
    ) -> int:
        """Give a vector to each drawer that has none by this embedder. Return how many texts that took."""
        queued = "store_queue q CROSS JOIN drawers d ON d.id = q.drawer" if queued_only else "drawers d"
        with self.catalog.read() as db:
            sql = (
                f"SELECT min(d.id) FROM {queued} LEFT {vectors.JOIN}"
                " WHERE v.rowid IS NULL GROUP BY d.text_hash"
            )
            missing = [row[0] for row in db.execute(sql, (embedding.number,))]
        step = embedding.batch_size if missing else 1
        for at in range(0, len(missing), step):
            with self.catalog.read() as db:
                batch = json.dumps(missing[at : at + step])
                sql = "SELECT text_hash, text FROM drawers WHERE id IN (SELECT value FROM json_each(?))"
                texts = {row[0]: row[1] for row in db.execute(sql, (batch,))}
            fresh = embedding.compute(texts)
            with self.catalog.write() as db:
                vectors.keep(db, embedding.number, fresh)
            if progress:
                progress(at + len(texts), len(missing), "embedding")
        return len(missing)

    def close(self) -> None:
        """The parts can be used again after this, and then read the config and the plugins afresh."""
        self.__dict__.pop("config", None)
        while self._feeds:
            self._feeds.popitem()[1].close()
        if "plugins" in self.__dict__:
            self.__dict__.pop("plugins").shut_down()
        self.catalog.close()
