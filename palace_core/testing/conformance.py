"""What every store, embedder and parser must do. Inherit a suite in a pytest class and give it its fixtures.

class TestMyStore(StoreConformance):
    @pytest.fixture
    def store(self):
        return MyStore()
"""

import io
import random
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
import pytest

from palace_core.entry import Entry
from palace_core.errors import PalaceError
from palace_core.model import Document, Failure, Parsed, Vectors
from palace_core.protocols import Embedder, Parser, Store, StorePlace, StoreRecord

_DIMENSIONS = 16


class StoreConformance:
    """Needs the fixture `store`: one that is not open yet."""

    @pytest.fixture(autouse=True)
    def place(self, store: Store, tmp_path_factory: pytest.TempPathFactory) -> Iterator[StorePlace]:
        place = StorePlace(tmp_path_factory.mktemp("store"), f"palace_{uuid.uuid4().hex}", _DIMENSIONS)
        store.open(place)
        yield place
        store.clear()
        store.close()

    def test_a_new_store_is_empty(self, store: Store) -> None:
        store.upsert([])
        store.delete([])
        assert list(store.ids()) == []
        assert store.query(_records(1)[0].vector, 5, {}) == []

    @pytest.mark.parametrize("limit", [1, 10, 500])
    def test_a_query_gives_the_nearest_first_with_their_cosines(self, store: Store, limit: int) -> None:
        store.upsert(records := _records(60))
        _check_query(store, records, limit, {})

    def test_every_label_of_a_filter_must_match(self, store: Store) -> None:
        store.upsert(records := _records(60))
        for where in ({"wing": "w1"}, {"room": "r2", "hall": "h0"}, records[7].labels, {"wing": "r1"}):
            _check_query(store, records, 10, where)

    def test_a_filter_never_starves_the_result(self, store: Store) -> None:
        records = _records(1200)
        vector = _records(1, seed=9)[0].vector
        records.sort(key=lambda record: float(record.vector @ vector))
        records[:12] = [replace(r, labels={**r.labels, "room": "far"}) for r in records[:12]]
        store.upsert(records)
        assert {id for id, _ in store.query(vector, 10, {"room": "far"})} == {r.id for r in records[2:12]}

    def test_ids_and_labels_are_plain_text(self, store: Store) -> None:
        names = ["记忆", "it's", 'a"b', "%", "A", "a", "1", "01", "$and", "x\\", "); DROP TABLE t; --"]
        records = [
            StoreRecord(name, record.vector, {**record.labels, "wing": name})
            for name, record in zip(names, _records(len(names)), strict=True)
        ]
        store.upsert(records)
        for name in names:
            _check_query(store, records, 5, {"wing": name})

    def test_an_upsert_replaces_the_vector_and_the_labels(self, store: Store) -> None:
        store.upsert(_records(20))
        records = [replace(r, labels={**r.labels, "wing": "moved"}) for r in _records(20, seed=1)]
        store.upsert(records)
        _check_query(store, records, 30, {"wing": "moved"})
        _check_query(store, records, 30, {"wing": "w1"})

    def test_an_id_may_be_named_twice_in_one_call(self, store: Store) -> None:
        store.upsert(_records(3) + (records := _records(3, seed=1)))
        store.delete([records[0].id] * 2)
        _check_query(store, records[1:], 5, {})

    def test_deleted_records_are_gone_and_unknown_ids_are_no_error(self, store: Store) -> None:
        store.upsert(records := _records(60))
        store.delete([record.id for record in records[:50]] + ["unknown"])
        _check_query(store, records[50:], 10, {})

    def test_any_run_of_changes_survives_reopening(self, store: Store, place: StorePlace) -> None:
        chance, kept = random.Random(0), dict[str, StoreRecord]()
        for step in range(12):
            store.upsert(added := chance.sample(_records(50, seed=step), 15))
            store.delete(gone := [record.id for record in chance.sample(_records(50), 10)])
            kept = {id: r for id, r in (kept | {r.id: r for r in added}).items() if id not in gone}
            if step % 3 == 2:
                store.close()
                store.open(place)
            _check_query(store, list(kept.values()), 5, {"wing": "w0"} if step % 2 else {})

    def test_it_takes_thousands_of_records_in_one_call(self, store: Store) -> None:
        store.upsert(records := _records(6000))
        assert sorted(store.ids()) == sorted(record.id for record in records)
        assert len(store.query(records[0].vector, 1200, {})) == 1200
        store.delete([record.id for record in records])
        assert list(store.ids()) == []

    def test_after_clear_it_is_empty_and_takes_another_length(self, store: Store, place: StorePlace) -> None:
        store.upsert(_records(10))
        store.close()
        store.open(replace(place, dimensions=24))
        store.clear()
        assert list(store.ids()) == []
        store.upsert(records := _records(5, dimensions=24))
        assert store.query(records[3].vector, 1, {})[0][0] == records[3].id

    def test_two_palaces_share_nothing(self, store: Store, place: StorePlace, tmp_path: Path) -> None:
        store.upsert(records := _records(10))
        store.close()
        store.open(replace(place, folder=tmp_path, name=f"{place.name}_2"))
        assert list(store.ids()) == []
        store.clear()
        store.close()
        store.open(place)
        _check_query(store, records, 10, {})

    def test_calls_may_come_from_another_thread(self, store: Store) -> None:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(store.upsert, records := _records(10)).result()
        _check_query(store, records, 5, {})


def _records(count: int, seed: int = 0, dimensions: int = _DIMENSIONS) -> list[StoreRecord]:
    vectors = np.random.default_rng(seed).standard_normal((count, dimensions), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return [
        StoreRecord(f"id{n}", vector, {"wing": f"w{n % 2}", "room": f"r{n % 3}", "hall": f"h{n % 5}"})
        for n, vector in enumerate(vectors)
    ]


def _check_query(store: Store, records: Sequence[StoreRecord], limit: int, where: Mapping[str, str]) -> None:
    """The store holds just these records. They are so few that an approximate index is exact too."""
    vector = _records(1, seed=99)[0].vector
    cosines = {r.id: float(r.vector @ vector) for r in records if where.items() <= r.labels.items()}
    found = store.query(vector, limit, where)
    assert sorted(store.ids()) == sorted(record.id for record in records)
    assert [id for id, _ in found] == sorted(cosines, key=lambda id: -cosines[id])[:limit]
    assert [cosine for _, cosine in found] == pytest.approx([cosines[id] for id, _ in found], abs=1e-3)


_TEXTS = (
    "Invoices go out on the first Monday of each month.",
    "The login session expires after an hour.",
    "发票在每个月的第一个星期一寄出。",
    "def total(cart):\n    return sum(item.price for item in cart)\n",
    "Счёт 請求書 청구서 ใบแจ้งหนี้ चालान فاتورة 🧾",
)


class EmbedderConformance:
    """Needs the fixture `embedder`. Give it a wide scope if the model is slow to load."""

    def test_each_text_gets_one_float32_row_of_unit_length(self, embedder: Embedder) -> None:
        _check_vectors(embedder.embed(_TEXTS), len(_TEXTS))

    def test_no_texts_give_no_rows(self, embedder: Embedder) -> None:
        assert len(embedder.embed([])) == 0

    def test_blank_odd_and_overlong_texts_get_vectors_too(self, embedder: Embedder) -> None:
        texts = ["", " \n", "?!", "\x1b[0m\ufffd", "x" * 3000, "word " * 2 * embedder.max_tokens]
        _check_vectors(embedder.embed(texts), len(texts))

    def test_a_vector_depends_on_its_text_alone(self, embedder: Embedder) -> None:
        alone = np.concatenate([embedder.embed([text]) for text in _TEXTS])
        order = random.Random(0).choices(range(len(_TEXTS)), k=70)
        assert np.allclose(embedder.embed([_TEXTS[n] for n in order]), alone[order], atol=2e-3)

    def test_a_text_is_nearer_to_a_like_one(self, embedder: Embedder) -> None:
        query, like, unlike = embedder.embed(["On which Monday do invoices go out?", *_TEXTS[:2]])
        assert query @ like > query @ unlike

    def test_the_end_of_a_text_of_max_tokens_is_read(self, embedder: Embedder) -> None:
        text = "one"
        while embedder.count_tokens(text + " one dog dog") <= embedder.max_tokens and len(text) < 40_000:
            text += " one"
        cat, dog = embedder.embed([text + " cat cat", text + " dog dog"])
        assert not np.allclose(cat, dog, atol=1e-5)

    def test_token_counts_grow_with_the_text_in_any_script(self, embedder: Embedder) -> None:
        assert embedder.count_tokens("") == 0
        for text in _TEXTS:
            long = " ".join([text] * (embedder.max_tokens + 1))
            assert 0 < embedder.count_tokens(text) < embedder.count_tokens(long) > embedder.max_tokens

    def test_the_fingerprint_does_not_change_with_use(self, embedder: Embedder) -> None:
        before = embedder.fingerprint
        embedder.embed(_TEXTS)
        assert isinstance(before, str) and before
        assert embedder.fingerprint == before

    def test_threads_may_share_it(self, embedder: Embedder) -> None:
        with ThreadPoolExecutor(4) as pool:
            rows = list(pool.map(lambda text: embedder.embed([text])[0], _TEXTS))
        assert np.allclose(rows, embedder.embed(_TEXTS), atol=2e-3)


def _check_vectors(vectors: Vectors, count: int) -> None:
    assert (vectors.dtype.name, vectors.ndim, len(vectors)) == ("float32", 2, count)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-3)


_Files = bytes | dict[str, "_Files"]
_NOISE = random.Random(0).randbytes(4096)
_FOREIGN: dict[str, _Files] = {
    "empty.bin": b"",
    "noise.bin": _NOISE,
    "list.json": b'[1, "two", null, {"three": []}]',
    "object.json": b'{"name": "shop", "version": 1}',
    "deep.json": b"[" * 50_000,
    "lines.jsonl": b'{"level": "info"}\n42\n',
    "prose.txt": b"Nothing much happened today.\n",
}
_RESAVED: dict[str, Callable[[str], bytes]] = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\r\n", "\n").replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
}


class ParserConformance:
    """Needs the fixtures `parser` and `samples`: the paths of sound files or folders that it reads."""

    @pytest.fixture
    def originals(self, samples: Sequence[Path]) -> list[tuple[str, _Files]]:
        assert samples, "give at least one sample"
        return [(path.name, _read(path)) for path in map(Path, samples)]

    def test_it_claims_and_reads_its_samples(
        self, parser: Parser, originals: list[tuple[str, _Files]]
    ) -> None:
        assert isinstance(parser.kind, str) and parser.kind
        for name, files in originals:
            assert 0 < parser.sniff(_entry(name, files)) <= 1, name
            parsed = list(parser.parse(_entry(name, files)))
            assert all(isinstance(item, Parsed) and not isinstance(item, Failure) for item in parsed), name
            assert any(isinstance(item, Document) and (item.text or item.turns) for item in parsed), name

    def test_it_is_never_sure_of_foreign_files(self, parser: Parser) -> None:
        for name, files in _FOREIGN.items():
            assert 0 <= parser.sniff(_entry(name, files)) < 0.9, name

    def test_it_leaves_foreign_folders_alone(
        self, parser: Parser, originals: list[tuple[str, _Files]]
    ) -> None:
        for name in ("folder", originals[0][0]):
            assert parser.sniff(_entry(name, {})) == parser.sniff(_entry(name, _FOREIGN)) == 0, name

    def test_it_gives_the_same_each_time(self, parser: Parser, originals: list[tuple[str, _Files]]) -> None:
        first = [_documents(parser, *original) for original in originals]
        assert [_documents(parser, *original) for original in reversed(originals)] == first[::-1]

    def test_ids_do_not_depend_on_the_folder(
        self, parser: Parser, originals: list[tuple[str, _Files]]
    ) -> None:
        for name, files in originals:
            here, there = (
                [
                    (d.id, [turn.id for turn in d.turns])
                    for d in _documents(parser, name, files, folder)
                    if d.id
                ]
                for folder in ("downloads", "backup")
            )
            assert here == there, name

    def test_documents_are_well_formed(self, parser: Parser, originals: list[tuple[str, _Files]]) -> None:
        for name, files in originals:
            for document in _documents(parser, name, files):
                _check_document(document, name)

    @pytest.mark.parametrize("saved_as", _RESAVED)
    def test_text_reads_the_same_however_it_was_saved(
        self, parser: Parser, originals: list[tuple[str, _Files]], saved_as: str
    ) -> None:
        def resave(data: bytes) -> bytes:
            with suppress(UnicodeDecodeError):
                if b"\0" not in data and not data.startswith(b"%PDF"):
                    return _RESAVED[saved_as](data.decode("utf-8-sig"))
            return data

        for name, files in originals:
            copy = _changed(files, resave)
            assert parser.sniff(_entry(name, copy)) == parser.sniff(_entry(name, files)), name
            assert _documents(parser, name, copy) == _documents(parser, name, files), name

    @pytest.mark.parametrize("kept", [0, 0.1, 0.5, 0.9, "noise"])
    def test_a_cut_or_scrambled_file_ends_cleanly(
        self, parser: Parser, originals: list[tuple[str, _Files]], kept: float | str
    ) -> None:
        """It may raise, but only an error whose message helps: a `PalaceError` or a `ValueError`."""
        for name, files in originals:
            cut = _changed(
                files, lambda data: _NOISE if isinstance(kept, str) else data[: int(len(data) * kept)]
            )
            sureness = parser.sniff(_entry(name, cut))
            assert 0 <= sureness <= 1, name
            with suppress(PalaceError, ValueError):
                for document in _documents(parser, name, cut) if sureness else []:
                    _check_document(document, name)


class _MemoryEntry(Entry):
    def __init__(self, path: str, files: _Files, parent: Entry | None = None) -> None:
        is_dir = isinstance(files, dict)
        super().__init__(path, parent=parent, is_dir=is_dir, size=0 if is_dir else len(files))
        self._files = files

    def open(self) -> IO[bytes]:
        return io.BytesIO(self._files) if isinstance(self._files, bytes) else super().open()

    def children(self) -> list[Entry]:
        inside = sorted(self._files.items()) if isinstance(self._files, dict) else []
        return [_MemoryEntry(f"{self.path}/{name}".lstrip("/"), files, self) for name, files in inside]


def _entry(name: str, files: _Files, folder: str = "downloads") -> Entry:
    return _MemoryEntry("", {folder: {name: files}}).children()[0].children()[0]


def _read(path: Path) -> _Files:
    return {child.name: _read(child) for child in path.iterdir()} if path.is_dir() else path.read_bytes()


def _changed(files: _Files, change: Callable[[bytes], bytes]) -> _Files:
    return change(files) if isinstance(files, bytes) else {n: _changed(f, change) for n, f in files.items()}


def _documents(parser: Parser, name: str, files: _Files, folder: str = "downloads") -> list[Document]:
    return [item for item in parser.parse(_entry(name, files, folder)) if isinstance(item, Document)]


def _check_document(document: Document, name: str) -> None:
    starts = [section.start for section in document.sections]
    assert not (document.text and document.turns), f"{name}: give text or turns, not both"
    assert starts == sorted(starts), f"{name}: sections are out of order"
    assert all(0 <= start <= len(document.text) for start in starts), f"{name}: a section is outside the text"
    assert len({turn.id for turn in document.turns}) == len(document.turns), f"{name}: turns share an id"
