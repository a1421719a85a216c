"""Mines mail from mbox files, a document a thread."""

from palace_core import Registry, hookimpl


@hookimpl
def palace_register(registry: Registry) -> None:
    registry.add_parser("mbox", "palace_plugin_mbox.parser:MboxParser")
