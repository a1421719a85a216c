"""Lets each plugin in turn change a parsed document, drop it, or say what it states."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial
from itertools import accumulate
from typing import Any

from pydantic import BaseModel

from palace_core.api.errors import PalaceError
from palace_core.api.model import Document, Section, Skip, Statement, Turn
from palace_core.api.report import MineReport, Removal
from palace_core.catalog import documents, saving
from palace_core.catalog.database import Catalog
from palace_core.catalog.documents import Record
from palace_core.catalog.sql import Db
from palace_core.host.blame import blamed
from palace_core.host.hooks import Hooks
from palace_core.pipeline.items import Arrival, Change, Input, failure
from palace_core.pipeline.parse.merge import with_text_as_turn
from palace_core.pipeline.snapshots import is_blank


def enrich(
    items: Iterable[Input], catalog: Catalog, hooks: Hooks, mode: str, report: MineReport
) -> Iterator[Input]:
    for item in items:
        if not isinstance(item, Arrival) or item.unenriched:
            yield item
            continue
        if item.document.turns and item.document.text:
            item = replace(item, document=with_text_as_turn(item.document))
        try:
            document, stated, skips = enriched(item.document, hooks, mode)
        except PalaceError as error:
            report._note(failure(item.record, item.document, error))
            continue
        if item.record.kind in ("note", "diary"):
            labelled = item.document.with_labels(document.labels if document else {})
            yield replace(item, document=labelled, unenriched=item.document)
            continue
        for skip in skips:
            report._note(skip)
        if document:
            yield replace(
                item, document=document, statements=[*item.statements, *stated], unenriched=item.document
            )
        elif item.record.lasting or item.record.kind == "snapshot":  # any other is swept, as a file that left
            yield from _dropped(item, catalog, report)


def enriched(
    document: Document, hooks: Hooks, mode: str
) -> tuple[Document | None, list[Statement], list[Skip]]:
    """The document is None if a plugin dropped it."""
    stated: list[Statement] = []
    skips: list[Skip] = []
    doing = f"to enrich {document.source}"
    for hook, ask in hooks.each("palace_enrich"):
        answer = None if hook.enriches_chunks else ask(doing, document=document, mode=mode, chunk=None)
        if answer is None or answer is document:
            continue
        with blamed(hook.plugin, doing):
            changed, statements, left_out = _sorted_out(answer, document)
        stated += statements
        skips += left_out
        if any(not skip.part for skip in left_out):
            return None, [], skips
        if is_blank(document := changed):
            return None, [], [*skips, Skip(path=document.source, reason=f'emptied by "{hook.name}"')]
    return document, stated, skips


def _sorted_out(answer: Any, was: Document) -> tuple[Document, list[Statement], list[Skip]]:
    given = [answer] if isinstance(answer, BaseModel | str | Mapping) else list(_with_returned(answer))
    if wrong := [each for each in given if not isinstance(each, Document | Statement | Skip)]:
        raise TypeError(f"it gave {type(wrong[0]).__name__}, not a Document, Skip or Statement")
    now, *more = [each for each in given if isinstance(each, Document)] or [was]
    if more or now.id != was.id:
        raise ValueError("it must give one document, with the id that it had")
    statements = [each for each in given if isinstance(each, Statement)]
    return _checked(now, was), statements, [each for each in given if isinstance(each, Skip)]


def _with_returned(answer: Any) -> Iterator[object]:
    """A hook that yields statements may well end in `return document`."""
    if (returned := (yield from answer)) is not None:
        yield returned


def _checked(now: Document, was: Document) -> Document:
    """`model_copy` checks nothing, so what it changed is checked here."""
    known = {id(turn) for turn in was.turns}
    turns = [turn if id(turn) in known else Turn(**dict(turn)) for turn in now.turns]
    named = {"source": now.source or was.source, "format": now.format or was.format}
    now = Document(**{**dict(now), **named, "turns": turns})
    if now.turns and now.text and now.text != was.text:
        raise ValueError("a conversation's words are in its turns, so change those and not its text")
    return now if now.text == was.text else _realigned(now, was)


def _realigned(now: Document, was: Document) -> Document:
    """Sections that were left as they were follow their lines. If lines came or went, none is numbered."""
    old, new = was.text.split("\n"), now.text.split("\n")
    now = now.model_copy(update={"extracted": now.extracted or len(old) != len(new)})
    if not now.sections or now.sections != was.sections:
        return now
    was_at, now_at = (list(accumulate((len(line) + 1 for line in text), initial=0)) for text in (old, new))
    lines = list(range(len(old)))
    for _, first, last, start, end in (
        SequenceMatcher(None, old, new).get_opcodes() if len(old) != len(new) else ()
    ):
        lines[first:last] = [min(start + step, end) for step in range(last - first)]

    def moved(section: Section) -> Section:
        line = min(bisect_right(was_at, section.start), len(old)) - 1
        start = now_at[lines[line]] + (section.start - was_at[line]) * (
            new[lines[line] : lines[line] + 1] == [old[line]]
        )
        return section.model_copy(update={"start": min(start, len(now.text))})

    return now.model_copy(update={"sections": tuple(map(moved, now.sections))})


def _dropped(arrival: Arrival, catalog: Catalog, report: MineReport) -> Iterator[Change]:
    """What an earlier mine stored goes too, unless the palace has the last copy of some of it."""
    with catalog.read() as db:
        if not (old := documents.record(db, arrival.record.id)):
            return
        held = {each.turn.id for each in documents.held_turns(db, old.id) if each.turn.text}
        source, drawers = documents.size(db, old.id)
    here = {turn.id for turn in arrival.document.turns}
    if held <= here if old.kind == "snapshot" else old.digest == arrival.record.digest:
        report._removed(Removal(path=source, wing=old.wing, drawers=drawers))
        yield Change(partial(_withdraw, record=old))
    else:
        report._warn(f"{source} is dropped now, but kept from an earlier mine. `palace forget` erases it.")


def _withdraw(db: Db, record: Record) -> None:
    if documents.records(db, id=record.id, revision=record.revision):
        saving.withdraw(db, record.id)
