"""Finding a model's files, and telling one set of weights from another."""

import hashlib
import logging
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from palace_core import PalaceError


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

    def digest(self, name: str, published: str) -> str:
        """A file's SHA-256. The revision fixes that of the hub's, so it need not be downloaded for this."""
        return published if self.folder is None else sha256(self.path(name))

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


def sha256(file: Path) -> str:
    if re.fullmatch("[0-9a-f]{64}", name := file.resolve().name):  # how the hub's cache names large files
        return name
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
