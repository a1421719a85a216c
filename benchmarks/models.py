"""Embedding models compared through palace, on one thread: `models.py EXPORTS --data FOLDER`.

EXPORTS has a folder for each model, named as its repository is, from `tests/plugins/embedders/export.py`.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import numpy as np
from answers import Palaces, Question, own_questions
from recall import HITS, questions_of
from scoring import evidence_in, is_solved, ndcg, turns_in, window
from tools import HERE, Tool, new_palace, table

from palace_core import Embedder, Hit, Palace, Registry, Vectors, hookimpl
from palace_plugins.embedders.minilm import MiniLM
from palace_plugins.embedders.model_files import ModelFiles
from palace_plugins.embedders.multilingual import CENTRE, Multilingual
from palace_plugins.embedders.onnx_model import FLOAT_WEIGHTS, OnnxModel, load_tokenizer

INT8 = "onnx/model_quint8_avx2.onnx"


class Candidate:
    """A model that palace does not ship. Granite's are read at their first token, and may be centred."""

    def __init__(self, folder: Path, weights: str, marks: tuple[int, int], centred: bool = False) -> None:
        self._files = ModelFiles(folder.name, "", folder, "")
        self._model, self._marks, self._centred = OnnxModel(self._files, weights, 1), marks, centred
        self._is_granite = "granite" in folder.name
        self.fingerprint, self.max_tokens = folder.name, 254 if self._is_granite else 126

    def count_tokens(self, text: str) -> int:
        return len(self._ids(text))

    def embed(self, texts: Sequence[str]) -> Vectors:
        return _unit(self._raw(texts) - (self.centre if self._centred else 0))

    @cached_property
    def centre(self) -> Vectors:
        """The mean of 400 lines of the classifiers' examples, on none of which recall is measured."""
        texts = []
        for pattern in ("talk/en-*", "talk/zh-*", "passages/en-*", "passages/zh-*"):
            files = sorted((HERE.parent / "training").glob(pattern))
            lines = [line for file in files for line in file.read_text("utf-8").splitlines()]
            said = [line.rpartition("|")[2] for line in lines if line and not line.startswith(("#", "["))]
            texts += said[:: len(said) // 100][:100]
        mean: Vectors = self._raw(texts).mean(axis=0)
        return mean

    def _raw(self, texts: Sequence[str]) -> Vectors:
        inputs = [[self._marks[0], *self._ids(text)[: self.max_tokens], self._marks[1]] for text in texts]
        rows = self._model.run_each(inputs, lambda s: s[0].copy() if self._is_granite else s.mean(axis=0))
        return _unit(np.array(rows))

    @cached_property
    def _ids(self) -> Callable[[str], list[int]]:
        return load_tokenizer(self._files.path("tokenizer.json"))


class EnglishCandidate(Candidate):
    def readable(self, text: str) -> float:
        """As the default does, it tells search to go by words in a script that it must spell out."""
        return fmean([word.isascii() or self.count_tokens(word) == 1 for word in text.split()] or [0])


class MixedMiniLM(MiniLM):
    """The default, with drawers in float, as a GPU embeds them, and queries in int8, as a CPU does."""

    def __init__(self, settings: MiniLM.Settings) -> None:
        super().__init__(settings)
        self._model, self._int8 = OnnxModel(self._files, FLOAT_WEIGHTS, 1), MiniLM(settings)

    def embed(self, texts: Sequence[str]) -> Vectors:
        return self._int8.embed(texts) if len(texts) == 1 else super().embed(texts)


def models(exports: Path) -> dict[str, Callable[[], Embedder]]:
    granite, marks = exports / "granite-embedding-97m-multilingual-r2", (179934, 179938)
    english = partial(EnglishCandidate, exports / "granite-embedding-small-english-r2", marks=(50281, 50282))
    paraphrase = partial(Candidate, exports / "paraphrase-multilingual-MiniLM-L12-v2", marks=(0, 2))
    return {
        "minilm": partial(MiniLM, MiniLM.Settings(threads=1)),
        "granite-english": partial(english, INT8, centred=True),
        "paraphrase": partial(paraphrase, FLOAT_WEIGHTS),
        "multilingual": partial(Multilingual, Multilingual.Settings(folder=granite, threads=1)),
        "minilm-mixed": partial(MixedMiniLM, MiniLM.Settings(threads=1)),
        "granite-english-float": partial(english, FLOAT_WEIGHTS, centred=True),
        "multilingual-int8": partial(Candidate, granite, INT8, marks, centred=True),
        "multilingual-uncentred": partial(Candidate, granite, FLOAT_WEIGHTS, marks),
    }


def recall(embedder: Embedder, name: str, corpora: Palaces) -> Iterator[list[object]]:
    """The score, the share of questions with a sure hit, and how many on absent topics have one."""

    @hookimpl
    def palace_register(registry: Registry) -> None:
        registry.add_embedder("candidate", lambda: embedder)

    plugin = SimpleNamespace(__name__="candidate", palace_register=palace_register)
    folder = new_palace(corpora.work / "palace", embedder="candidate", store="exact")
    questions = questions_of(corpora.corpora / name)
    with Palace(folder, plugins=[plugin]) as palace:
        root = _mine(palace, name, corpora)
        for asked in [name, "xquad-zh"] if name == "xquad-en" else [name]:
            found = [palace.search(each["query"], HITS) for each in questions_of(corpora.corpora / asked)]
            absent = [each["query"] for each in own_questions("absent.jsonl") if each["corpus"] == asked]
            yield [
                name if asked == name else f"{name}, asked as {asked}",
                len(questions),
                fmean(_score(question, hits, root) for question, hits in zip(questions, found, strict=True)),
                fmean(map(_is_sure, found)),
                f"{sum(_is_sure(palace.search(query, HITS)) for query in absent)} of {len(absent)}",
            ]


def speed(embedder: Embedder, corpora: Path) -> list[object]:
    """CPU seconds for 100 English passages of 400 characters, and for 100 questions one at a time."""
    articles = sorted((corpora / "xquad-en/articles").iterdir())
    texts = [text[:400] for file in articles for text in file.read_text("utf-8").split("\n\n") if text[400:]]
    queries = [question["query"] for question in questions_of(corpora / "xquad-en")]
    embedder.embed(texts[-2:])
    start = time.process_time()
    embedder.embed(texts[:100])
    between = time.process_time()
    for query in queries[:100]:
        embedder.embed([query])
    return [between - start, time.process_time() - between]


def _mine(palace: Palace, name: str, corpora: Palaces) -> str:
    """Gives the folder of a repository's code."""
    if name.startswith("code-"):
        checkout, root = corpora.checkout(name)
        palace.mine(checkout / root)
        return root
    export = next((corpora.corpora / name).glob("*.zip"), None)
    palace.mine(export or corpora.corpora / name / "articles", "convos" if export else "projects", "bench")
    return ""


def _score(question: Question, hits: Sequence[Hit], root: str) -> float:
    texts = [hit.text for hit in hits]
    if "files" in question:
        return ndcg([hit.source.removeprefix(root).lstrip("/") for hit in hits], question["files"])
    if "solutions" in question:
        return is_solved(texts, question["solutions"])
    if "turns" in question:
        return turns_in(window(texts), question["turns"])
    return evidence_in(window(texts), question["evidence"])


def _is_sure(hits: Sequence[Hit]) -> bool:
    return any(not hit.weak for hit in hits)


def _unit(rows: Vectors) -> Vectors:
    unit: Vectors = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return unit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exports", type=Path)
    parser.add_argument("--data", type=Path, default=Path(), help="holds recall/")
    parser.add_argument("--repositories", type=Path, help="holds a clone for each code-* corpus")
    parser.add_argument("--models", nargs="+", default=list(models(Path()))[:4], choices=models(Path()))
    parser.add_argument("--corpora", nargs="*", default=["*"], help="names or patterns; none for speed alone")
    parser.add_argument("--centre", action="store_true", help="rewrite `multilingual`'s, and its fingerprint")
    given = parser.parse_args()
    makers = models(given.exports)
    if given.centre:
        np.save(CENTRE, makers["multilingual-uncentred"]().centre)
        return
    with tempfile.TemporaryDirectory(prefix="palace-bench-") as work:
        here = Tool("palace", Path(sys.prefix), {})
        corpora = Palaces(here, given.data.resolve() / "recall", given.repositories, Path(work))
        names = [name for pattern in given.corpora for name in corpora.names(pattern)]
        for model in given.models:
            embedder = makers[model]()
            times = speed(embedder, corpora.corpora)
            table(f"{model}, CPU seconds", ["100 passages", "100 questions"], [times])
            if rows := [row for name in names for row in recall(embedder, name, corpora)]:
                table(model, ["corpus", "questions", "score", "with a sure hit", "absent, with one"], rows)


if __name__ == "__main__":
    main()
