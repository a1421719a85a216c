"""Options that commands share, and printing. Results go to stdout, all else to stderr."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from palace_core.api.decoding import decoded
from palace_core.api.model import HALLS, Drawer
from palace_core.api.report import Progress, some
from palace_core.api.results import Fact
from palace_core.api.text import json_text, printable

_KNOWN_SIZE = "{percentage:3.0f}%|{bar:20}| {elapsed}<{remaining} {desc}"
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Id = Annotated[
    str, typer.Argument(metavar="ID", help="A drawer's or document's id, or its first six characters.")
]
Fresh = Annotated[
    bool, typer.Option("--fresh", help="First take in what has changed in the sources on this machine.")
]
Limit = Annotated[int, typer.Option("--limit", "-n", min=1, metavar="N", help="At most this many.")]
Wing = Annotated[str | None, typer.Option(metavar="NAME", help="Only this wing.")]
Room = Annotated[str | None, typer.Option(metavar="NAME", help="Only this room.")]
Hall = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        autocompletion=lambda: list(HALLS),
        help="Only this hall: facts, events, discoveries, preferences or advice.",
    ),
]
Speaker = Annotated[
    str | None, typer.Option(metavar="NAME", help="Only drawers in which this person speaks.")
]
Since = Annotated[
    str | None,
    typer.Option(metavar="DATE", help="From this day, month or year on, or so long ago: 2025-03, 7d."),
]
Until = Annotated[
    str | None, typer.Option(metavar="DATE", help="Up to and including this day, month or year.")
]
Where = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=VALUE",
        help="Only with this label, as `palace labels` lists them. Repeat a name for either value.",
    ),
]
PathPattern = Annotated[
    list[str] | None,
    typer.Option(metavar="GLOB", help="Only these files, and commits that changed them: src/, '*.py'."),
]


def say(text: str = "") -> None:
    print(printable(text))


def answer(as_json: bool, result: object, text: str) -> None:
    """Print a result in one of its two forms."""
    if as_json:
        print(json_text(result, indent=2))
    elif text:
        say(text)


def complain(kind: str, message: str) -> None:
    print(printable(f"{kind}: {message}"), file=sys.stderr)


def styled(text: str, code: str) -> str:
    """Stored text made printable, and set off if stdout is a terminal."""
    plain = not sys.stdout.isatty() or os.environ.get("NO_COLOR") or not code
    return printable(text) if plain else f"\x1b[{code}m{printable(text)}\x1b[0m"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def words_alone(waiting: int) -> str:
    drawers = counted(waiting, "drawer")
    return f"Meaning is still to come for {drawers}; until the next mine or sync, only words are matched."


def caption(drawer: Drawer) -> str:
    where = drawer.source
    if drawer.page:
        where += f" p.{drawer.page}"
    elif drawer.line_start:
        where += f":{drawer.line_start}" + (
            f"-{drawer.line_end}" if drawer.line_end != drawer.line_start else ""
        )
    when = (drawer.date or "").replace("T00:00:00Z", "").replace("T", " ")[:16]
    who, place = some(list(drawer.speakers)), f"{drawer.wing}/{drawer.room}/{drawer.hall}"
    mark = drawer.superseded_by and f"(superseded by {drawer.superseded_by})"
    return "  ".join(filter(None, [where, place, who, when, drawer.id, mark]))


def fact_line(fact: Fact) -> str:
    bounds = (("from", fact.valid_from), ("until", fact.valid_to))
    window = " ".join(f"{word} {time[:10]}" for word, time in bounds if time)
    return "  ".join(filter(None, [f"{fact.subject} → {fact.predicate} → {fact.object}", window, fact.id]))


def text_or_stdin(text: str) -> str:
    return decoded(sys.stdin.buffer.read()) if text == "-" else text


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    with tqdm(
        leave=False,
        delay=0.5,
        miniters=0,
    ) as bar:

        def show(done: int, total: int, name: str) -> None:
            bar.total = total
            bar.bar_format = _KNOWN_SIZE if total else "{elapsed} {desc}"
            bar.set_description_str(printable(" ".join(name.split()))[-40:], refresh=False)
            bar.update(done - bar.n)

        yield show
