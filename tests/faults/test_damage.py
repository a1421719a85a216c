"""The store's files deleted, cut short and scrambled, and damage to the catalog itself."""

import json
import os
import shutil

import pytest

from faults import rig
from faults.rig import NOTE
from palace_core import Palace, PalaceError

FILES = {
    "chroma": [
        "chroma.sqlite3",
        "data_level0.bin",
        "header.bin",
        "index_metadata.pickle",
        "length.bin",
        "link_lists.bin",
    ],
    "exact": ["vectors.f32", "labels.u64", "ids.sqlite3"],
}


def delete(file, dice):
    file.unlink()


def truncate(file, dice):
    os.truncate(file, dice.randrange(file.stat().st_size))


def scramble(file, dice):
    file.write_bytes(dice.randbytes(file.stat().st_size))


def speckle(file, dice):
    data = bytearray(file.read_bytes())
    for at in dice.sample(range(len(data)), len(data) // 50 + 1):
        data[at] ^= 0xFF
    file.write_bytes(data)


def store_file(folder, name):
    (file,) = folder.glob(f"stores/*/**/{name}")
    return file


def every(*harms):
    return [(store, name, harm) for store, names in FILES.items() for name in names for harm in harms]


def assert_the_next_mine_rebuilds(stock, folder, before):
    with Palace(folder) as palace:
        report = palace.mine(stock.project)
        assert (report.embedded, report.changed, report.warnings) == (0, False, [])
        assert rig.contents(palace) == before
        rig.assert_sound(palace)


@pytest.mark.parametrize(
    ("store", "name", "harm"),
    every(delete, truncate, scramble, speckle)
    if rig.FULL
    else [("chroma", "data_level0.bin", truncate), ("exact", "ids.sqlite3", delete)],
)
def test_search_survives_a_damaged_store_file(stock, store, name, harm, tmp_path, dice):
    folder = stock.copy(tmp_path / "palace", store)
    before = rig.contents_of(folder)
    harm(store_file(folder, name), dice)

    found = rig.cli(folder, "search", "zinnia pot", "--json")
    assert json.loads(found.stdout)[0]["text"] == NOTE
    assert "is damaged" in found.stderr
    assert_the_next_mine_rebuilds(stock, folder, before)


@pytest.mark.parametrize("store", rig.cases(["exact"], ["chroma"]))
@pytest.mark.parametrize("lost", ["stores", "stores/{}", "stores/{}.seal"])
def test_search_survives_the_loss_of_the_store(stock, store, lost, tmp_path, caplog):
    folder = stock.copy(tmp_path / "palace", store)
    before, path = rig.contents_of(folder), folder / lost.format(store)
    with Palace(folder) as reader:
        reader.search("zinnia pot")
        shutil.rmtree(path) if path.is_dir() else path.unlink()
        assert reader.search("zinnia pot")[0].text == NOTE
        assert "is damaged" in caplog.text
        assert_the_next_mine_rebuilds(stock, folder, before)
        caplog.clear()
        assert reader.search("zinnia pot")[0].text == NOTE
        assert not caplog.text


@pytest.mark.parametrize(
    ("store", "name", "harm"),
    every(scramble, speckle) if rig.FULL else [("chroma", "data_level0.bin", scramble)],
)
def test_damage_that_the_seal_misses_crashes_nothing(
    stock, store, name, harm, tmp_path, dice, record_property
):
    """As with bit rot the file looks untouched, so it is opened, and Chroma's native code may crash."""
    folder = stock.copy(tmp_path / "palace", store)
    before, file = rig.contents_of(folder), store_file(folder, name)
    rot(file, harm, dice)

    found = rig.cli(folder, "search", "zinnia pot", "--json")
    assert json.loads(found.stdout)[0]["text"] == NOTE
    record_property(
        "rot in the store",
        "crashed Chroma"
        if "crashed" in found.stderr
        else "raised"
        if "is damaged" in found.stderr
        else "unseen",
    )
    with Palace(folder) as palace:
        assert all(check.ok for check in palace.doctor(fix=True))
    assert_the_next_mine_rebuilds(stock, folder, before)


@pytest.mark.parametrize(
    ("store", "name"), rig.cases([("exact", "vectors.f32")], [("chroma", "data_level0.bin")])
)
def test_doctor_reads_every_byte_of_the_store(stock, store, name, tmp_path, dice):
    folder = stock.copy(tmp_path / "palace", store)
    rot(store_file(folder, name), speckle, dice)
    with Palace(folder) as palace:
        assert list(rig.faults_of(palace)) == ["store"]
        assert [check.name for check in palace.doctor(fix=True) if check.fixed] == ["store"]
        rig.assert_sound(palace)


def rot(file, harm, dice):
    """Change a file's bytes, and none of what the seal knows of its size and times."""
    was = file.stat()
    harm(file, dice)
    os.utime(file, ns=(was.st_atime_ns, was.st_mtime_ns))
    (seal,) = next(folder for folder in file.parents if folder.name == "stores").glob("*.seal")
    token, files = json.loads(seal.read_text())
    for name, looks in files.items():
        # No call sets a ctime back, so the seal's is brought forward.
        looks[2] = (seal.with_suffix("") / name).stat().st_ctime_ns
    seal.write_text(json.dumps([token, files]))


@pytest.mark.parametrize(
    ("part", "statement"),
    [
        ("word index", "DELETE FROM words WHERE rowid % 2"),
        ("word index", "UPDATE words_data SET block = substr(block, 9) WHERE id > 10"),
        ("word index", "UPDATE words_data SET block = x'ffffffffffffffff' WHERE id = 10"),
        ("word index", "DELETE FROM words_data"),
        ("word index", "DELETE FROM words_config"),
        ("word index", "DROP TABLE words"),
        ("catalog", "UPDATE shelves SET drawers = 1"),
        ("vectors", "DELETE FROM vectors WHERE rowid % 2"),
    ],
)
def test_doctor_mends_what_can_be_derived(stock, part, statement, tmp_path):
    folder = stock.copy(tmp_path / "palace")
    before = rig.contents_of(folder)
    rig.sql(folder, statement)
    with Palace(folder) as palace:
        try:
            palace.search("zinnia pot")
        except PalaceError as error:
            assert "doctor --fix" in str(error)
        assert part in rig.faults_of(palace)
        assert [check for check in palace.doctor(fix=True) if not check.ok] == []
        assert palace.search('"zinnia pot"')[0].text == NOTE
        assert rig.contents(palace) == before
        rig.assert_sound(palace)


@pytest.mark.parametrize("table", rig.cases(["words_data"], ["words_content", "drawers_by_place", "vectors"]))
def test_doctor_mends_a_scrambled_page_of_a_derived_table(stock, table, tmp_path, dice):
    folder = stock.copy(tmp_path / "palace")
    before = rig.contents_of(folder)
    scramble_page(folder, table, dice)
    rig.cli(folder, "doctor", "--fix")
    with Palace(folder) as palace:
        assert palace.search('"zinnia pot"')[0].text == NOTE
        assert rig.contents(palace) == before
        rig.assert_sound(palace)


def scramble_page(folder, table, dice):
    [(page,)] = rig.sql(folder, "SELECT rootpage FROM sqlite_schema WHERE name = ?", table)
    [(size,)] = rig.sql(folder, "PRAGMA page_size")
    with (folder / "catalog.sqlite3").open("r+b") as stream:
        stream.seek((page - 1) * size)
        stream.write(dice.randbytes(size))


def scramble_drawers(file, dice):
    scramble_page(file.parent, "drawers", dice)


@pytest.mark.parametrize("harm", rig.cases([scramble_drawers], [truncate, scramble, speckle]))
def test_a_damaged_catalog_is_reported_and_a_backup_replaces_it(stock, harm, tmp_path, dice):
    folder = stock.copy(tmp_path / "palace")
    with Palace(folder) as palace:
        before = rig.contents(palace)
        palace.backup(tmp_path / "backup")
    harm(folder / "catalog.sqlite3", dice)

    rig.cli(folder, "export", code=1)
    with Palace(folder) as palace:
        assert not all(check.ok for check in palace.doctor(fix=True))
        assert rig.faults_of(palace)["catalog"]
        with pytest.raises(PalaceError, match="damaged"):
            palace.backup(tmp_path / "worthless")
    with Palace(folder) as palace:
        palace.restore(tmp_path / "backup", force=True)
        assert rig.contents(palace) == before
        rig.assert_sound(palace)


def test_doctor_names_altered_text_and_a_broken_plugin(stock, tmp_path):
    folder = rig.write(stock.copy(tmp_path / "palace"), {"plugins/torn.py": "def (:"})
    rig.sql(folder, "UPDATE drawers SET text = upper(text) WHERE n = 5")
    failed = {
        c["name"]: c["detail"]
        for c in json.loads(rig.cli(folder, "doctor", "--json", code=1).stdout)
        if not c["ok"]
    }
    assert "torn" in failed["plugins"]
    assert "checksums" in failed["catalog"]
