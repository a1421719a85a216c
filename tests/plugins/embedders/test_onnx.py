"""What the embedders on onnxruntime share: where the weights run, and when they are needed."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from palace_core import PalaceError
from palace_plugins.embedders import minilm as english
from palace_plugins.embedders import multilingual
from palace_plugins.embedders.minilm import MiniLM

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
TEXTS = [f"Invoice {n} " + "is overdue " * (n * 7 % 11) for n in range(40)]

WITHOUT_WEIGHTS = """
import json, os, pkgutil, sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(3))
kind = pkgutil.resolve_name(sys.argv[1])
made = kind(kind.Settings())
print(json.dumps([made.fingerprint, made.dimensions, made.max_tokens, made.count_tokens("hello world")]))
getattr(made, "readable", len)("hello")
assert not {"onnxruntime", "huggingface_hub"} & set(sys.modules)
"""


@pytest.mark.parametrize(
    ("module", "kind", "fingerprint"),
    [
        (english, "MiniLM", "minilm:afdb6f1a0e45b715"),
        (multilingual, "Multilingual", "multilingual:ceab24297091c73e"),
    ],
)
def test_the_tokenizer_alone_names_the_model_and_measures_text(module, kind, fingerprint, tmp_path):
    """Palaces record these fingerprints: with a new one, each would have to be reindexed."""
    snapshot = tmp_path / f"models--{module.REPOSITORY.replace('/', '--')}" / "snapshots" / module.REVISION
    snapshot.mkdir(parents=True)
    shutil.copy(hf_hub_download(module.REPOSITORY, "tokenizer.json"), snapshot)
    printed = subprocess.check_output(
        [sys.executable, "-c", WITHOUT_WEIGHTS, f"{module.__name__}:{kind}"],
        env={**os.environ, "HF_HUB_CACHE": str(tmp_path)},
    )
    assert json.loads(printed) == [fingerprint, 384, 254, 2]


def test_damaged_weights_are_named(minilm, tmp_path):
    shutil.copy(minilm._files.path("tokenizer.json"), tmp_path)
    (tmp_path / "model_quantized.onnx").write_bytes(b"cut short")
    with pytest.raises(PalaceError, match=r"model_quantized\.onnx is damaged"):
        MiniLM(MiniLM.Settings(folder=tmp_path)).embed(["hello"])


@pytest.fixture(scope="module")
def on_cpu(minilm):
    return minilm.embed(TEXTS)


def test_a_gpu_gets_the_float_model_in_batches_whose_padding_changes_no_vector(on_cpu, gpu):
    embedder = MiniLM(MiniLM.Settings())
    vectors = embedder.embed(TEXTS)
    assert gpu.calls == [(CUDA, "model.onnx", 32), (CUDA, "model.onnx", 8)]
    assert np.allclose(vectors, [embedder.embed([text])[0] for text in TEXTS], atol=1e-5)
    assert min((vectors * on_cpu).sum(axis=1)) > 0.97
    assert embedder.embed([]).shape == (0, 384)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("libraries", "did not start"), ("memory", "out of memory"), ("file", "has no onnx/model.onnx")],
)
def test_where_the_gpu_fails_the_cpu_embeds_after_one_warning(
    fault, cause, minilm, on_cpu, gpu, tmp_path, caplog
):
    for name in ("tokenizer.json", english.WEIGHTS):
        shutil.copy(minilm._files.path(name), tmp_path)
    gpu.fault = fault
    embedder = MiniLM(MiniLM.Settings(folder=tmp_path if fault == "file" else None))
    assert np.array_equal([*embedder.embed(TEXTS[:2]), *embedder.embed(TEXTS[2:4])], on_cpu[:4])
    assert set(gpu.calls) == {(CPU, "model_quantized.onnx", 1)}
    assert [cause in message for message in caplog.messages] == [True]
