"""What a user has on disk, and a plain model of what a palace owes them for it."""

import json
import random
import re
import string
from dataclasses import dataclass, field
from pathlib import Path

from faults.rig import chat

WORD = re.compile(r"zq[a-z]{6}k")
WARNING = "Before you start, switch off the mains and hang your own padlock on the breaker box. "
FOLDERS = ("a/notes", "a/notes/garden", "a/notes/garden/shed", "b/notes", "a/chats", "b/chats")
EXPORTS = ("a/export", "b/export")
MOST_EDITS = 2


@dataclass(eq=False)
class Passage:
    """Its words are in no other. The first is its name, and is never edited."""

    words: list[str]
    warns: bool = False
    edits: int = 0
    ever: set[str] = field(default_factory=set)
    """Every word that it has had."""

    @property
    def name(self):
        return self.words[0]

    @property
    def prose(self):
        return WARNING * self.warns + " ".join(self.words[1:]) + "."


@dataclass(eq=False)
class File:
    folder: str
    name: str
    passages: list[Passage]
    on_disk: bool = True
    reshaped: bool = False
    """A passage came or went since it was last mined."""
    mined: bool = False
    """It is as it was when it was last mined."""
    lasting: bool = False
    forgotten: bool | None = False
    """None if either is right."""

    @property
    def is_talk(self):
        return self.name.endswith(".txt")

    @property
    def text(self):
        if self.is_talk:
            turns = zip(["User", "Assistant"] * len(self.passages), self.passages, strict=False)
            return "".join(f"{speaker}: {each.name} {each.prose}\n" for speaker, each in turns)
        return "".join(f"# {each.name}\n\n{each.prose}\n\n" for each in self.passages)


class World:
    def __init__(self, root: Path, seed: int):
        self.root, self._dice = root, random.Random(seed)
        self._words: set[str] = set()
        self.files: list[File] = []
        self.passages: dict[str, Passage] = {}
        self.home: dict[Passage, File] = {}
        """The file that a mined passage was last in."""
        self.conversation = [self.passage(40) for _ in range(2)]
        self.exported: dict[str, list[Passage]] = {}
        self.owed: dict[Passage, set[str]] = {}
        """The words that the palace must hold, exactly once."""
        self.forgotten: dict[Passage, set[str]] = {}
        """The words that no file of the palace may hold."""
        self.swept: set[Passage] = set()
        """Those that left a mirror."""
        self.unsure: set[Passage] = set()
        self.followed: list[tuple[str, str]] = []

    def word(self):
        while (word := f"zq{''.join(self._dice.choices(string.ascii_lowercase, k=6))}k") in self._words:
            pass
        self._words.add(word)
        return word

    def passage(self, words, warns=False):
        made = Passage([self.word() for _ in range(words)], warns)
        made.ever.update(made.words)
        self.passages[made.name] = made
        return made

    def passage_for(self, file, warns=False):
        made = self.passage(40) if file.is_talk else self.passage(10 if warns else 24, warns)
        self.home[made] = file
        return made

    def passages_in(self, text):
        return [self.passages[word] for word in WORD.findall(text) if word in self.passages]

    def path(self, file):
        return self.root / file.folder / file.name

    def new_name(self, is_talk):
        return f"{self._dice.randrange(10**6)}.{'txt' if is_talk else 'md'}"

    def create(self, folder, name, warns):
        file = File(folder, name, [])
        file.passages = [self.passage_for(file, warns) for _ in range(4)]
        self.files.append(file)
        self.write(file)
        return file

    def write(self, file):
        file.mined = False
        self.path(file).parent.mkdir(parents=True, exist_ok=True)
        self.path(file).write_text(file.text)

    def write_export(self, folder, first):
        self.exported[folder] = turns = self.conversation[first:]
        exported = chat("c1", "Plans", [f"{each.name} {each.prose}" for each in self.conversation])
        for number in range(1, first + 1):
            exported["mapping"][str(number)]["message"] = None
        (self.root / folder).mkdir(parents=True, exist_ok=True)
        (self.root / folder / "conversations.json").write_text(json.dumps([exported]))
        return turns

    def mined(self, folder, mode):
        """What is in the folder is owed, and what left it is not. The rest of its tree may be read too."""
        if (folder, mode) not in self.followed:
            self.followed.append((folder, mode))
        for passage in self.exported.get(folder, ()):
            self._owe(passage)
        for file in (file for file in self.files if tree(file.folder) == tree(folder)):
            is_read = within(file.folder, folder) and (file.is_talk or mode != "convos")
            self._let_go(file, surely=is_read and not file.is_talk)
            if is_read and file.on_disk:
                file.reshaped, file.mined = False, True
                file.lasting |= mode == "convos" and file.forgotten is False
                for passage in file.passages if file.forgotten is False else ():
                    self._owe(passage)

    def _owe(self, passage):
        if passage not in self.forgotten and passage not in self.unsure:
            self.owed[passage] = set(passage.words)
            self.swept.discard(passage)

    def _let_go(self, file, surely):
        for passage in (passage for passage, home in self.home.items() if home is file):
            there = file.on_disk and passage in file.passages and file.forgotten is False
            if passage in self.owed and (there or file.lasting):
                self.owed[passage] &= set(passage.words)
            elif not there:
                self.owed.pop(passage, None)
                self.swept.update([passage] if surely and file.forgotten is not None else [])

    def forget(self, passages, text):
        for passage in passages:
            self.owed.pop(passage, None)
            self.forgotten[passage] = passage.ever.intersection(WORD.findall(text))

    def revive(self, top):
        for passage in (passage for passage, home in self.home.items() if tree(home.folder) == top):
            self.forgotten.pop(passage, None)
            self.unsure.discard(passage)
        for file in (file for file in self.files if tree(file.folder) == top):
            file.forgotten = False


def tree(folder):
    return "/".join(folder.split("/")[:2])


def within(folder, other):
    return f"{folder}/".startswith(f"{other}/")
