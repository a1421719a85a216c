"""Reads what was said in a recording, from WebVTT and SubRip files."""

from palace_core import Registry, hookimpl


@hookimpl
def palace_register(registry: Registry) -> None:
    registry.add_parser("meeting", f"{__name__}.parser:MeetingParser")
    registry.add_parser("subtitles", f"{__name__}.parser:SubtitlesParser")
