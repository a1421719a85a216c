"""What is forgotten is in no file of the palace, and stays out."""

import json
import random
import time

import pytest

from faults import rig
from faults.mcp_client import server
from palace_core import Palace

# A word, its stem in the word index, and for Chinese its pairs of letters.
PASSAGES = {
    "english": ("Marzipan xylophones guard the vault of Quendelby", ["xylophon", "quendelb", "marzipan"]),
    "chinese": ("保险柜的暗号是麒麟饕餮", ["麒麟", "饕餮", "麟饕", "暗号"]),
}
languages = pytest.mark.parametrize("language", rig.cases(["chinese"], ["english"]))
stores = pytest.mark.parametrize("store", rig.cases(["exact"], ["chroma"]))


def filler(seed):
    return rig.prose(random.Random(seed), 190)


def in_a_file(folder, passage, edited=False):
    """The passage is a heading too, which drawers and the word index copy."""
    parts = [f"# Before\n\n{filler(1)}", f"# {passage}\n\n{passage}\n{filler(2)}", f"# After\n\n{filler(3)}"]
    if edited:
        parts = ["A new opening.", *parts[:2], "A line right after it.", parts[2].replace(" ba", "\nba")]
    return rig.write(
        folder / "private", {"plan.md": "\n\n".join(parts), "other.md": "Nothing here."}
    ), "projects"


def in_an_export(folder, passage, edited=False):
    messages = [passage, filler(1), filler(2), *(["And one more message."] if edited else [])]
    chats = [rig.chat("c1", passage, messages), rig.chat("c2", "Other", ["Nothing here."])]
    return rig.write(folder / "private", {"conversations.json": json.dumps(chats)}), "convos"


def in_a_transcript(folder, passage, edited=False):
    messages = [passage, filler(1), filler(2), *(["And one more message."] if edited else [])]
    lines = [rig.transcript_line("s1", n, text, folder) for n, text in enumerate(messages)]
    other = rig.transcript_line("s2", 0, "Nothing here.", folder)
    return rig.write(folder / "private", {"s1.jsonl": "".join(lines), "s2.jsonl": other}), "convos"


@stores
@languages
@pytest.mark.parametrize("what", ["drawer", "document", "wing"])
@pytest.mark.parametrize("source", [in_a_file, in_an_export, in_a_transcript])
def test_forgotten_text_is_in_no_file_and_stays_out(source, what, language, store, tmp_path):
    passage, words = PASSAGES[language]
    folder = rig.configured(tmp_path / "palace", store)
    with Palace(folder) as palace, Palace(folder) as reader:
        palace.add(rig.NOTE, "home")
        palace.mine(*source(tmp_path, passage), wing="private")
        hit = reader.search(f'"{passage}"')[0]
        assert {word for _, word in rig.traces(folder, *words)} == set(words)

        target = {"drawer": hit.id, "document": palace.document(hit.id).id}.get(what)
        palace.forget(target, wing=None if target else "private")
        assert not rig.traces(folder, *words)
        assert reader.search(f'"{passage}"') == []

        for edited in (False, True):
            palace.mine(*source(tmp_path, passage, edited), wing="private")
            assert not rig.traces(folder, *words)
        assert len(palace.drawers(wing="private")) >= {"drawer": 3, "document": 1, "wing": 0}[what]
        rig.assert_sound(palace)


@stores
@languages
def test_a_forgotten_note_is_in_no_file_while_a_server_runs(stock, language, store, tmp_path):

    passage, words = PASSAGES[language]
    folder = stock.copy(tmp_path / "palace", store)
    with server(folder) as client, Palace(folder) as palace:
        note = client.call(
            "add_drawer", wing="home", room="safe", content=f"{filler(1)} {filler(2)} {passage}"
        )
        assert passage in client.call("search", query=f'"{passage}"')["results"][0]["text"]
        palace.forget(note["drawer_id"])
        assert not rig.traces(folder, *words)
        assert not client.call("search", query=f'"{passage}"')["results"]


@pytest.mark.parametrize("store", ["exact", "chroma"])
@pytest.mark.parametrize("what", ["wing", "drawer"])
def test_a_wing_or_room_that_is_forgotten_away_leaves_no_name_in_the_store(stock, store, what, tmp_path):
    with Palace(stock.copy(tmp_path / "palace", store)) as palace:
        drawer = palace.add("Kept for a while.", "quendelby", "marzipan")
        palace.reindex()
        palace.forget(wing="quendelby") if what == "wing" else palace.forget(drawer.id)
        assert not rig.traces(palace.path, "quendelby", "marzipan")


def test_a_reader_in_mid_export_delays_the_erasing_and_holds_up_nobody(stock, tmp_path):
    passage, words = PASSAGES["english"]
    folder = stock.copy(tmp_path / "palace")
    with Palace(folder) as palace, Palace(folder) as reader:
        note = palace.add(passage, "home")
        export = reader.documents()
        next(export)
        assert "still reading" in rig.cli(folder, "forget", note.id, "--yes").stderr
        assert palace.search(f'"{passage}"') == []
        export.close()
        palace.mine(stock.project)
        assert not rig.traces(folder, *words)


def test_forgetting_a_session_takes_its_checkpoints_too(tmp_path):
    folder = rig.configured(tmp_path / "palace")
    said = "We decided to hide the marzipan in Quendelby."
    rig.write(tmp_path, {"s1.jsonl": rig.transcript_line("s1", 0, said, tmp_path)})
    event = {"transcript_path": str(tmp_path / "s1.jsonl"), "cwd": str(tmp_path)}
    rig.cli(folder, "hook", "session-end", input=json.dumps(event))
    with Palace(folder) as palace:
        deadline = time.monotonic() + rig.HANG
        while palace.status().documents < 2:
            assert time.monotonic() < deadline, palace.status()
            time.sleep(0.05)
        palace.forget("claude-code/s1")
        assert not rig.traces(folder, "marzipan", "quendelb")


def test_a_forgotten_passage_and_its_tags_stay_out_of_a_renamed_file(tmp_path):
    text = f"---\ntags: [quendelby]\n---\n\n{filler(1)}\n\n# After\n\n{filler(2)}"
    shop = rig.write(tmp_path / "shop", {"plan.md": text})
    with Palace(rig.configured(tmp_path / "palace")) as palace:
        palace.mine(shop)
        palace.forget(palace.show("plan.md").drawer.id)
        assert not rig.traces(palace.path, "quendelb")
        (shop / "plan.md").rename(shop / "moved.md")
        palace.mine(shop)
        assert not rig.traces(palace.path, "quendelb")
        assert filler(2) in palace.document("moved.md").content.text


def test_forgetting_takes_no_note_that_only_cites_the_same_name(tmp_path):
    with Palace(rig.configured(tmp_path / "palace")) as palace:
        palace.mine(rig.write(tmp_path / "shop", {"README.md": "How to open the shop."}))
        palace.add(rig.NOTE, "home", source="README.md#keys")
        palace.forget("README.md")
        assert [drawer.text for drawer in palace.drawers()] == [rig.NOTE]


def test_forgetting_deletes_no_file_that_is_the_users(tmp_path):
    folder = rig.write(rig.configured(tmp_path / "notes"), {"backups/thesis.txt": "My only copy."})
    with Palace(folder) as palace:
        palace.forget(palace.add(rig.NOTE, "home").id)
    assert (folder / "backups/thesis.txt").read_text() == "My only copy."


@pytest.mark.parametrize("exists", [False, True])
def test_the_palace_and_its_backup_are_private(exists, tmp_path):
    folder = tmp_path / "palace"
    if exists:
        folder.mkdir(mode=0o755)
    with Palace(folder) as palace:
        palace.configure("embedder", "hash")
        palace.configure("store", "exact")
        palace.add(rig.NOTE, "home")
        palace.backup(tmp_path / "backup")
    with Palace(tmp_path / "restored") as palace:
        palace.restore(tmp_path / "backup")
    for name in ("palace", "backup", "restored"):
        assert (tmp_path / name).stat().st_mode & 0o777 == 0o700
        assert (tmp_path / name / "catalog.sqlite3").stat().st_mode & 0o777 == 0o600
