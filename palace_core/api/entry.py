"""A file or folder in a source, wherever it lies: on disk, in a zip, in a fresh clone."""

import io
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import IO, TextIO

from palace_core.api.decoding import Decoding, encoding_of, first_fitting, legacy_encoding, text_stream
from palace_core.api.errors import PalaceError
from palace_core.api.model import Parsed, Skip

MAX_FILE_BYTES = 50 * 2**20
_HEAD_BYTES = 64 * 2**10
_STREAM_SAMPLE_BYTES = 4 * 2**20


class Entry:
    """A source subclasses this, with `open` for its files and `children` for its folders."""

    is_archive = False
    """A file that can be read as a folder too, such as a zip."""
    stamp: str | None = None
    """Changes whenever the file's bytes do. While it holds, a mine does not read the file again."""
    _decoded_as = ""
    _parse_inner: "Callable[[Entry], Iterable[Parsed]] | None" = None
    _has_attachments = False

    def __init__(
        self,
        path: str,
        *,
        parent: "Entry | None" = None,
        is_dir: bool = False,
        size: int = 0,
        skip: str | None = None,
    ) -> None:
        self.path = path
        """Relative to the project's root, with `/`. The root itself is the empty string."""
        self.parent = parent
        self.is_dir = is_dir
        self.size = size
        self.skip = skip
        """Why this must not be read, if so: it is ignored, a pipe, or a link that leads outside."""
        self._decoding: Decoding = parent._decoding if parent else Decoding()

    def __repr__(self) -> str:
        return f"<Entry {self.path!r}>"

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def above(self) -> "Entry | None":
        """The folder that holds it, even beyond the root. For context: it is not being mined."""
        return self.parent

    @property
    def suffix(self) -> str:
        """The extension with its dot, in lower case."""
        stem, dot, extension = self.name.rpartition(".")
        return (dot + extension).lower() if stem and extension else ""

    def open(self) -> IO[bytes]:
        """The file's bytes as a stream."""
        raise IsADirectoryError(self.path)

    def children(self) -> "list[Entry]":
        """What a folder or archive holds, sorted by name."""
        return []

    def child(self, name: str) -> "Entry | None":
        """The readable child of that name, in any letter case."""
        return next((child for child in self.named(name) if not child.skip), None)

    def named(self, name: str) -> "list[Entry]":
        """The children of that name in any letter case, readable or not."""
        return [child for child in self.children() if child.name.lower() == name.lower()]

    def read_bytes(self, limit: int = MAX_FILE_BYTES) -> bytes:
        if self.size <= limit:
            with self.open() as stream:
                # Bounded, since a file can grow and a zip can understate a size.
                data = b"".join(islice(iter(partial(stream.read, 2**20), b""), (limit >> 20) + 2))
            if len(data) <= limit:
                return data
        raise PalaceError(f"it is over the limit of {limit >> 20} MB; split it, or exclude it")

    def read_text(self, limit: int = MAX_FILE_BYTES) -> str:
        """The whole file, whatever its encoding, with `\\n` line ends and no byte order mark."""
        data = self.read_bytes(limit)
        return self._decoded(io.BytesIO(data), data).read()

    def open_text(self) -> TextIO:
        """Like `read_text`, as a stream of any length."""
        with self.open() as stream:
            sample = stream.read(_STREAM_SAMPLE_BYTES)
        return self._decoded(self.open(), sample)

    def decode(self, data: bytes, declared: str | None = None, *, usual: Sequence[str] = ()) -> str:
        """Bytes out of this file as text, as `read_text` gives it. `declared` is the charset that they
        state, which holds unless they are Unicode. `usual` is for a few bytes that are not Unicode, such as
        a name: unless the project sets `encoding`, they are read in the first of these that they fit."""
        known = legacy_encoding(declared) if declared else None
        if not (known or self._decoding.stated) and (fitting := first_fitting(data, usual)):
            self._decoded_as = self._decoding.guessed[self.path] = fitting
            return text_stream(io.BytesIO(data), fitting).read()
        if not known:
            return self._decoded(io.BytesIO(data), data).read()
        self._decoded_as = encoding_of(data, known)
        return text_stream(io.BytesIO(data), self._decoded_as).read()

    def parse_attached(self, name: str, data: bytes) -> list[Parsed]:
        """What the surest of all parsers makes of a file that lies inside this one, such as an attachment.

        Its path is this one's, a `/` and `name`. What goes wrong is in the list as a `Failure`.
        """
        self._has_attachments = True
        attached = _Attached(self, name, data)
        if self._parse_inner is None:
            return [Skip(path=attached.path, reason="no parser reads this format")]
        return list(self._parse_inner(attached))

    @cached_property
    def head_bytes(self) -> bytes:
        """The first 64 KiB, read once for all the parsers that sniff."""
        with self.open() as stream:
            return stream.read(_HEAD_BYTES)

    @cached_property
    def head(self) -> str:
        """`head_bytes` as text."""
        return text_stream(io.BytesIO(self.head_bytes), self._head_encoding).read()

    @cached_property
    def _head_encoding(self) -> str:
        return encoding_of(self.head_bytes, self._decoding.stated)

    def _decoded(self, stream: IO[bytes], sample: bytes) -> TextIO:
        is_head = sample == vars(self).get("head_bytes")
        encoding = self._head_encoding if is_head else encoding_of(sample, self._decoding.stated)
        self._decoded_as = encoding
        if not encoding.startswith("utf") and not self._decoding.stated:
            self._decoding.guessed[self.path] = encoding
        return text_stream(stream, encoding)

    def _release(self) -> None:
        """Drop what sniffing cached, so that a long listing stays small."""
        for cached in ("head_bytes", "head", "_head_encoding"):
            vars(self).pop(cached, None)


class _Attached(Entry):
    def __init__(self, holder: Entry, name: str, data: bytes) -> None:
        name = " ".join(name.replace("\\", "/").rpartition("/")[2].split()) or "attachment"
        super().__init__(f"{holder.path}/{name}".lstrip("/"), size=len(data))
        self._decoding, self._data = holder._decoding, data

    def open(self) -> IO[bytes]:
        return io.BytesIO(self._data)
