import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from palace_core import StorePlace, StoreRecord
from palace_core.testing import StoreConformance
from palace_plugins.stores.exact import ExactStore


@pytest.fixture
def store():
    store = ExactStore()
    yield store
    store.close()


class TestExact(StoreConformance):
    pass


names = st.sampled_from("abcdef")
upserts = st.dictionaries(names, st.tuples(st.floats(0, 3), st.sampled_from(["x", "y"])))


@settings(max_examples=50)
@given(st.lists(st.tuples(upserts, st.lists(names))))
def test_it_behaves_like_a_dictionary(steps):
    with tempfile.TemporaryDirectory() as folder:
        store, kept = ExactStore(), {}
        store.open(StorePlace(Path(folder), "palace", 2))
        for added, gone in steps:
            store.upsert(
                [
                    StoreRecord(id, np.array([np.cos(a), np.sin(a)]), {"wing": w})
                    for id, (a, w) in added.items()
                ]
            )
            store.delete(gone)
            kept = {id: value for id, value in (kept | added).items() if id not in gone}
            expected = {id: np.cos(angle) for id, (angle, wing) in kept.items() if wing == "x"}
            assert dict(store.query(np.array([1, 0]), 9, {"wing": "x"})) == pytest.approx(expected, abs=1e-6)
        store.close()


def test_a_deleted_record_leaves_no_trace(store, place, records):
    store.open(place)
    secret = StoreRecord("the-secret-id", records(1, seed=1)[0].vector, {"wing": "the-secret-wing"})
    store.upsert([*records(5), secret, *records(5, seed=2)])
    store.delete([secret.id])
    store.close()
    files = b"".join(file.read_bytes() for file in place.folder.iterdir())
    assert b"the-secret" not in files and secret.vector.tobytes() not in files


def test_reading_changes_no_file(store, place, records):
    store.open(place)
    store.upsert(records(5))
    before = {file: (file.stat().st_mtime_ns, file.read_bytes()) for file in place.folder.iterdir()}
    store.open(place)
    store.query(records(1)[0].vector, 3, {"wing": "shop"})
    store.close()
    assert before == {file: (file.stat().st_mtime_ns, file.read_bytes()) for file in place.folder.iterdir()}


@pytest.mark.parametrize("name", ["vectors.f32", "labels.u64"])
def test_a_file_cut_under_an_open_reader_is_an_error_and_no_crash(store, place, records, name):
    store.open(place)
    store.upsert(records(500))
    store.query(records(1)[0].vector, 3, {"wing": "shop"})
    (place.folder / name).write_bytes(b"")
    with pytest.raises(ValueError, match=name):
        store.query(records(1)[0].vector, 3, {"wing": "shop"})
