"""Runs palace in real processes, makes seeded sources, and looks at what a fault left behind."""

import json
import os
import random
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import pytest

from palace_core import Palace

FULL = os.environ.get("PALACE_FAULTS") == "full"
SEED = os.environ.get("PALACE_FAULTS_SEED", "1")
HANG = 120
"""Seconds after which a process counts as hung. It is no measure of speed."""
PALACE = [sys.executable, "-P", "-m", "palace_core"]
NOTE = "The spare key is under the zinnia pot."
full_only = pytest.mark.skipif(not FULL, reason="part of the full form: PALACE_FAULTS=full")
_WORDS = [
    a + b + c for a in ("ba", "ko", "mi", "tu", "re") for b in "lnprsvz" for c in ("a", "ot", "um", "ik")
]


def cases(short, more=()):
    return [*short, *more] if FULL else list(short)


def prose(dice, words=150):
    return " ".join(dice.choices(_WORDS, k=words)) + "."


def page(dice, sections):
    return "".join(f"## Part {n}\n\n{prose(dice)}\n\n" for n in range(sections))


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def project(folder, files, sections=20):
    """A drawer to each section."""
    dice = random.Random(f"{SEED} {folder.name}")
    return write(folder, {f"area{n % 3}/page{n}.md": page(dice, sections) for n in range(files)})


def chat(key, title, messages):
    """A conversation as ChatGPT exports it."""
    mapping = {"0": {"id": "0", "parent": None, "message": None}}
    for n, text in enumerate(messages, 1):
        message = {
            "author": {"role": "user" if n % 2 else "assistant"},
            "content": {"content_type": "text", "parts": [text]},
            "create_time": 1_700_000_000 + n,
        }
        mapping[str(n)] = {"id": str(n), "parent": str(n - 1), "message": message}
    return {
        "id": key,
        "title": title,
        "create_time": 1_700_000_000,
        "current_node": str(n),
        "mapping": mapping,
    }


def transcript_line(session, n, text, folder):
    """One message as Claude Code logs it."""
    role = "assistant" if n % 2 else "user"
    record = {
        "type": role,
        "uuid": f"{session}-{n}",
        "parentUuid": f"{session}-{n - 1}" if n else None,
        "sessionId": session,
        "cwd": str(folder),
        "timestamp": f"2025-03-01T{n // 3600:02}:{n // 60 % 60:02}:{n % 60:02}Z",
        "message": {"role": role, "content": [{"type": "text", "text": text}]},
    }
    return json.dumps(record) + "\n"


def configured(folder, store="exact", **config):
    """With `scan_limit` 0 every search asks the store."""
    settings = {"embedder": "hash", "store": store, "scan_limit": 0, **config}
    return write(folder, {"config.json": json.dumps(settings)})


class Stock:
    """A project of 300 drawers, mined once for each store, to be copied and maltreated."""

    def __init__(self, folder):
        self.project = project(folder / "shop", 15)
        self._mined = cache(lambda store: self._mine(configured(folder / store, store)))

    def copy(self, folder, store="exact"):
        return shutil.copytree(self._mined(store), folder)

    def _mine(self, folder):
        with Palace(folder) as palace:
            palace.add(NOTE, "home")
            palace.facts.add("Ann", "lives_in", "Lyon")
            palace.mine(self.project)
            palace.reindex()
        return folder


def cli(folder, *arguments, code=0, under=(), env=None, **options):
    """Run a command, under a wrapper if one is given. It must exit with `code`, and print no traceback."""
    done = subprocess.run(
        [*under, *PALACE, *map(str, arguments), "--palace", str(folder)],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"} | (env or {}),
        **{"input": "", "timeout": HANG} | options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert code is None or done.returncode == code, done.stderr + done.stdout[-2000:]
    return done


@contextmanager
def running(command, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    process = subprocess.Popen(list(map(str, command)), encoding="utf-8", **pipes)
    try:
        yield process
    finally:
        process.kill()
        process.communicate()


@contextmanager
def closed_port():
    """A loopback port that refuses connections, and that nobody else can take meanwhile."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def contents(palace):
    return {document.id: document.drawers for document in palace.documents()}


def by_words(held):
    """Less what the second pass of a mine has yet to judge."""
    unjudged = {"hall": "", "notable": True}
    return {key: [each.model_copy(update=unjudged) for each in drawers] for key, drawers in held.items()}


def contents_of(folder):
    with Palace(folder) as palace:
        return contents(palace)


def faults_of(palace):
    return {check.name: check.detail for check in palace.doctor() if not check.ok}


def assert_sound(palace):
    """Doctor finds nothing, and drawers are found by their vectors alone, which takes the store."""
    assert faults_of(palace) == {}
    drawers = [drawer for drawers in contents(palace).values() for drawer in drawers]
    sample = [drawer.text for drawer in drawers[:: len(drawers) // 8 + 1]]
    missed = [text for text in sample if text not in [hit.text for hit in palace.similar(text, 0.99)]]
    # Chroma's graph is approximate, and now and then has no way to an outlier.
    assert len(missed) <= (palace.status().store == "chroma")


def files_of(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def traces(folder, *words):
    """Which files hold which of the words, in any letter case."""
    return {
        (name, word)
        for name, data in files_of(folder).items()
        for lowered in [data.lower()]
        for word in words
        if word.lower().encode() in lowered or json.dumps(word.lower())[1:-1].encode() in lowered
    }


def sql(folder, statement, *parameters):
    with closing(sqlite3.connect(Path(folder, "catalog.sqlite3"))) as db, db:
        return db.execute(statement, parameters).fetchall()
