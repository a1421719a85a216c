import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from pydantic import ValidationError

from palace_core import PalaceError, UnavailableError
from palace_core.testing import EmbedderConformance
from palace_plugins.embedders.cluster import DaskEmbedder
from palace_plugins.embedders.hashing import HashEmbedder
from palace_plugins.embedders.minilm import MiniLM

distributed = pytest.importorskip("distributed")

MINILM = partial(MiniLM, MiniLM.Settings(threads=1))
HASH = partial(HashEmbedder, HashEmbedder.Settings())


def on(scheduler, make=MINILM, **settings):
    return DaskEmbedder(DaskEmbedder.Settings(scheduler=scheduler, **settings), make)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, minilm):
    """A client of a real scheduler with two worker processes, all on loopback."""
    minilm.embed(["downloaded once, before the workers ask"])
    folder = tmp_path_factory.mktemp("dask")
    file = folder / "scheduler.json"
    common = [
        "--host",
        "127.0.0.1",
        "--scheduler-file",
        file,
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    worker = ["distributed.cli.dask_worker", "--nthreads", "1", "--no-nanny", "--local-directory", folder]
    processes = [
        subprocess.Popen([sys.executable, "-m", *command, *common], cwd=folder, stderr=subprocess.DEVNULL)
        for command in (["distributed.cli.dask_scheduler", "--port", "0"], worker, worker)
    ]
    try:
        while not file.exists():
            assert processes[0].poll() is None
            time.sleep(0.05)
        with distributed.Client(scheduler_file=str(file), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def embedder(cluster):
    embedder = on(cluster.scheduler.address)
    yield embedder
    embedder.shutdown()


class TestDask(EmbedderConformance):
    pass


def test_it_stands_for_the_embedder_that_it_wraps(embedder, minilm):
    assert (embedder.fingerprint, embedder.max_tokens) == (minilm.fingerprint, minilm.max_tokens)
    assert embedder.readable("发票 due") == minilm.readable("发票 due")


def test_each_worker_loads_the_model_once(cluster, embedder):
    def loaded(dask_worker):
        return [id(kept._model) for kept in dask_worker.palace_embedders.values() if isinstance(kept, MiniLM)]

    texts = [f"text {n}" for n in range(200)]
    embedder.embed(texts)
    first = cluster.run(loaded)
    embedder.embed(texts)
    assert cluster.run(loaded) == first
    assert [len(models) for models in first.values()] == [1, 1]


def test_a_worker_with_other_weights_is_refused(cluster):
    embedder = on(cluster.scheduler.address, HASH)
    embedder._local.fingerprint = "other weights"
    with pytest.raises(PalaceError, match="has another model"):
        embedder.embed(["a", "b"])
    embedder.shutdown()


def test_a_mine_on_the_cluster_equals_a_local_one(cluster, make_palace, tmp_path):
    for n in range(40):
        (tmp_path / f"{n}.txt").write_text(f"Invoice {n} goes out on Monday.")
    settings = {"dask": {"scheduler": cluster.scheduler.address, "wraps": "hash"}, "hash": {"dimensions": 64}}
    remote, local = make_palace(embedder="dask", settings=settings), make_palace(settings=settings)
    assert remote.mine(tmp_path).embedded == local.mine(tmp_path).embedded == 40
    assert remote.search("invoice 7") == local.search("invoice 7")
    assert remote.reindex(embedder="hash").embedded == local.reindex(embedder="dask").embedded == 0


def test_a_worker_killed_mid_run_changes_no_vector(cluster, embedder, minilm):
    texts = [f"Invoice {n} goes out on Monday, to customer {n * 7}." for n in range(640)]
    (victim, pid), _ = cluster.run(os.getpid).items()
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(embedder.embed, texts)
        while not (cluster.has_what()[victim] and cluster.processing()[victim]):
            assert not run.done()
        os.kill(pid, signal.SIGKILL)  # it holds finished results and a task under way
        assert np.array_equal(run.result(), minilm.embed(texts))
    assert len(cluster.nthreads()) == 1


def test_a_cluster_that_gives_nothing_is_unavailable_until_it_does(cluster):
    embedder, pids = on(cluster.scheduler.address, HASH, timeout=2), cluster.run(os.getpid).values()
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    with pytest.raises(UnavailableError):
        embedder.embed(["a", "b"])
    for pid in pids:
        os.kill(pid, signal.SIGCONT)
    assert np.array_equal(embedder.embed(["a", "b"]), HASH().embed(["a", "b"]))
    embedder.shutdown()


def test_with_no_scheduler_a_query_is_still_embedded():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        embedder = on(f"tcp://127.0.0.1:{held.getsockname()[1]}", HASH, timeout=0.3)
        with pytest.raises(UnavailableError, match="Dask cluster"):
            embedder.embed(["a", "b"])
        assert np.array_equal(embedder.embed(["a"]), HASH().embed(["a"]))


def test_without_its_extra_it_gives_the_pip_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(PalaceError, match=r'pip install "palace-core\[dask\]"'):
        on("unused", HASH).embed(["a", "b"])


def test_it_cannot_wrap_itself():
    with pytest.raises(ValidationError, match="another embedder"):
        on("unused", wraps="dask")
