"""Chroma's graph keeps a way to every record, whatever was deleted around it."""

import random

import numpy as np
import pytest

from palace_core import StorePlace, StoreRecord
from palace_plugins.embedders.hashing import HashEmbedder
from palace_plugins.stores import chroma_index
from palace_plugins.stores.chroma import ChromaStore
from palace_plugins.stores.chroma_index import CONFIGURATION

RELEASED = {"max_neighbors": 16, "ef_construction": 64, "ef_search": 300}
"""The index of 0.1.0."""


@pytest.fixture(scope="module")
def store():
    store = ChromaStore(ChromaStore.Settings())
    yield store
    store.shutdown()


def index_of(folder):
    """Chroma names each index's folder anew."""
    (index,) = (path.name for path in folder.iterdir() if path.is_dir())
    return index


def write(store, place, gone=(), written=()):
    store.open(place)
    store.delete([record.id for record in gone])
    store.upsert(written)
    store.close()


def test_short_notes_among_rewritten_pages_are_found(store, tmp_path):
    dice, place = random.Random(0), StorePlace(tmp_path, "palace", 384)

    def drawers(count, words):
        ids = [dice.randbytes(9).hex() for _ in range(count)]
        texts = [" ".join([id, *(f"w{n}" for n in dice.choices(range(140), k=words))]) for id in ids]
        vectors = HashEmbedder(HashEmbedder.Settings()).embed(texts)
        return [StoreRecord(id, vector, {"wing": "shop"}) for id, vector in zip(ids, vectors, strict=True)]

    write(store, place, written=(pages := drawers(1200, 150)) + (notes := drawers(200, 12)))
    for _ in range(5):
        write(store, place, pages[:250], new := drawers(250, 150))
        pages = pages[250:] + new

    store.open(place)
    held = np.array([record.vector for record in pages + notes])
    missed, shares = 0, []
    for note in notes:
        found, tenth = store.query(note.vector, 10, {}), np.sort(held @ note.vector)[-10]
        missed += found[0][0] != note.id
        shares.append(sum(cosine >= tenth - 1e-5 for _, cosine in found) / 10)
    assert missed <= len(notes) // 100
    assert np.mean(shares) >= 0.99


def test_deletions_add_up_until_a_writer_builds_the_index_anew(store, place, records, monkeypatch):
    monkeypatch.setattr(chroma_index, "BATCH", 100)
    write(store, place, written=(held := records(300)))
    first = index_of(place.folder)
    write(store, place, held[:30] + records(100, seed=1))  # unknown ids wear nothing
    assert index_of(place.folder) == first
    write(store, place, held[30:60])
    assert (second := index_of(place.folder)) != first
    write(store, place, held[60:61])
    assert index_of(place.folder) == second

    store.open(place)
    assert sorted(store.ids()) == sorted(record.id for record in held[61:])
    for record in held[61::10]:
        assert store.query(record.vector, 1, record.labels) == [(record.id, pytest.approx(1, abs=1e-5))]


def test_moving_records_leaves_the_index_alone(store, place, records):
    write(store, place, written=(held := records(150)))
    first = index_of(place.folder)
    write(store, place, written=[StoreRecord(r.id, r.vector, {**r.labels, "wing": "depot"}) for r in held])
    assert index_of(place.folder) == first
    store.open(place)
    assert len(store.query(held[0].vector, 200, {"wing": "depot"})) == 150


def test_copies_of_one_vector_are_kept_a_little_apart(store, place, records):
    vector = records(1, seed=1)[0].vector
    copies = [StoreRecord(f"copy{n}", vector, {"wing": "shop"}) for n in range(50)]
    write(store, place, written=records(100) + copies)
    store.open(place)
    found = store.query(vector, 50, {})
    assert {id for id, _ in found} == {copy.id for copy in copies}
    assert [cosine for _, cosine in found] == pytest.approx([1] * 50, abs=1e-4)
    assert len({held.tobytes() for held in store._call("vectors", [id for id, _ in found]).values()}) == 50


def test_a_released_index_is_read_as_it_is_and_built_anew_by_a_write(store, place, records, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(CONFIGURATION, "hnsw", CONFIGURATION["hnsw"] | RELEASED)
        write(store, place, written=(held := records(150)))
    released = index_of(place.folder)
    store.open(place)
    assert store.query(held[7].vector, 1, {})[0][0] == held[7].id
    store.close()
    assert index_of(place.folder) == released

    write(store, place, written=(added := records(1, seed=1)))
    assert index_of(place.folder) != released
    store.open(place)
    assert sorted(store.ids()) == sorted(record.id for record in held + added)
