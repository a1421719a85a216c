"""What the user's corrections hang on. Neither holds a word of the text that it names."""

import secrets
from typing import Literal

from pydantic import ConfigDict, Field

from palace_core.anchors.fingerprint import Fingerprint
from palace_core.anchors.runs import Runs
from palace_core.api.model import Model


class Anchor(Model):
    """A passage that was moved, cited or forgotten."""

    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    """A copy's id is its original's, a colon, and its document's."""
    use: Literal["move", "cite", "forget"]
    document: str
    turn: str = ""
    """The turn that it lies in, where a service gives turns lasting ids."""
    shared: bool = False
    """Other documents may copy that turn, and the anchor holds in them too."""
    versions: tuple[Fingerprint, ...] = ()
    """None for a whole turn. A forgetting keeps the first wording too, since an edit can be undone."""
    runs: Runs | None = None
    """In place of `versions`, for a forgetting of format 1 that has not been met since."""
    names: tuple[str, ...] = ()
    """Hashes of the titles, tags and headings that went with a forgotten passage."""
    room: str | None = None
    hall: str | None = None
    successor: str | None = None
    """The document of the note that supersedes the passage. It is laid on drawers as a move is."""
    fact: str | None = None
    drawer: str | None = None
    """Where a move or a citation last settled."""
    lost: bool = False
    """The document, as last mined, does not have the passage."""

    @property
    def origin(self) -> str:
        return self.id.partition(":")[0]

    def copied_to(self, document: str) -> "Anchor":
        return self.model_copy(update={"id": f"{self.origin}:{document}", "document": document})


class Track(Model):
    """A document that was corrected, in whole or part, and so is followed through renames."""

    model_config = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex")

    document: str
    project: str = ""
    path: str = ""
    """Empty once the document is forgotten."""
    digest: str = ""
    sketch: bytes = b""
    words: int = 0
    room: str | None = None
    hall: str | None = None
    forgotten: bool = False
