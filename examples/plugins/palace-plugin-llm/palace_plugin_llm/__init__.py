"""Asks a local language model to choose rooms."""

from palace_core import Registry, hookimpl


@hookimpl
def palace_register(registry: Registry) -> None:
    registry.add_hooks("llm", "palace_plugin_llm.classifier:LlmClassifier")
