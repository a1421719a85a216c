import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from palace_core import Palace, PalaceError
from palace_core.testing import EmbedderConformance
from palace_plugins.embedders import multilingual
from palace_plugins.embedders.multilingual import CENTRE, REPOSITORY, Multilingual

HERE = Path(__file__).parent
NOTES = {
    "billing.md": "Invoices go out on the first Monday of each month.",
    "login.md": "A session expires after an hour without activity.",
    "pets.md": "The office cat is fed twice a day.",
    "release.md": "我们决定每周二发布新版本。",
}


def loaded_from(folder):
    return Multilingual(Multilingual.Settings(folder=folder))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The real weights, in a graph of our own."""
    folder = tmp_path_factory.mktemp("multilingual")
    subprocess.run([sys.executable, HERE / "modernbert.py", REPOSITORY, folder], check=True)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def embedder(folder):
    return loaded_from(folder)


class TestMultilingual(EmbedderConformance):
    pass


def test_a_translation_is_near_and_an_unrelated_text_is_not(embedder):
    query, like, *unlike = embedder.embed(["发票在每个月的第一个星期一寄出。", *NOTES.values()])
    assert query @ like > 0.5
    assert max(unlike @ query) < 0.3


def test_after_a_reindex_chinese_finds_english_and_english_chinese(cli, palace, project, folder):
    assert cli("mine", project(NOTES))[0] == 0
    assert cli("config", "settings.multilingual.folder", folder)[0] == 0
    assert cli("reindex", "--embedder", "multilingual")[0] == 0
    answers = {
        "账单什么时候寄出？": "billing.md",
        "多久不操作就要重新登录？": "login.md",
        "When do we ship a new version?": "release.md",
    }
    with Palace(palace.path) as switched:
        assert {query: switched.search(query)[0].source for query in answers} == answers
        assert all(hit.weak for hit in switched.search("火山为什么会喷发？"))


def test_other_weights_or_another_centre_are_another_embedder(tmp_path, monkeypatch):
    def fingerprint(weights):
        (tmp_path / "model.onnx").write_bytes(weights)
        return loaded_from(tmp_path).fingerprint

    first = fingerprint(b"one")
    assert first == fingerprint(b"one") != fingerprint(b"two")
    np.save(tmp_path / "centre.npy", np.zeros(384))
    monkeypatch.setattr(multilingual, "CENTRE", tmp_path / "centre.npy")
    assert fingerprint(b"one") != first


def test_a_folder_without_the_model_says_where_to_get_it(tmp_path):
    with pytest.raises(PalaceError, match=f"has no onnx/model.onnx.*{REPOSITORY}"):
        _ = loaded_from(tmp_path).fingerprint


@pytest.mark.skipif(not find_spec("sentence_transformers"), reason="needs PyTorch")
def test_our_graph_and_pytorchs_export_give_the_vectors_of_sentence_transformers(folder, tmp_path, gpu):
    from sentence_transformers import SentenceTransformer

    texts = [*NOTES.values(), "", "def total(cart):\n    return sum(cart)\n", " ".join(NOTES.values()) * 5]
    reference = SentenceTransformer(REPOSITORY, device="cpu").float()
    expected = reference.encode(texts, normalize_embeddings=True) - np.load(CENTRE)
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    subprocess.run([sys.executable, HERE / "export.py", REPOSITORY, tmp_path], check=True)
    for each in map(loaded_from, (folder, tmp_path)):
        assert np.allclose(each.embed(texts), expected, atol=1e-4)  # in one padded batch
        assert np.allclose([each.embed([text])[0] for text in texts], expected, atol=1e-4)
