"""Claims what coding tools keep beside their transcripts, so that no mode mines it as notes."""

import re
from collections.abc import Iterator

from palace_core import Entry, Parsed, Skip

_REASON = "a coding tool's credentials, settings or bookkeeping"
_CREDENTIALS = re.compile(r'"(?:OPENAI_API_KEY|claudeAiOauth|refresh_token)"\s*:')
_BY_CONTENT = {
    "auth.json": _CREDENTIALS,
    ".credentials.json": _CREDENTIALS,
    "oauth_creds.json": _CREDENTIALS,
    "history.jsonl": re.compile(r'"pastedContents"\s*:|"session_id"\s*:[^\n]{1,80}"ts"\s*:'),
    "sessions-index.json": re.compile(r'"sessionId"\s*:'),
}
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# A tool's home is known by a transcript at its usual place below, since the folder may be renamed.
_HOMES = (
    (
        ("projects", ".*", rf"{_UUID}\.jsonl"),
        ".credentials.json history.jsonl settings.json settings.local.json stats-cache.json backups cache"
        " debug file-history ide paste-cache plugins session-env shell-snapshots statsig telemetry todos",
    ),
    (
        ("sessions", r"\d+", r"\d+", r"\d+", "rollout-.*"),
        "auth.json history.jsonl session_index.jsonl config.toml version.json models_cache.json"
        " internal_storage.json log shell_snapshots tmp",
    ),
    (("(?:archived_)?sessions", "rollout-.*"), "auth.json history.jsonl config.toml log"),
    (
        ("tmp", ".*", "chats", "session-.*"),
        "oauth_creds.json google_accounts.json installation_id settings.json projects.json state.json"
        " trustedfolders.json mcp-oauth-tokens.json history",
    ),
    (("chats", r"session-\d{4}-.*"), ".project_root logs.json shell_history checkpoints tool-outputs"),
    ((rf"{_UUID}\.jsonl",), "sessions-index.json"),
)
_PLACES = [(place, frozenset(names.split())) for place, names in _HOMES]


class SideFileParser:
    kind = "chats"

    def sniff(self, entry: Entry) -> float:
        return 0.97 if _is_side_file(entry) else 0.0

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        yield Skip(path=entry.path, reason=_REASON)


def side_file(entry: Entry) -> Skip | None:
    """For a parser that `--format` forced on a whole folder, where nothing was sniffed."""
    above: Entry | None = entry
    while above and not _is_side_file(above):
        above = above.parent
    return Skip(path=entry.path, reason=_REASON) if above else None


def _is_side_file(entry: Entry) -> bool:
    name, folder = entry.name.lower(), entry.parent
    if name.startswith("agent-") and name.endswith(".meta.json"):
        return True
    if name in _BY_CONTENT and not entry.is_dir and _BY_CONTENT[name].search(entry.head):
        return True
    if folder is None:
        return False
    if name == "tool-results":
        has_transcript = folder.parent and folder.parent.child(f"{folder.name}.jsonl")
        is_session = has_transcript or folder.child("subagents") or re.fullmatch(_UUID, folder.name.lower())
        return bool(is_session) or any(child.name.startswith("toolu_") for child in entry.children())
    return any(name in names and _holds(folder, place) for place, names in _PLACES)


def _holds(folder: Entry, place: tuple[str, ...]) -> bool:
    found = (c for c in folder.children() if not c.skip and re.fullmatch(place[0], c.name, re.I))
    return any(len(place) == 1 or (child.is_dir and _holds(child, place[1:])) for child in found)
