import shutil
import socket
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from palace_core import PalaceError
from palace_core.testing import EmbedderConformance
from palace_plugins.embedders.transformer import CrossEncoder, SentenceTransformer

needs_extra = pytest.mark.skipif(not find_spec("sentence_transformers"), reason="needs its extra")


def named(model):
    return SentenceTransformer(SentenceTransformer.Settings(model=str(model)))


@pytest.fixture(scope="module")
def embedder():
    return SentenceTransformer(SentenceTransformer.Settings())


@needs_extra
class TestSentenceTransformer(EmbedderConformance):
    def test_a_chinese_question_finds_english_text(self, embedder):
        query, like, unlike = embedder.embed(
            ["发票什么时候寄出？", "Invoices go out on Mondays.", "Cats purr."]
        )
        assert query @ like > query @ unlike + 0.3

    def test_once_cached_it_loads_without_network_or_noise(self, embedder, monkeypatch, capfd):
        expected = embedder.embed(["hello"])
        capfd.readouterr()
        monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("looked up a host"))
        monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("opened a connection"))
        assert np.allclose(SentenceTransformer(SentenceTransformer.Settings()).embed(["hello"]), expected)
        assert capfd.readouterr() == ("", "")

    def test_a_copy_in_a_folder_is_the_same_model_until_it_changes(self, embedder, tmp_path):
        copy = shutil.copytree(embedder._model.folder, tmp_path / "copy")
        assert (named(copy).fingerprint, named(copy).max_tokens) == (embedder.fingerprint, 126)
        (copy / "model.safetensors").write_bytes(b"cut short")
        assert named(copy).fingerprint != embedder.fingerprint
        with pytest.raises(PalaceError, match="cannot be loaded"):
            named(copy).embed(["hello"])

    def test_a_folder_without_a_model_names_the_setting(self, tmp_path):
        with pytest.raises(PalaceError, match=r"settings\.sentence-transformers\.model"):
            named(tmp_path / "missing").embed(["hello"])


@needs_extra
def test_the_reranker_puts_the_answer_first():
    reranker = CrossEncoder(CrossEncoder.Settings())
    texts = ["Invoices are blue.", "We send the bills every Monday.", "", "word " * 2000]
    assert np.argmax(reranker.score("When do we send bills?", texts)) == 1
    assert reranker.score("anything", []) == []
    assert len(reranker.score("word " * 2000, texts[:2])) == 2


def test_without_the_extra_both_give_the_pip_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    command = r'pip install "palace-core\[sentence-transformers\]"'
    with pytest.raises(PalaceError, match=command):
        named("any").embed(["hello"])
    with pytest.raises(PalaceError, match=command):
        CrossEncoder(CrossEncoder.Settings()).score("hello", ["hello"])
