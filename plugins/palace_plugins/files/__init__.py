"""Parsers for the files of a project or a folder of notes."""

from palace_core import Registry, hookimpl


@hookimpl
def palace_register(registry: Registry) -> None:
    registry.add_parser("text", f"{__name__}.text:TextParser")
    registry.add_parser("markdown", f"{__name__}.markdown:MarkdownParser")
    registry.add_parser("rst", f"{__name__}.rst:RstParser")
    registry.add_parser("unreadable", f"{__name__}.unreadable:UnreadableParser")
