"""All that people and agents wrote, on its way out of a palace and back into one."""

import json
from collections.abc import Iterable, Iterator
from inspect import signature
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from pydantic import ValidationError

from palace_core.catalog import anchors, corrections, documents, own, vectors
from palace_core.catalog.database import Db, mark_unscrubbed
from palace_core.errors import PalaceError, describe
from palace_core.memory import notes
from palace_core.model import StoredDocument
from palace_core.parts import Parts
from palace_core.pipeline.follow import Trail
from palace_core.pipeline.secrets import masked, masked_value
from palace_core.pipeline.store import owe_purge
from palace_core.plugins import blamed
from palace_core.results import Fact, Imported, Memory
from palace_core.upkeep.erase import enforce
from palace_core.upkeep.forget import rewrite_files

IDENTITY = "identity.txt"


def export(
    parts: Parts,
    format: str,
    held: Iterator[StoredDocument],
    wing: str | None,
    path: Path | None,
    out: TextIO,
) -> int:
    """Whatever can be wrong with the palace or the wing is found before the exporter touches a file."""
    exporter = parts.plugins.make("exporter", format)
    if path and path.exists() and not parts.catalog.file.exists():
        raise PalaceError(f"there is no palace at {parts.catalog.folder}, so {path} is left as it is.")
    first = list(islice(held, 1))
    more = {"memory": memory_of(parts, wing)} if "memory" in signature(exporter.export).parameters else {}
    with blamed(parts.plugins.find("exporter", format).plugin, "to export", passing=(OSError,)):
        return int(exporter.export(chain(first, held), path, out, **more))


def memory_of(parts: Parts, wing: str | None) -> Memory:
    """For one wing, only what belongs to it: the facts that cite it, and no agent or identity."""
    identity = parts.catalog.folder / IDENTITY
    with parts.catalog.read() as db:
        written, mined = own.facts_of(db, wing, mined=False), own.facts_of(db, wing, mined=True)
        named = {name for fact in (*written, *mined) for name in (fact.subject, fact.object)}
        return Memory(
            facts=tuple(written),
            mined_facts=tuple(mined),
            aliases=tuple(each for each in own.aliases(db) if not wing or each.entity in named),
            links=tuple(own.links(db, wing)),
            agents=() if wing else tuple(notes.agents(parts)),
            identity=notes.read_text(identity) if identity.is_file() and not wing else "",
            corrections={
                key: rows
                for key, rows in own.corrections_of(db, wing).model_dump(mode="json").items()
                if rows
            },
        )


def take_in(parts: Parts, written: Iterable[StoredDocument], memory: Memory) -> Imported:
    """Nothing here is overwritten, and what was forgotten here stays out."""
    try:
        given = own.Corrections.model_validate_json(json.dumps(memory.corrections))
    except ValidationError as error:
        raise PalaceError(f"its corrections are not as palace wrote them ({describe(error)}).") from None
    with parts.catalog.write() as db:
        own.add_aliases(db, memory.aliases)
        facts = sum(own.add_fact(db, _masked(f) if parts.config.mask_secrets else f) for f in memory.facts)
        left_out = len(set(own.forgotten_facts(db)).intersection(fact.id for fact in memory.facts))
        erased = _correct(db, given)
        own.add_links(db, memory.links)
    report = notes.write_back(parts, written)
    if erased:
        rewrite_files(parts)
    for agent in memory.agents:
        notes.adopt_agent(parts, agent)
    return Imported(
        notes=report.added,
        facts=facts,
        known=report.unchanged + len(memory.facts) - facts - left_out,
        forgotten=report.skipped + left_out,
        erased=erased,
        identity=notes.adopt_identity(parts.catalog.folder / IDENTITY, memory.identity),
    )


def _correct(db: Db, given: own.Corrections) -> int:
    """Return how many mined drawers go because the export had them forgotten. No note or fact does."""
    held = {record.id for record in documents.records(db, "kind IN ('note', 'diary')")}
    applied = {anchor.id for anchor in anchors.anchors(db, "use = 'forget'")}
    facts = {fact.id for fact in own.facts_of(db, None, mined=False)}
    harmless = {
        "tracks": tuple(track for track in given.tracks if not (track.forgotten and track.document in held)),
        "anchors": tuple(
            each for each in given.anchors if not (each.use == "forget" and each.document in held)
        ),
        "forgotten_facts": tuple(mark for mark in given.forgotten_facts if mark not in facts),
    }
    own.add_corrections(db, given.model_copy(update=harmless), overrule=False)
    erased = 0
    for record in documents.records(db, "id IN (SELECT document FROM tracks)"):
        trail = Trail.of(db, record.id, documents.shared_turn_ids(db, record.id))
        trail.anchors = [anchor for anchor in trail.anchors if anchor.id not in applied]
        erased += enforce(db, record, trail, db)[0]
        for kept in documents.records(db, "id = ?", record.id):
            corrections.reapply(db, kept)
    if erased:
        anchors.drop_dead_citations(db)
        anchors.count_forgetting(db)
        vectors.prune(db)
        mark_unscrubbed(db)
        owe_purge(db, rebuild=False)
    return erased


def _masked(fact: Fact) -> Fact:
    parts = {"subject": masked(fact.subject), "object": masked_value(fact.predicate, fact.object)}
    return fact.model_copy(update={**parts, "source": fact.source and masked(fact.source)})
