import ctypes
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import numpy as np
import pytest

from palace_core import StorePlace, StoreRecord

COLLECTIONS = "/api/v2/tenants/default_tenant/databases/default_database/collections"


def die_with_pytest():
    ctypes.CDLL(None).prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG


class ChromaServer:
    """`chroma run` on loopback. It keeps its port and its data when stopped."""

    def __init__(self, folder):
        self._folder = folder
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self._port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}"

    def start(self):
        options = ["--path", self._folder, "--host", "127.0.0.1", "--port", str(self._port)]
        command = [Path(sys.executable).with_name("chroma"), "run", *options]
        self._process = subprocess.Popen(
            command,
            cwd=self._folder,
            stdout=subprocess.DEVNULL,
            preexec_fn=die_with_pytest if sys.platform == "linux" else None,
        )
        while self._process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self._port)) == 0:
                    return
            time.sleep(0.05)
        pytest.fail("chroma run ended at once")

    def sizes(self):
        with httpx2.Client(base_url=self.url + COLLECTIONS, trust_env=False) as http:
            found = http.get(self.url + COLLECTIONS).json()
            return [http.get(f"{collection['id']}/count").json() for collection in found]

    def records(self):
        """The id, labels and vector of each record of every collection."""
        with httpx2.Client(base_url=self.url + COLLECTIONS, trust_env=False) as http:
            wanted = {"include": ["metadatas", "embeddings"]}
            pages = [
                http.post(f"{c['id']}/get", json=wanted).json()
                for c in http.get(self.url + COLLECTIONS).json()
            ]
        return [
            row
            for page in pages
            for row in zip(page["ids"], page["metadatas"], page["embeddings"], strict=True)
        ]

    def files_holding(self, data):
        return [file.name for file in self._folder.rglob("*") if file.is_file() and data in file.read_bytes()]

    def stop(self):
        self._process.kill()
        self._process.wait()


@pytest.fixture(scope="session")
def chroma_server(tmp_path_factory):
    server = ChromaServer(tmp_path_factory.mktemp("chroma-server"))
    server.start()
    yield server
    server.stop()


@pytest.fixture
def postgres(monkeypatch):
    dsn = os.environ.get("PALACE_TEST_POSTGRES")
    if not dsn:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("run under .ci/servers")
    monkeypatch.setenv("PALACE_POSTGRES_DSN", dsn)
    return dsn


@pytest.fixture
def closed_port():
    """A port that is this test's own, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def place(tmp_path):
    (tmp_path / "store").mkdir()
    return StorePlace(tmp_path / "store", f"palace_{os.urandom(8).hex()}", 32)


@pytest.fixture
def records():
    def make(count, seed=0):
        vectors = np.random.default_rng(seed).standard_normal((count, 32), np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        labels = {"wing": "shop", "room": "auth", "hall": "facts"}
        return [StoreRecord(f"{seed}-{n}", vector, labels) for n, vector in enumerate(vectors)]

    return make
