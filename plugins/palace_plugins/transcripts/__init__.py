"""Parsers for the logs of coding tools, and for conversations saved as text."""

from palace_core import Registry, hookimpl


@hookimpl
def palace_register(registry: Registry) -> None:
    registry.add_parser("claude-code", f"{__name__}.claude_code:ClaudeCodeParser")
    registry.add_parser("codex", f"{__name__}.codex:CodexParser")
    registry.add_parser("gemini-cli", f"{__name__}.gemini_cli:GeminiCliParser")
    registry.add_parser("side-files", f"{__name__}.side_files:SideFileParser")
    registry.add_parser("transcript", f"{__name__}.plain:TranscriptParser")
