"""Embedders and the reranker."""

from palace_core import Registry, hookimpl


@hookimpl
def palace_register(registry: Registry) -> None:
    registry.add_embedder("minilm", "palace_plugins.embedders.minilm:MiniLM")
    registry.add_embedder("multilingual", "palace_plugins.embedders.multilingual:Multilingual")
    registry.add_embedder("hash", "palace_plugins.embedders.hashing:HashEmbedder")
    registry.add_embedder("openai", "palace_plugins.embedders.endpoint:OpenAIEmbedder")
    registry.add_embedder("sentence-transformers", "palace_plugins.embedders.transformer:SentenceTransformer")
    registry.add_embedder("dask", "palace_plugins.embedders.cluster:DaskEmbedder")
    registry.add_reranker("cross-encoder", "palace_plugins.embedders.transformer:CrossEncoder")
