"""Embedders and the reranker."""

from palace_core import Registry, hookimpl


@hookimpl
def palace_register(registry: Registry) -> None:
    registry.add_embedder("minilm", "palace_plugins.embedders.minilm:MiniLM")
    registry.add_embedder("hash", "palace_plugins.embedders.hashing:HashEmbedder")
