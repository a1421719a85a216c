"""The public text that the model of points learns from, read out of git repositories at fixed commits.

Clone each of `SOURCES` into one folder, as `owner+name`. None of the text is kept in this repository.
"""

import html
import json
import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple


class Line(NamedTuple):
    speaker: str
    text: str
    role: str = "user"
    """`user` or `assistant` in a conversation; `commit`; or `document`, with its heading as the speaker."""


class Repository:
    def __init__(self, folder: Path, commit: str) -> None:
        self._folder, self._commit = folder, commit

    def git(self, *arguments: str) -> str:
        done = subprocess.run(["git", "-C", self._folder, *arguments], capture_output=True, check=True)
        return done.stdout.decode("utf-8", "replace").replace("\r", "")

    def paths(self, pattern: str) -> list[str]:
        names = self.git("ls-tree", "-r", "--name-only", self._commit).splitlines()
        return [name for name in names if re.search(pattern, name)]

    def read(self, path: str) -> str:
        return self.git("show", f"{self._commit}:{path}")

    def messages(self) -> list[str]:
        return self.git("log", "--no-merges", "--format=%h %B%x00", "--abbrev=12", self._commit).split("\0\n")


Talks = Iterator[tuple[str, list[Line]]]
_LINK = re.compile(r"https?://\S+")
_NOISE = re.compile(r"\{\w+\}\s*|\s+(?=[.,?!])")
_BOTS = re.compile(
    r"(?i)zakim|rrsagent|voip-ld|^gb$|ghurlbot|trackbot|ubot+u|ubotu|meetingology|mootbot|bot$"
)
_PROCEDURE = re.compile(
    r"(?i)q[+?-]|ack |present\+|scribe|regrets|zakim|rrsagent|topic:|s/|!|\S+ has (joined|left)"
)


def _meetings(repository: Repository) -> Talks:
    for path in repository.paths(r"^data/(Product|Academic)/all/"):
        said = json.loads(repository.read(path))["meeting_transcripts"]
        lines = [Line(turn["speaker"], _NOISE.sub("", turn["content"]).strip()) for turn in said]
        yield f"{'ami' if 'Product' in path else 'icsi'}/{Path(path).stem}", lines


def _scribed(repository: Repository) -> Talks:
    for path in repository.paths(r"\d/irc\.log$"):
        lines: list[Line] = []
        for typist, typed in re.findall(r"(?m)^[^<\n]{5,25}<([^>\s]+)>\s+(.+)$", repository.read(path)):
            quoted = re.match(r"([a-z][\w-]{2,20}): (.+)", typed)
            if _BOTS.search(typist) or _PROCEDURE.match(typed):
                continue
            if lines and typed.startswith(("...", "…")):
                lines[-1] = lines[-1]._replace(text=f"{lines[-1].text}\n{typed.lstrip('.… ')}")
            else:
                lines.append(Line(*quoted.groups()) if quoted else Line(typist, typed))
        yield f"json-ld/{Path(path).parent.name}", lines


def _channels(repository: Repository) -> Talks:
    for path in repository.paths(r"^data/(train|dev|test|new-domains)/.*\.ascii\.txt$"):
        rows = repository.read(path).split("\n")
        roots: dict[int, int] = {}
        links = re.findall(r"(\d+) (\d+) -", repository.read(path.replace("ascii", "annotation")))
        for later, earlier in sorted((max(map(int, link)), min(map(int, link))) for link in links):
            roots.setdefault(later, roots.setdefault(earlier, earlier))
        conversations: dict[int, list[Line]] = {}
        for at, root in sorted(roots.items()):
            said = re.search(r"^[^<=]*<([^>]+)> (.+)", rows[at])
            if said and not _BOTS.search(said[1]) and not said[2].startswith("!"):
                conversations.setdefault(root, []).append(Line(*said.groups()))
        corpus = "irc" if "new-domains" in path else "ubuntu-irc"
        for root, lines in conversations.items():
            yield f"{corpus}/{Path(path).name.removesuffix('.ascii.txt')}/{root}", lines


def _logs(repository: Repository) -> Talks:
    for path in repository.paths(r"^_posts/.*(logs|meeting)"):
        said = re.findall(r"(?m)^\*\*\\?<([^>]+?)\\?>\*\* (.+?)\s*$", repository.read(path))
        lines = [Line(name, html.unescape(re.sub(r"\\(?=\W)|\\(?=_)", "", text))) for name, text in said]
        yield f"monero/{Path(path).stem[:40]}", lines
    yield from _commits("monero", repository)


def _pairing(repository: Repository) -> Talks:
    history = repository.read("tests/fixtures/chat-history.md")
    for at, chat in enumerate(history.split("\n# aider chat started")):
        lines: list[Line] = []
        edits_left_out = re.sub(r"(?ms)^\S+\n\S+\n<<<<<<< .*?^>>>>>>> \w+\n(?:```|</source>)", "", chat)
        for row in edits_left_out.split("\n")[1:]:
            role = "user" if row.startswith("#### ") else "assistant"
            row = row.removeprefix("#### ").rstrip()
            if row.startswith((">", "/")):
                continue
            if lines and lines[-1].role == role:
                lines[-1] = lines[-1]._replace(text=f"{lines[-1].text}\n{row}")
            elif row:
                lines.append(Line(role.title(), row, role))
        yield f"aider/{at}", lines
    yield from _documents("aider", repository, r"^HISTORY\.md$|^aider/website/(docs|_posts)/.*\.md$")
    yield from _commits("aider", repository)


def _commits(name: str, repository: Repository) -> Talks:
    for message in repository.messages():
        commit, _, text = message.partition(" ")
        yield f"commits/{name}/{commit}", [Line("", text.strip(), "commit")]


def _documents(name: str, repository: Repository, pattern: str) -> Talks:
    for path in repository.paths(pattern):
        parts = re.split(r"(?m)^#{1,6} (.*)$", repository.read(path))
        lines = [
            Line(head, text.strip(), "document") for head, text in zip(parts[1::2], parts[2::2], strict=True)
        ]
        yield f"documents/{name}/{path.replace(' ', '_')}", lines


def _design_records(repository: Repository) -> Talks:
    yield from _documents("govuk", repository, r"^docs/.*\.md$")
    yield from _commits("govuk", repository)


def _language_team(repository: Repository) -> Talks:
    yield from _documents("rust", repository, r"minutes/.*\.md$")


def _small_talk(repository: Repository) -> Talks:
    for name, talk in json.loads(repository.read("conversations/valid_rare.json")).items():
        yield (
            f"topical/{name[2:10]}",
            [Line(turn["agent"], turn["message"].strip()) for turn in talk["content"]],
        )


def _round_tables(repository: Repository) -> Talks:
    for path in repository.paths(r"short_(dev|test)\.txt$"):
        for part in map(json.loads, repository.read(path).splitlines()):
            said = zip(part["speaker"], part["context"], strict=False)
            yield f"vcsum/{part['id']}", [Line(str(speaker), "".join(text)) for speaker, text in said]


def _chinese_small_talk(repository: Repository) -> Talks:
    for path in repository.paths(r"^data/\w+/dev\.json$"):
        for number, talk in enumerate(json.loads(repository.read(path))):
            lines = [Line("AB"[at % 2], turn["message"]) for at, turn in enumerate(talk["messages"])]
            yield f"kdconv/{Path(path).parent.name}/{number}", lines


SOURCES: dict[str, tuple[str, Callable[[Repository], Talks]]] = {
    "Yale-LILY/QMSum": ("83d7768c1f2b", _meetings),
    "json-ld/minutes": ("9cd2a80da98a", _scribed),
    "jkkummerfeld/irc-disentanglement": ("82ed04f9627a", _channels),
    "monero-project/monero-site": ("db1cb28c9cb5", _logs),
    "Aider-AI/aider": ("5dc9490bb35f", _pairing),
    "alphagov/govuk-aws": ("81ee9f6e91fd", _design_records),
    "rust-lang/lang-team": ("cf7fec8b0fb6", _language_team),
    "alexa/Topical-Chat": ("7c939229cbcf", _small_talk),
    "hahahawu/VCSum": ("8e51d72e4e6f", _round_tables),
    "thu-coai/KdConv": ("653db76432de", _chinese_small_talk),
}


def talks(folder: Path) -> dict[str, list[Line]]:
    """Every conversation, commit and document, by name."""
    found = {}
    for name, (commit, read) in SOURCES.items():
        for talk, lines in read(Repository(folder / name.replace("/", "+"), commit)):
            found[talk] = [
                line._replace(text=_LINK.sub("https://example.org/", line.text))
                for line in lines
                if line.text
            ]
    return found
