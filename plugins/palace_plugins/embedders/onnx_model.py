"""Finding, loading and running a BERT-shaped ONNX model."""

import logging
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from palace_core import PalaceError, Vectors

_GPU_PROVIDERS = ("CUDAExecutionProvider", "ROCMExecutionProvider")


@dataclass(frozen=True)
class ModelFiles:
    """A model's files: from the user's folder, else from Hugging Face's cache, else downloaded."""

    repository: str
    revision: str
    folder: Path | None
    setting: str

    def path(self, name: str) -> Path:
        if self.folder is None:
            return self._cached(name) or self._download(name)
        folder = self.folder.expanduser()
        for candidate in (folder / name, folder / Path(name).name):
            if candidate.is_file():
                return candidate
        raise PalaceError(f"{folder} has no {name}. Copy it there from huggingface.co/{self.repository}.")

    def _cached(self, name: str) -> Path | None:
        # The hub's own look-up takes a quarter of a second to import; its cache layout is documented.
        cache = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"))
        home = Path(os.environ.get("HF_HOME", cache / "huggingface"))
        hub = Path(os.environ.get("HF_HUB_CACHE", home / "hub")).expanduser()
        file = hub / f"models--{self.repository.replace('/', '--')}" / "snapshots" / self.revision / name
        return file if file.is_file() else None

    def _download(self, name: str) -> Path:
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        if not sys.stderr.isatty():
            os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
        try:
            # Tells at once that we are offline, where the download would retry for half a minute.
            get_hf_file_metadata(hf_hub_url(self.repository, name, revision=self.revision), timeout=60)
            return Path(hf_hub_download(self.repository, name, revision=self.revision))
        except Exception as error:
            raise PalaceError(
                f"the model {self.repository} is not on this machine, and the download failed"
                f" ({type(error).__name__}). Connect once, or copy its files to a folder and run"
                f" `palace config settings.{self.setting} FOLDER`."
            ) from error


def load_tokenizer(file: Path) -> Callable[[str], list[int]]:
    """Text to token ids, with the padding and truncation that the file bakes in turned off."""
    from tokenizers import Tokenizer

    try:
        tokenizer: Any = Tokenizer.from_file(str(file))
    except Exception as error:
        raise _damaged(file) from error
    if hasattr(tokenizer, "compile"):  # tokenizers 1.0
        tokenizer.padding = tokenizer.truncation = None
        tokenizer = tokenizer.compile()
    else:
        tokenizer.no_padding()
        tokenizer.no_truncation()
    return lambda text: list(tokenizer.encode(text, add_special_tokens=False).ids)


class OnnxModel:
    """Runs one text a call, one call a core.

    That is quicker than batches, which need padding; and in int8 a vector would depend on its batch.
    """

    def __init__(self, weights: Path, threads: int | None) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import, so it must come first
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        gpus = [name for name in _GPU_PROVIDERS if name in onnxruntime.get_available_providers()]
        try:
            self._session = onnxruntime.InferenceSession(weights, options, [*gpus, "CPUExecutionProvider"])
        except Exception as error:
            raise _damaged(weights) from error
        self._threads = threads or _cores()

    def run_each(self, inputs: Sequence[list[int]], reduce: Callable[[Vectors], Vectors]) -> list[Vectors]:
        def run(ids: list[int]) -> Vectors:
            return reduce(self.run(ids))

        if len(inputs) <= 1:
            return [run(ids) for ids in inputs]
        pool = ThreadPoolExecutor(self._threads)
        try:
            return list(pool.map(run, inputs))
        finally:
            pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the batch

    def run(self, ids: list[int], second_text_from: int | None = None) -> Vectors:
        import numpy as np

        tokens = np.array([ids], dtype=np.int64)
        kinds = np.zeros_like(tokens)
        if second_text_from is not None:
            kinds[0, second_text_from:] = 1
        feed = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": kinds}
        output: Vectors = self._session.run(None, feed)[0][0]
        return output


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _damaged(file: Path) -> PalaceError:
    return PalaceError(f"the model file {file} is damaged. Delete it; it is downloaded again when needed.")
