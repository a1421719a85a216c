"""The embedder `sentence-transformers` and the reranker `cross-encoder`, which run on PyTorch."""

import hashlib
import json
import logging
import os
import sys
import threading
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from palace_core import Model, PalaceError, Vectors
from palace_plugins.embedders.model_files import sha256

_WEIGHTS = ("*.safetensors", "*pytorch_model*.bin")
_MARKS = 2  # the start and end marks around each text


class SentenceTransformer:
    class Settings(Model):
        model: str = "paraphrase-multilingual-MiniLM-L12-v2"
        """A name on Hugging Face, or the absolute path of a folder."""

    def __init__(self, settings: Settings) -> None:
        self._model = _TorchModel("SentenceTransformer", "sentence-transformers", settings.model)

    # Importing PyTorch takes seconds, so what a mine with nothing to do asks is read from the files.
    @cached_property
    def fingerprint(self) -> str:
        folder = self._model.folder
        files = [*_weights(folder), *sorted(folder.glob("[0-9]_*/config.json"))]
        digest = hashlib.sha256("".join(map(sha256, files)).encode())
        return f"sentence-transformers:{digest.hexdigest()[:16]}"

    @cached_property
    def max_tokens(self) -> int:
        config = self._model.folder / "sentence_bert_config.json"
        stated = json.loads(config.read_bytes()).get("max_seq_length") if config.is_file() else None
        return int(stated or self._model.loaded.max_seq_length) - _MARKS

    def count_tokens(self, text: str) -> int:
        with self._model.lock:
            return len(self._model.loaded.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def embed(self, texts: Sequence[str]) -> Vectors:
        import numpy as np

        with self._model.lock:
            vectors = self._model.loaded.encode(list(texts) or [""], show_progress_bar=False)
        vectors = np.asarray(vectors, np.float32)[: len(texts)]
        unit: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return unit


class CrossEncoder:
    class Settings(Model):
        model: str = "ms-marco-MiniLM-L6-v2"
        """A name on Hugging Face, or the absolute path of a folder."""

    def __init__(self, settings: Settings) -> None:
        self._model = _TorchModel("CrossEncoder", "cross-encoder", settings.model)

    def score(self, query: str, texts: Sequence[str]) -> Sequence[float]:
        with self._model.lock:
            # Small batches waste less on padding.
            pairs = [(query, text) for text in texts]
            return list(map(float, self._model.loaded.predict(pairs, batch_size=8, show_progress_bar=False)))


class _TorchModel:
    """A model's folder, downloaded once, and the model loaded from it with no network call."""

    def __init__(self, kind: str, owner: str, name: str) -> None:
        self._kind, self._owner, self._name = kind, owner, name
        self.lock = threading.Lock()  # each call changes the tokenizer's truncation

    @cached_property
    def folder(self) -> Path:
        if not find_spec("sentence_transformers"):
            raise PalaceError(
                f'{self._owner} needs an extra. Run: pip install "palace-core[sentence-transformers]"'
            )
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        if not sys.stderr.isatty():
            os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        folder = Path(self._name).expanduser()
        try:
            if not folder.is_absolute():
                folder = _fetch(self._name if "/" in self._name else f"{self._owner}/{self._name}")
        except Exception as error:
            raise self._error("is not on this machine, and the download failed", error) from error
        if not _weights(folder):
            raise PalaceError(f"{folder} holds no model weights. Check settings.{self._owner}.model.")
        return folder

    @cached_property
    def loaded(self) -> Any:
        folder = self.folder
        import sentence_transformers
        import transformers

        transformers.logging.disable_progress_bar()
        try:
            return getattr(sentence_transformers, self._kind)(str(folder), local_files_only=True)
        except Exception as error:
            raise self._error(f"cannot be loaded from {folder}", error) from error

    def _error(self, fault: str, error: Exception) -> PalaceError:
        return PalaceError(
            f"the model {self._name} {fault} ({type(error).__name__}). Set settings.{self._owner}.model"
            " to a name on Hugging Face, or to the absolute path of a whole copy."
        )


def _fetch(repository: str) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    config = try_to_load_from_cache(repository, "config.json")
    if isinstance(config, str) and _weights(Path(config).parent):
        return Path(config).parent
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    # The weights come last, so a folder that has them is whole.
    for patterns in (["*.json", "*.txt", "*.model"], *_WEIGHTS):
        folder = Path(snapshot_download(repository, allow_patterns=patterns))
        if _weights(folder):
            break
    return folder


def _weights(folder: Path) -> list[Path]:
    found = (sorted([*folder.glob(pattern), *folder.glob(f"[0-9]_*/{pattern}")]) for pattern in _WEIGHTS)
    return next(filter(None, found), [])
