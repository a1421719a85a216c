"""Switching a palace's embedder or store. Searches use the old one until the last step."""

from palace_core.catalog import lookup, vectors
from palace_core.catalog.database import drop_store_tokens, get_meta, set_meta, value
from palace_core.parts import Parts
from palace_core.pipeline.embed import Embedding
from palace_core.pipeline.report import Progress
from palace_core.results import Reindexed


def reindex(parts: Parts, embedder: str | None, store: str | None, progress: Progress | None) -> Reindexed:
    """With neither name, this rebuilds the present store."""
    parts.plugins.check_settings(parts.config)
    for kind, name in (("embedder", embedder), ("store", store)):
        if name:
            parts.plugins.make(kind, name)
    parts.catalog.create()
    for kind, name in (("embedder", embedder), ("store", store)):
        if name and kind in parts.config.model_fields_set:
            # From here on the catalog alone says which is in use, so no crash can leave the two at odds.
            with parts.catalog.write() as db:
                set_meta(db, kind, get_meta(db, kind) or getattr(parts.config, kind))
            parts.configure(kind, None)
    embedded = _switch_embedder(parts, embedder, progress) if embedder else 0
    embedded += parts.embed_missing(parts.embedding(), progress=progress)
    old, new = parts.feed(), parts.feed(store)
    with parts.catalog.read() as db:
        drawers = lookup.drawers_in(db)
    if new is old:
        new.sync(lag=0, rebuild=not embedder)
    elif drawers:
        new.adopt()
        old.discard()
    else:
        with parts.catalog.write() as db:
            set_meta(db, "store", new.name)
    return Reindexed(embedder=parts.embedding().name, store=new.name, drawers=drawers, embedded=embedded)


def _switch_embedder(parts: Parts, name: str, progress: Progress | None) -> int:
    fingerprint = Embedding(parts.catalog, parts.plugins, name, 0).fingerprint
    with parts.catalog.write() as db:
        db.execute("INSERT OR IGNORE INTO embedders (fingerprint) VALUES (?)", (fingerprint,))
        number = value(db, "SELECT n FROM embedders WHERE fingerprint = ?", fingerprint)
        set_meta(db, "embedder", get_meta(db, "embedder") or name)
    # Each batch is committed, so a second run goes on where the first stopped.
    embedded = parts.embed_missing(Embedding(parts.catalog, parts.plugins, name, number), progress=progress)
    with parts.catalog.write() as db:
        if number != vectors.active_embedder(db):
            drop_store_tokens(db)
            db.execute("DELETE FROM vectors WHERE embedder != ?", (number,))
        set_meta(db, "active_embedder", str(number))
        set_meta(db, "embedder", name)
    return embedded
