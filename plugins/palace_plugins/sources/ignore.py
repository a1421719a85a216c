"""Ignore rules, applied as git applies them: the deepest `.gitignore` that has an opinion wins."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# Left out even where no .gitignore says so; a `!node_modules/` line brings one back.
_TOOL_CACHES = ("__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox", ".venv")
_TOOL_FOLDERS = frozenset([*_TOOL_CACHES, "node_modules", ".obsidian", ".trash"])


@dataclass(frozen=True)
class IgnoreRules:
    layers: "tuple[tuple[str, GitIgnoreSpec], ...]" = ()
    """Deepest first: the folder that the patterns are relative to, and the patterns."""
    lead: str = ""
    """What to put before a path, if the rules began above the root that it is relative to."""

    def seen_from(self, folder: str) -> "IgnoreRules":
        return IgnoreRules(self.layers, f"{folder}/")

    def extended(self, folder: str, patterns: str) -> "IgnoreRules":
        from pathspec import GitIgnoreSpec

        spec = GitIgnoreSpec.from_lines(line for line in patterns.split("\n") if _is_pattern(line))
        return IgnoreRules(((self.lead + (f"{folder}/" if folder else ""), spec), *self.layers), self.lead)

    def reason(self, path: str, is_dir: bool) -> str | None:
        for prefix, spec in self.layers:
            ignored = spec.check_file(
                (self.lead + path).removeprefix(prefix) + ("/" if is_dir else "")
            ).include
            if ignored is not None:
                return "ignored by .gitignore" if ignored else None
        return "a tool's own folder" if is_dir and path.rpartition("/")[2] in _TOOL_FOLDERS else None


def _is_pattern(line: str) -> bool:
    """git passes over a malformed line, where pathspec raises."""
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True
