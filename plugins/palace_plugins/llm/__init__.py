"""Dated facts and decisions from a language model, if the user has named one."""

from palace_core import Registry, hookimpl


@hookimpl
def palace_register(registry: Registry) -> None:
    registry.add_hooks("llm", f"{__name__}.enricher:Enricher")
