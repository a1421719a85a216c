"""Where each client keeps its config, and what palace puts there."""

import os
import re
import shlex
import sys
import sysconfig
from enum import StrEnum
from itertools import pairwise
from pathlib import Path
from typing import Any

from palace_core import PalaceError, UsageError
from palace_plugins.editors.config_file import ConfigFile

FEW_TOOLS = ("--tools", "core")
SERVER = "palace"
HOOKS = {
    "SessionStart": "session-start",
    "Stop": "stop",
    "PreCompact": "precompact",
    "SessionEnd": "session-end",
}
_OUR_HOOK = re.compile(r"(?<![\w-])palace(?:_core|\.exe)?['\"]? (?:--palace .+ )?hook [a-z]")
_OUR_SERVER = re.compile(r"(?<![a-z])palace", re.IGNORECASE)


class Client(StrEnum):
    CLAUDE_CODE = "claude-code"
    CLAUDE_DESKTOP = "claude-desktop"
    CURSOR = "cursor"
    VSCODE = "vscode"
    CODEX = "codex"


class Reach(StrEnum):
    PROJECT = "project"
    USER = "user"


def usual_reach(client: Client) -> Reach:
    return Reach.PROJECT if client in (Client.CLAUDE_CODE, Client.VSCODE) else Reach.USER


def server_file(client: Client, reach: Reach) -> Path | None:
    """None for Claude Code's user-wide servers, which only its own command may write."""
    if reach is Reach.USER:
        return {
            Client.CLAUDE_DESKTOP: _applications() / "Claude/claude_desktop_config.json",
            Client.CURSOR: Path.home() / ".cursor/mcp.json",
            Client.VSCODE: _applications() / "Code/User/mcp.json",
            Client.CODEX: _folder("CODEX_HOME", ".codex") / "config.toml",
        }.get(client)
    if client is Client.CLAUDE_DESKTOP:
        raise UsageError("claude-desktop has no config for one project. Leave out --scope.")
    names = {Client.CLAUDE_CODE: ".mcp.json", Client.CODEX: ".codex/config.toml"}
    return Path.cwd() / names.get(client, f".{client}/mcp.json")


def hooks_file(reach: Reach) -> Path:
    folder = _folder("CLAUDE_CONFIG_DIR", ".claude") if reach is Reach.USER else Path.cwd() / ".claude"
    return folder / "settings.json"


def launcher() -> list[str]:
    """What starts this installation without a PATH, which desktop apps lack."""
    for folder in (sysconfig.get_path("scripts"), Path(sys.argv[0]).absolute().parent):
        if (script := Path(folder, "palace.exe" if os.name == "nt" else "palace")).is_file():
            return [script.as_posix()]
    return [Path(sys.executable).as_posix(), "-P", "-m", "palace_core"]


def set_server(file: ConfigFile, client: Client, where: list[str] | None) -> None:
    """Add the server with the options `where`, or with None remove it. A user's additions to it stay."""
    keys = [{Client.VSCODE: "servers", Client.CODEX: "mcp_servers"}.get(client, "mcpServers"), SERVER]
    old = file.table(*keys)
    arguments = [str(word) for word in old["args"]] if isinstance(old.get("args"), list) else []
    if old and not _OUR_SERVER.search(" ".join([str(old.get("command")), *arguments])):
        if where is None:
            return None
        raise PalaceError(f'{file.path} has another server that is called "{SERVER}"')
    if where is None:
        return file.put(keys, None)
    command, *start = launcher()
    entry = {
        "command": command,
        "args": [*start, "mcp", *where, *(_own_options(arguments) if old else FEW_TOOLS)],
    }
    for key, value in ({"type": "stdio", **entry} if client is Client.VSCODE else entry).items():
        file.put([*keys, key], value)
    return None


def set_hooks(file: ConfigFile, where: list[str] | None) -> None:
    """Add Claude Code's hooks with the options `where`, or with None remove them."""
    for event, name in HOOKS.items():
        groups = file.table("hooks").get(event, [])
        if not isinstance(groups, list):
            raise PalaceError(f"{file.path}: hooks.{event} is not a list")
        command = shlex.join([*launcher(), "hook", name, *(where or ())])
        ours = [hook["command"] for group in groups for hook in _handlers(group) if _is_ours(hook)]
        if ours == ([] if where is None else [command]):
            continue
        kept = []
        for group in groups:
            others = [hook for hook in _handlers(group) if not _is_ours(hook)]
            if others == _handlers(group):
                kept.append(group)
            elif others:
                kept.append({**group, "hooks": others})
        if where is not None:
            # Not `async`: `claude -p` kills such hooks as it exits, perhaps before they have queued anything.
            kept.append({"hooks": [{"type": "command", "command": command, "timeout": 10}]})
        file.put(["hooks", event], kept or None)


def _handlers(group: Any) -> list[Any]:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    return hooks if isinstance(hooks, list) else []


def _is_ours(hook: Any) -> bool:
    return isinstance(hook, dict) and bool(_OUR_HOOK.search(str(hook.get("command"))[:5000]))


def _own_options(arguments: list[str]) -> list[str]:
    """What the user wrote after `mcp`, such as `--read-only`."""
    start = next((at for at, word in enumerate(arguments) if word in ("mcp", "palace_core.mcp_server")), None)
    after = [] if start is None else arguments[start:]
    return [word for before, word in pairwise(after) if "--palace" not in (before, word.partition("=")[0])]


def _folder(variable: str, in_home: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / in_home).expanduser().absolute()


def _applications() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support"
    return _folder("APPDATA", "AppData/Roaming") if os.name == "nt" else _folder("XDG_CONFIG_HOME", ".config")
