"""`palace import jsonl` and `palace import markdown`."""

import json
import sys
from pathlib import Path
from typing import IO, Annotated

import typer
from pydantic import ValidationError

from palace_core import Entry, Palace, PalaceError, json_text, printable
from palace_plugins.exporters.lines import Reading
from palace_plugins.exporters.markdown import SIDECAR


def import_export(
    palace: Palace,
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="The file or folder that `palace export` wrote.")
    ],
    mined: Annotated[
        bool,
        typer.Option("--mined", help="From JSON lines, keep as notes the mined documents that are not here."),
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Notes, diaries, facts, aliases, tunnels, agents, the identity and corrections come back. What was
    mined comes back by mining its source. Nothing is overwritten, and importing twice changes nothing."""
    reading, failures = _read(path, Reading(mined))
    try:
        done = palace.take_in(reading.notes(), reading.memory())
    except ValidationError as error:
        raise PalaceError(f"{path}: {_reason(error)}. Mend it, and import again.") from None
    counts = {
        "notes and diary entries added": done.notes,
        "facts added": done.facts,
        "here already": done.known,
        "left out, as forgotten in this palace": done.forgotten,
        "mined drawers erased, as forgotten in that palace": done.erased,
        "mined drawers left out (mine their sources; if those are gone, add --mined)": reading.mined,
    }
    said = [f"  {what}: {count:,}" for at, (what, count) in enumerate(counts.items()) if count or at < 2]
    said += ["  identity.txt gained that palace's text"] * done.identity
    result = {**done.model_dump(), "mined": reading.mined, "failures": failures}
    print(json_text(result, indent=2) if as_json else printable("\n".join([f"From {path}:", *said])))
    for failure in failures:
        print(printable(f"error: {failure}"), file=sys.stderr)
    if failures:
        raise typer.Exit(1)


def _read(path: Path, reading: Reading) -> tuple[Reading, list[str]]:
    file = path / SIDECAR if path.is_dir() else path
    if not file.is_file():
        lacks = f"it has no {SIDECAR}. Export it again" if path.is_dir() else "no such file. Check the path"
        raise PalaceError(f"{path}: {lacks}.")
    failures, read = [], 0
    with _File(file).open_text() as stream:
        for number, text in enumerate(stream, 1):
            try:
                if text.strip():
                    reading.add(dict(json.loads(text)))
                    read += 1
            except (ValueError, TypeError, RecursionError) as error:
                if not read and number > 20:
                    break
                failures.append(f"{file}, line {number}: {_reason(error)}. Mend it, and import again.")
    if failures and not read:
        raise PalaceError(
            f"{path} is not what `palace export` writes. To read other files, use `palace mine`."
        )
    return reading, failures


def _reason(error: Exception) -> str:
    if isinstance(error, ValidationError):
        fault = error.errors()[0]
        return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
    return "it is not a JSON object" if isinstance(error, TypeError | json.JSONDecodeError) else str(error)


class _File(Entry):
    def __init__(self, file: Path) -> None:
        super().__init__(file.name, size=file.stat().st_size)
        self._file = file

    def open(self) -> IO[bytes]:
        return self._file.open("rb")
