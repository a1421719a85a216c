"""Many processes on one palace."""

import json
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from faults import rig
from faults.mcp_client import server
from palace_core import Palace, hookimpl

SECONDS = 300 if rig.FULL else 0


class Crowd:
    """Each method drives one kind of process, once and then until the time is up."""

    def __init__(self, folder, scratch):
        self.folder, self.scratch = folder, scratch
        self.notes, self.messages, self.waits, self.mines, self.by_vector = [], [], [], [], []
        self._end = time.monotonic() + SECONDS

    def rounds(self, least=1):
        for n in count():
            if n >= least and time.monotonic() > self._end:
                return
            yield n

    def mine(self, name):
        dice, source = random.Random(f"{rig.SEED} {name}"), self.scratch / name
        for n in self.rounds():
            # More drawers than the catalog keeps queued, so each mine writes the store.
            rig.write(source, {f"page{at}.md": rig.page(dice, 20) for at in dice.sample(range(40), 14)})
            if n % 2:
                dice.choice(sorted(source.iterdir())).unlink()
            assert rig.cli(self.folder, "mine", source).stderr == ""
            self.mines.append(name)
            time.sleep(dice.random() * bool(SECONDS))

    def serve(self, name):
        dice = random.Random(f"{rig.SEED} {name}")
        with server(self.folder) as client:
            for n in self.rounds(4):
                text = f"{dice.randbytes(9).hex()} {rig.prose(dice, 12)}"
                client.call("add_drawer", wing="agents", room=name, content=text)
                self.notes.append(text)
                # The newest is most often another server's; an old one has to come from the store.
                for wanted in (self.notes[-1], dice.choice(self.notes)):
                    began = time.monotonic()
                    assert wanted in [hit["text"] for hit in client.call("search", query=wanted)["results"]]
                    self.waits += [time.monotonic() - began] if n else []
                    self.by_vector.append(self._finds_by_vector(client, wanted))
                if n % 50 == 3:
                    doomed = client.call(
                        "add_drawer", wing="agents", room=name, content=f"Doomed {name} {n}."
                    )
                    client.call("delete_drawer", drawer_id=doomed["drawer_id"])
                time.sleep(dice.random() * 0.4 * bool(SECONDS))
            assert [line for line in client.warnings().splitlines() if "still reading" not in line] == []

    def _finds_by_vector(self, client, note):
        """Chroma's graph may miss an outlier even at rest, but a server must find what a new reader does."""
        for _ in range(3):  # a mine may change the graph between the two
            if note[:200] in [
                match["content"] for match in client.call("check_duplicate", content=note)["matches"]
            ]:
                return True
            with Palace(self.folder) as fresh:
                if note not in [hit.text for hit in fresh.similar(note)]:
                    return False
        raise AssertionError(f"the server's store is stale: it misses {note}")

    def hook(self, name):
        dice, file = random.Random(f"{rig.SEED} {name}"), self.scratch / f"{name}.jsonl"
        event = json.dumps({"transcript_path": str(file), "cwd": str(self.scratch)})
        for n in self.rounds():
            self.messages.append(f"Message {n}: {rig.prose(dice, 12)}")
            with file.open("a") as stream:
                stream.write(rig.transcript_line(name, n, self.messages[-1], self.scratch))
            assert rig.cli(self.folder, "hook", dice.choice(["stop", "precompact"]), input=event).stderr == ""
            time.sleep(dice.random() * 4 * bool(SECONDS))
        if SECONDS:
            rig.cli(self.folder, "hook", "session-end", input=event)


def test_mines_servers_and_hooks_share_a_palace(tmp_path, record_property):
    folder = rig.configured(tmp_path / "palace", "chroma", settings={"hook": {"every": 2 if SECONDS else 1}})
    crowd = Crowd(folder, tmp_path)
    parts = [(crowd.mine, "shop"), (crowd.mine, "depot"), (crowd.hook, "session")]
    parts += [(crowd.serve, f"server{n}") for n in range(3 if rig.FULL else 2)]
    with ThreadPoolExecutor(len(parts)) as pool:
        for part in [pool.submit(*part) for part in parts]:
            part.result()

    with Palace(folder) as palace:
        deadline = time.monotonic() + rig.HANG
        while not palace.search(f'"{crowd.messages[-1]}"') or hooks_are_busy(folder):
            assert time.monotonic() < deadline, palace.status().failures
            time.sleep(0.1)
        assert [turn.text for turn in palace.document("claude-code/session").content.turns] == crowd.messages
        assert sorted(note.content.text for note in palace.documents("agents")) == sorted(crowd.notes)
        for name in ("shop", "depot"):
            held = {found.content.source: found.content.text for found in palace.documents(name)}
            assert held == {file.name: file.read_text() for file in (tmp_path / name).iterdir()}
        assert palace.status().failures == []
        palace.mine(tmp_path / "shop")  # finishes an erasing that a reader held up
        rig.assert_sound(palace)
    assert crowd.by_vector.count(False) <= 1 + len(crowd.by_vector) // 20
    record_property("crowd: notes missed by their vector alone", crowd.by_vector.count(False))
    for name in ("notes", "messages", "mines"):
        record_property(f"crowd: {name}", len(getattr(crowd, name)))
    record_property("crowd: searches timed", len(crowd.waits))
    record_property("crowd: median search, seconds", round(sorted(crowd.waits)[len(crowd.waits) // 2], 3))
    record_property("crowd: slowest search, seconds", round(max(crowd.waits), 2))


def hooks_are_busy(folder):
    sessions = [json.loads(file.read_text()) for file in folder.glob("hooks/sessions/*.json")]
    return any(folder.glob("hooks/queue/*.json")) or any(session["due"] for session in sessions)


HOLDS_EVERY_LOCK = """
import pathlib, sys
from palace_core.catalog.database import Catalog

catalog = Catalog(pathlib.Path(sys.argv[1]))
with catalog.lock("store"), catalog.write() as db:
    db.execute("DELETE FROM documents")
    print(flush=True)
    input()
"""


def test_a_stuck_writer_holds_up_no_search_and_a_dead_one_nobody(stock, tmp_path):
    folder = stock.copy(tmp_path / "palace")
    with Palace(folder) as palace:
        with rig.running([sys.executable, "-P", "-c", HOLDS_EVERY_LOCK, folder]) as writer:
            assert writer.stdout.readline(), writer.stderr.read()
            assert rig.NOTE in rig.cli(folder, "search", "zinnia pot").stdout
        assert palace.mine(stock.project).unchanged == 15
        rig.assert_sound(palace)


class Meanwhile:
    """Lets another writer in while a mine has its first batch in hand."""

    def __init__(self, other):
        self._others = [other]

    @hookimpl
    def palace_classify_room(self):
        if self._others:
            self._others.pop()()


@pytest.fixture
def folder(tmp_path):
    return rig.configured(tmp_path / "palace")


def test_a_slow_mine_does_not_undo_a_later_one(folder, tmp_path):
    shop = rig.write(tmp_path / "shop", {"plan.md": "The first plan."})
    with Palace(folder) as quick:
        overtake = Meanwhile(lambda: quick.mine(rig.write(shop, {"plan.md": "The second plan."})))
        with Palace(folder, plugins=[overtake]) as slow:
            slow.mine(shop)
        assert quick.document("plan.md").content.text == "The second plan."


def test_first_mines_of_two_folders_of_one_name_keep_them_apart(folder, tmp_path):
    ours, theirs = (
        rig.write(tmp_path / name / "docs", {"plan.md": f"{name} plan."}) for name in ("Our", "Their")
    )
    with Palace(folder) as quick:
        with Palace(folder, plugins=[Meanwhile(lambda: quick.mine(theirs, wing="theirs"))]) as slow:
            slow.mine(ours, wing="ours")
        assert {(d.wing, d.text) for d in quick.drawers()} == {
            ("ours", "Our plan."),
            ("theirs", "Their plan."),
        }
