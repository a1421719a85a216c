"""`palace connect`."""

import shlex
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from palace_core import Palace, PalaceError, UsageError, json_text, printable
from palace_plugins.editors import clients
from palace_plugins.editors.clients import Client, Reach
from palace_plugins.editors.config_file import ConfigFile

Edits = dict[Path, Callable[[ConfigFile], None]]


def connect(
    palace: Palace,
    client: Annotated[Client, typer.Argument(help="The editor or app.")],
    scope: Annotated[
        Reach | None,
        typer.Option(
            help="This folder or every project. Default: project for claude-code and vscode, else user."
        ),
    ] = None,
    only_print: Annotated[bool, typer.Option("--print", help="Print what to paste; write nothing.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take palace out again.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Claude Code also gets hooks, which save each session and open it with the wake-up.

    A new set-up gets the six core tools. All else in the client's files is kept,
    and running it twice changes nothing.
    """
    if only_print and remove:
        raise UsageError(
            "--print shows what would be added, so it cannot go with --remove. Give one of them."
        )
    reach = scope or clients.usual_reach(client)
    where = [] if palace.path == Path.home() / ".palace" else ["--palace", palace.path.as_posix()]
    edits = _edits(client, reach, None if remove else where)
    files = _edited(edits, blank=True) if only_print else _written(edits, remove, quiet=as_json)
    by_hand = None
    if clients.server_file(client, reach) is None:
        start = [] if remove else ["--", *clients.launcher(), "mcp", *where, *clients.FEW_TOOLS]
        by_hand = shlex.join(
            ["claude", "mcp", "remove" if remove else "add", "--scope", "user", clients.SERVER, *start]
        )
    if as_json:
        outcomes = [
            {"path": file.path, **({"config": file.table()} if only_print else {"changed": file.changed})}
            for file in files
        ]
        print(json_text({"client": client, "scope": reach, "files": outcomes, "run": by_hand}, indent=2))
        return
    if only_print:
        _show(files)
    else:
        for file in files:
            done = "Removed palace from" if remove else "Added palace to"
            print(printable(f"{done if file.changed else 'Nothing to change in'} {file.path}"))
        if any(file.changed for file in files):
            print(f"Restart {client} for this to take effect.")
    if by_hand:
        print(printable(f"Claude Code keeps user-wide servers itself, so also run:\n  {by_hand}"))


def _edits(client: Client, reach: Reach, where: list[str] | None) -> Edits:
    edits: Edits = {}
    if path := clients.server_file(client, reach):
        edits[path] = partial(clients.set_server, client=client, where=where)
    if client is Client.CLAUDE_CODE:
        edits[clients.hooks_file(reach)] = partial(clients.set_hooks, where=where)
    return edits


def _edited(edits: Edits, blank: bool = False) -> list[ConfigFile]:
    files = [ConfigFile(path, blank=blank) for path in edits]
    for file in files:
        edits[file.path](file)
    return files


def _written(edits: Edits, remove: bool, quiet: bool) -> list[ConfigFile]:
    """No file is written unless all can be."""
    try:
        files = _edited(edits)
        for file in files:
            file.check_writable()
    except PalaceError as error:
        if not remove and not quiet:
            _show(_edited(edits, blank=True))
        by_hand = "take palace out by hand" if remove else "paste in what --print shows"
        raise PalaceError(f"{error}. Nothing was changed. Mend it and try again, or {by_hand}.") from None
    for file in files:
        file.save()
    return files


def _show(files: list[ConfigFile]) -> None:
    for file in files:
        print(printable(f"For {file.path}:"), file=sys.stderr, flush=True)
        print(printable(file.text.strip()), flush=True)
