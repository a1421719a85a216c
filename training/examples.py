"""What the network learns from: labelled stretches of public talk, and model-written talk and passages."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from corpora import Line, talks
from opencc import OpenCC

from palace_plugins.classifiers.network import AROUND, Setting, vector_helps
from palace_plugins.classifiers.sentences import sentences

HERE = Path(__file__).parent
TAGS = "DOAXPMFIVNE*"
"""In the order of `reading.Tags`."""
TAGS_OF_PLACE = {
    "facts decisions": "D",
    "facts general": "",
    "facts problems": "P",
    "events milestones": "ME",
    "events general": "E",
    "events problems": "EP",
    "discoveries general": "N",
    "discoveries problems": "NP",
    "preferences preferences": "F",
    "advice general": "V",
}
SPEAKERS = ("User", "Maria", "Dev Patel", "joel", "Chen Wei", "Ingrid", "Kofi")
LONGEST_STRETCH = 16
WRITTEN, PHRASE = 2, 0.8
"""What an example weighs, against public text. There is less of these, and they have most of the Chinese."""
traditional = OpenCC("s2twp").convert


class Example(NamedTuple):
    name: str
    texts: list[str]
    settings: list[Setting]
    tags: list[str | None]
    """None for a sentence that is only context. A passage has one, for the best of its sentences."""
    drawers: list[str]
    """The drawer that each would lie in, whose vector may help; or nothing."""
    is_passage: bool = False
    weight: float = 1


def settings_of(said: list[tuple[int, Line]]) -> list[Setting]:
    """For sentences, each given as its turn's number and its turn."""
    return [
        Setting(
            line.role == "assistant",
            line.role == "document",
            line.role == "commit",
            not at or turn != said[at - 1][0],
            bool(at) and line.role != "document" and line.speaker != said[at - 1][1].speaker,
        )
        for at, (turn, line) in enumerate(said)
    ]


def labels() -> dict[str, dict[tuple[int, int, int], str]]:
    """By talk, the tags of each sentence that was read, known by its turn and its offsets there."""
    found: dict[str, dict[tuple[int, int, int], str]] = defaultdict(dict)
    for file in sorted((HERE / "labels").glob("*.txt")):
        for name, *marks in (row.split() for row in file.read_text("utf-8").splitlines() if row[0] != "#"):
            for turn, start, end, tags in re.findall(r"(\d+):(\d+)-(\d+)(\S*)", " ".join(marks)):
                found[name][int(turn), int(start), int(end)] = tags
    return found


def public(folder: Path) -> Iterator[Example]:
    everything = talks(folder)
    for name, tagged in labels().items():
        lines = everything[name]
        spans = [
            (turn, *span)
            for turn, line in enumerate(lines)
            for span in sentences(line.text, typed=line.role != "document")
        ]
        settings = settings_of([(turn, lines[turn]) for turn, _, _ in spans])
        stretches: list[list[int]] = []
        for at in (at for at, span in enumerate(spans) if span in tagged):
            if not stretches or at - stretches[-1][-1] > 3 or len(stretches[-1]) == LONGEST_STRETCH:
                stretches.append([])
            stretches[-1].append(at)
        for own in stretches:
            seen = range(max(own[0] + min(AROUND), 0), min(own[-1] + max(AROUND) + 1, len(spans)))
            texts = [lines[spans[at][0]].text[slice(*spans[at][1:])] for at in seen]
            tags = [tagged[spans[at]] if at in own else None for at in seen]
            said = zip(texts, (lines[spans[at][0]] for at in seen), tags, strict=True)
            drawers = ["" if tag is None else _drawer(line, text) for text, line, tag in said]
            yield Example(name, texts, [settings[at] for at in seen], tags, drawers)


def written() -> Iterator[Example]:
    """Chinese in traditional characters too. A note, which has one speaker, is also read as a document."""
    for file in sorted((HERE / "talk").glob("*.txt")):
        for number, talk in enumerate(file.read_text("utf-8").split("\n\n")):
            rows = [row.split("|", 2) for row in talk.splitlines() if row.count("|") >= 2]
            is_note, turn = len({speaker for _, speaker, _ in rows}) == 1, 0
            for form, as_document in ((str, False), (traditional, is_note)) if rows else ():
                said = []
                for _, speaker, text in rows:
                    turn += not said or speaker != said[-1][1].speaker
                    role = "document" if as_document else "assistant" if speaker == "Assistant" else "user"
                    said.append((turn, Line(speaker, form(text), role)))
                texts = [line.text for _, line in said]
                turns = {turn: " ".join(line.text for own, line in said if own == turn) for turn, _ in said}
                drawers = [_drawer(line._replace(text=turns[turn]), turns[turn]) for turn, line in said]
                name, tags = f"written/{file.stem}/{number}", [row[0] for row in rows]
                yield Example(name, texts, settings_of(said), tags, drawers, weight=WRITTEN)


def passages() -> Iterator[Example]:
    for text, place in placed(*sorted((HERE / "passages").glob("*.txt"))):
        yield _passage(text, text, place, "user")
        yield _passage(text, traditional(text), place, "document")
    for phrases, place in placed(HERE / "cues.txt"):
        for phrase in sorted({*phrases.split("|"), *traditional(phrases).split("|")}):
            yield _passage("", phrase, place, "user")._replace(weight=PHRASE)


def placed(*files: Path) -> Iterator[tuple[str, str]]:
    place = ""
    for line in (line for file in files for line in file.read_text("utf-8").splitlines()):
        if line.startswith("["):
            place = line.strip("[]")
        elif line and not line.startswith("#"):
            yield line.strip(), place


def _passage(name: str, text: str, place: str, role: str) -> Example:
    texts = [text[start:end] for start, end in sentences(text)] or [text]
    settings = settings_of([(0, Line("", text, role))] * len(texts))
    drawers = [_drawer(Line("", text, role), text)] * len(texts)
    return Example(f"passages/{name}", texts, settings, [TAGS_OF_PLACE[place]], drawers, True, WRITTEN)


def _drawer(line: Line, sentence: str) -> str:
    speaker = line.speaker if len(line.speaker) > 1 else SPEAKERS[len(line.text) % len(SPEAKERS)]
    text = sentence if line.role == "document" else f"{speaker}: {line.text}"
    return text if vector_helps(text) else ""
