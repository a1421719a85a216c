"""Backups, and palaces of other formats."""

import sqlite3
from contextlib import closing, suppress
from subprocess import TimeoutExpired

import pytest

from faults import rig
from palace_core import Palace, PalaceError
from palace_core.catalog.migrations import MIGRATIONS


@pytest.mark.parametrize("store", rig.cases(["exact"], ["chroma"]))
def test_backups_taken_during_a_mine_are_whole(stock, store, tmp_path):
    folder, depot = (
        stock.copy(tmp_path / "palace", store),
        rig.project(tmp_path / "depot", 200 if rig.FULL else 45),
    )
    backups = {}
    with Palace(folder) as palace, rig.running([*rig.PALACE, "mine", depot, "--palace", folder]) as mine:
        before = rig.contents(palace)
        while mine.poll() is None:
            if (count := palace.status().documents) not in backups:
                backups[count] = tmp_path / f"backup{count}"
                palace.backup(backups[count])
            with suppress(TimeoutExpired):
                mine.wait(0.02)
        assert mine.returncode == 0, mine.stderr.read()
        after = rig.contents(palace)

    assert len(backups) > 1
    for count, backup in list(backups.items())[1 : None if rig.FULL else 2]:
        with Palace(tmp_path / f"restored{count}") as palace:
            palace.restore(backup)
            palace.complete()
            assert before.items() <= rig.contents(palace).items()
            assert rig.by_words(rig.contents(palace)).items() <= rig.by_words(after).items()
            assert palace.status().documents >= count
            assert [fact.object for fact in palace.facts.query("Ann")] == ["Lyon"]
            rig.assert_sound(palace)


def test_an_exact_restore_makes_a_palace_what_its_backup_is(stock, tmp_path):
    folder = rig.write(stock.copy(tmp_path / "palace"), {"identity.txt": "I am Ann's."})
    with Palace(folder) as palace, Palace(folder) as reader:
        palace.agent("scribe", "minutes")
        before = rig.contents(palace)
        palace.backup(tmp_path / "backup")
        palace.forget(wing="home")
        palace.write_diary("latecomer", "Written after the backup.")
        rig.write(folder, {"identity.txt": "Changed."})
        assert reader.search("written after the backup")

        with pytest.raises(PalaceError, match="--force"):
            palace.restore(tmp_path / "backup")
        palace.restore(tmp_path / "backup", force=True, exact=True)
        assert rig.contents(reader) == before
        assert reader.search("zinnia pot")[0].text == rig.NOTE
        assert [agent.name for agent in palace.agents()] == ["scribe"]
        assert (folder / "identity.txt").read_text() == "I am Ann's."
        rig.assert_sound(palace)


@pytest.mark.parametrize(
    "command",
    rig.cases(
        ["mine {project}", "config scan_limit 5"],
        [
            *("search zinnia", "status", "add note", "forget --wing home --yes", "reindex", "sync", "export"),
            *(
                "doctor --fix",
                "backup {scratch}/new",
                "restore {scratch}/backup --force",
                "plugins disable chats",
            ),
        ],
    ),
)
def test_a_newer_format_is_refused_untouched(stock, command, tmp_path):
    folder = stock.copy(tmp_path / "palace")
    with Palace(folder) as palace:
        palace.backup(tmp_path / "backup")
        palace.log_failure("An earlier failure.")
    rig.sql(folder, f"PRAGMA user_version = {len(MIGRATIONS) + 1}")
    before = rig.files_of(folder)
    refused = rig.cli(
        folder, *(w.format(project=stock.project, scratch=tmp_path) for w in command.split()), code=1
    )
    assert "Upgrade palace-core" in refused.stderr + refused.stdout
    assert rig.files_of(folder) == before


def test_a_running_process_stops_writing_once_a_newer_release_has_migrated(stock, tmp_path):
    with Palace(stock.copy(tmp_path / "palace")) as palace:
        palace.add("Before.", "home")
        rig.sql(palace.path, f"PRAGMA user_version = {len(MIGRATIONS) + 1}")
        with pytest.raises(PalaceError, match="Upgrade palace-core"):
            palace.add("After.", "home")


@pytest.fixture
def next_format():
    """Adds a step, as the next release will."""
    released = len(MIGRATIONS)
    yield MIGRATIONS.append
    del MIGRATIONS[released:]


def add_column(db):
    db.execute("ALTER TABLE drawers ADD COLUMN stars INT")


def dump(file):
    with closing(sqlite3.connect(file)) as db:
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
        rows = {table: db.execute(f"SELECT * FROM {table}").fetchall() for table in tables}
        return db.execute("PRAGMA user_version").fetchone(), rows


def test_a_migration_backs_up_first(stock, next_format, tmp_path):
    folder = stock.copy(tmp_path / "palace")
    before, old = rig.contents_of(folder), dump(folder / "catalog.sqlite3")
    next_format(add_column)
    assert rig.contents_of(folder) == before
    assert rig.sql(folder, "PRAGMA user_version") == [(len(MIGRATIONS),)]
    assert dump(folder / f"backups/format-{len(MIGRATIONS) - 1}.sqlite3") == old


def test_a_migration_that_fails_changes_nothing(stock, next_format, tmp_path):
    folder = stock.copy(tmp_path / "palace")
    old = dump(folder / "catalog.sqlite3")
    next_format(add_column)
    next_format(lambda db: db.execute("DELETE FROM drawers") and db.execute("SELECT * FROM missing"))
    with pytest.raises(PalaceError):
        rig.contents_of(folder)
    assert dump(folder / "catalog.sqlite3") == old


def test_a_backup_of_an_older_format_is_restored_and_left_as_it_is(stock, next_format, tmp_path):
    with Palace(stock.copy(tmp_path / "palace")) as palace:
        before = rig.contents(palace)
        palace.backup(tmp_path / "backup")
    saved = rig.files_of(tmp_path / "backup")
    next_format(add_column)
    with Palace(tmp_path / "restored") as palace:
        palace.restore(tmp_path / "backup")
        assert rig.contents(palace) == before
    assert rig.files_of(tmp_path / "backup") == saved
