"""A long conversation that grows is filed at its end alone, with the result of a fresh mine."""

import random
import sqlite3
import string
from contextlib import closing

import pytest

from contents import all_text, drawer_with, drawers, files_holding
from palace_core import hookimpl
from palace_core.pipeline import growth
from talk import claude_code_log

PROMPTS = [
    "Why does the invoice export time out for berth {}?",
    "Yes, let's go with that.",
    "From now on, always run the tests before commit {}.",
    "ok",
    "Please add a retry to the mooring client, see #{}.",
]
REPLIES = [
    "I suggest we move the orders of berth {} to Postgres, because the locks hurt.",
    "Fixed the invoice export: it now streams its {} rows.",
    "Done.",
    "It turns out that the cache was never warm. " * 40,
]


def talk(turns, seed):
    dice = random.Random(seed)
    roles = ["user", *dice.choices(["user", "assistant"], [2, 3], k=turns - 1)]
    return [
        (role, dice.choice(PROMPTS if role == "user" else REPLIES).format(n)) for n, role in enumerate(roles)
    ]


def rows(palace):
    with closing(sqlite3.connect(palace.path / "catalog.sqlite3")) as db:
        found = db.execute("SELECT * FROM drawers JOIN words ON words.rowid = n ORDER BY position")
        return [row[1:] for row in found], db.execute(
            "SELECT content, filing_print FROM documents"
        ).fetchall()


@pytest.fixture
def judged(monkeypatch):
    """How many turns each document had whose points were looked for."""
    from palace_plugins.classifiers import judge

    sizes, points = [], judge._points
    monkeypatch.setattr(judge, "_points", lambda d, s: sizes.append(len(d.turns)) or points(d, s))
    return sizes


@pytest.mark.parametrize("seed", range(3))
def test_turn_by_turn_is_the_same_as_all_at_once(make_palace, tmp_path, judged, seed):
    said, file, grown, dice = talk(440, seed), tmp_path / "s.jsonl", make_palace(), random.Random(seed)
    count = 400
    while count < len(said):
        file.write_text(claude_code_log("s", said[: (count := count + dice.choice([1, 1, 2, 12]))]))
        grown.mine(file, "convos", quick=bool(judged) and dice.random() < 0.4)
        if dice.random() < 0.3:
            grown.wake_up()
    grown.complete()
    assert max(judged[1:]) < 250

    (fresh := make_palace()).mine(file, "convos")

    assert rows(grown) == rows(fresh)
    assert grown.wake_up() == fresh.wake_up()


def test_the_last_request_moves_on_however_long_ago_it_was_made(make_palace, tmp_path):
    said = [
        *talk(200, 0),
        ("user", PROMPTS[4].format(9)),
        *[("assistant", REPLIES[0].format(n)) for n in range(200)],
    ]
    file, grown, fresh = tmp_path / "s.jsonl", make_palace(), make_palace()
    for turns in (said, [*said, ("user", PROMPTS[0].format(7))]):
        file.write_text(claude_code_log("s", turns))
        grown.mine(file, "convos")

    fresh.mine(file, "convos")

    assert rows(grown) == rows(fresh)


@pytest.fixture
def long(palace, tmp_path):
    said, file = talk(growth._LONG + 20, 0), tmp_path / "s.jsonl"
    said[10] = ("user", "The harbour master keeps bees.")
    file.write_text(claude_code_log("s", said))
    palace.mine(file, "convos")
    return said, file


def test_an_earlier_turn_that_changed_is_not_passed_over(palace, long):
    said, file = long
    said[10] = ("user", "The harbour master keeps goats.")
    file.write_text(claude_code_log("s", [*said, ("user", "One more thing.")]))

    palace.mine(file, "convos")

    assert "keeps goats" in all_text(palace)


def test_a_new_turn_s_secret_is_masked(palace, long):
    said, file = long
    key = "ghp_" + "".join(random.Random(0).choices(string.ascii_letters + string.digits, k=36))
    file.write_text(claude_code_log("s", [*said, ("user", f"Use {key} for it.")]))

    assert palace.mine(file, "convos").secrets == 1
    assert files_holding(palace, key) == []


def test_corrections_hold_as_it_grows(palace, long):
    said, file = long
    palace.forget(drawer_with(palace, "keeps bees").id)
    palace.move("claude-code/s", room="kept")
    file.write_text(claude_code_log("s", [*said, ("user", "One more thing.")]))

    palace.mine(file, "convos")

    assert "keeps bees" not in all_text(palace)
    assert "One more thing." in all_text(palace)
    assert {drawer.room for drawer in drawers(palace)} == {"kept"}


def test_anybody_s_plugin_sees_the_whole_conversation(make_palace, tmp_path):
    seen = set()

    class Counts:
        @hookimpl
        def palace_classify_hall(self, chunk):
            seen.add(len(chunk.document.turns))

    palace, said, file = make_palace([Counts()]), talk(321, 0), tmp_path / "s.jsonl"
    for count in (320, 321):
        file.write_text(claude_code_log("s", said[:count]))
        palace.mine(file, "convos", quick=True)
        palace.complete()

    assert seen == {320, 321}
