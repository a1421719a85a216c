"""Stores, which answer vector queries."""

from palace_core import Registry, hookimpl


@hookimpl
def palace_register(registry: Registry) -> None:
    registry.add_store("exact", "palace_plugins.stores.exact:ExactStore")
    registry.add_store("chroma", "palace_plugins.stores.chroma:ChromaStore")
    registry.add_store("chroma-server", "palace_plugins.stores.chroma_server:ChromaServerStore")
    registry.add_store("pgvector", "palace_plugins.stores.postgres:PgvectorStore")
