"""Ignore rules, applied as git applies them: the deepest `.gitignore` that has an opinion wins."""

from dataclasses import dataclass

from pathspec import GitIgnoreSpec

# Left out even where no .gitignore says so; a `!node_modules/` line brings one back.
_TOOL_FOLDERS = [
    "node_modules/",
    "__pycache__/",
    ".venv/",
    ".tox/",
    ".mypy_cache/",
    ".pytest_cache/",
    ".ruff_cache/",
    ".obsidian/",
    ".trash/",
]


@dataclass(frozen=True)
class IgnoreRules:
    layers: tuple[tuple[str, GitIgnoreSpec, str], ...] = ()
    """Deepest first: the folder that the patterns are relative to, the patterns, and the reason."""

    @classmethod
    def defaults(cls) -> "IgnoreRules":
        return cls((("", GitIgnoreSpec.from_lines(_TOOL_FOLDERS), "a tool's own folder"),))

    def extended(self, folder: str, patterns: str) -> "IgnoreRules":
        spec = GitIgnoreSpec.from_lines(line for line in patterns.split("\n") if _is_pattern(line))
        return IgnoreRules(((f"{folder}/" if folder else "", spec, "ignored by .gitignore"), *self.layers))

    def reason(self, path: str, is_dir: bool) -> str | None:
        for prefix, spec, reason in self.layers:
            ignored = spec.check_file(path.removeprefix(prefix) + ("/" if is_dir else "")).include
            if ignored is not None:
                return reason if ignored else None
        return None


def _is_pattern(line: str) -> bool:
    """git passes over a malformed line, where pathspec raises."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True
