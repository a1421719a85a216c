"""Ways out of the palace that need no other program."""

from palace_core import Registry, hookimpl


@hookimpl
def palace_register(registry: Registry) -> None:
    registry.add_exporter("jsonl", "palace_plugins.exporters.jsonl:JsonLines")
    registry.add_exporter("markdown", "palace_plugins.exporters.markdown:MarkdownTree")
