import os
import select
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from palace_core import PalaceError
from palace_core.testing import EmbedderConformance
from palace_plugins.embedders.hashing import HashEmbedder
from palace_plugins.embedders.minilm import WEIGHTS, MiniLM

HASH = HashEmbedder(HashEmbedder.Settings())


class TestHash(EmbedderConformance):
    @pytest.fixture
    def embedder(self):
        return HASH


class TestMiniLM(EmbedderConformance):
    @pytest.fixture
    def embedder(self, minilm):
        return minilm


@given(st.text(), st.text())
def test_any_text_hashes_to_a_unit_vector_and_counts_add_up(left, right):
    assert np.linalg.norm(HASH.embed([left])) == pytest.approx(1)
    assert HASH.count_tokens(f"{left} {right}") == HASH.count_tokens(left) + HASH.count_tokens(right)


def test_hash_reads_chinese_by_characters():
    query, like, unlike = HASH.embed(["发票", "发票在星期一寄出", "登录一小时后过期"])
    assert query @ like > query @ unlike
    assert HASH.count_tokens("发票ok") == 3


def test_the_dimensions_of_hash_are_part_of_its_fingerprint():
    short = HashEmbedder(HashEmbedder.Settings(dimensions=8))
    assert short.embed(["a"]).shape == (1, 8)
    assert short.fingerprint != HASH.fingerprint


def test_minilm_loads_from_a_folder(minilm, tmp_path):
    with pytest.raises(PalaceError, match="has no"):
        MiniLM(MiniLM.Settings(folder=tmp_path)).embed(["hello"])
    for name in ("tokenizer.json", WEIGHTS):
        shutil.copy(minilm._files.path(name), tmp_path)
    copy = MiniLM(MiniLM.Settings(folder=tmp_path))
    assert copy.fingerprint == minilm.fingerprint
    assert np.array_equal(copy.embed(["hello"]), minilm.embed(["hello"]))


DEFAULTS_AT_WORK = """
import os, pathlib, sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(3))
from palace_core import StorePlace, StoreRecord
from palace_plugins.embedders.minilm import MiniLM
from palace_plugins.stores.chroma import ChromaStore

vector, = MiniLM(MiniLM.Settings()).embed(["hello"])
store = ChromaStore(ChromaStore.Settings())
store.open(StorePlace(pathlib.Path(sys.argv[1]), "palace", len(vector)))
store.upsert([StoreRecord("a", vector, {"wing": "shop"})])
assert store.query(vector, 1, {})[0][0] == "a"

# The audit hook sees neither native code nor the child, so ask the kernel too.
tables = [table for name in ("tcp", "tcp6", "udp", "udp6") for table in pathlib.Path("/proc/net").glob(name)]
sockets = {f"socket:[{line.split()[9]}]" for table in tables for line in table.read_text().splitlines()}
for pid in (os.getpid(), store._child._process.pid):
    assert not sockets & {os.readlink(fd) for fd in os.scandir(f"/proc/{pid}/fd")}
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_default_model_and_store_send_no_telemetry_and_need_no_network(minilm, tmp_path):
    minilm.embed(["hello"])
    home, store = tmp_path / "home", tmp_path / "store"
    home.mkdir()
    store.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as trap:
        address = f"http://127.0.0.1:{trap.getsockname()[1]}"
        outlets = ["http_proxy", "https_proxy", "HF_ENDPOINT", "CHROMA_OTEL_COLLECTION_ENDPOINT"]
        environment = dict.fromkeys(outlets, address) | {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "HF_HUB_CACHE": str(minilm._files.path("tokenizer.json").parents[3]),
            "CHROMA_OTEL_GRANULARITY": "all",
        }
        subprocess.run([sys.executable, "-c", DEFAULTS_AT_WORK, store], env=environment, cwd=home, check=True)
        assert select.select([trap], [], [], 0)[0] == []
    assert list(home.iterdir()) == []


@pytest.fixture(scope="module")
def counting():
    return MiniLM(MiniLM.Settings())


@given(st.text("ab Z9_.'é日\u0301\u00ad\u200b\u2028\u3000\xa0\t\n\x0c\x1f\x85\0", max_size=30))
def test_tokens_counted_by_the_word_are_those_that_the_model_reads(counting, text):
    assert counting.count_tokens(text) == len(counting._ids(text))
