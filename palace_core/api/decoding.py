"""How bytes become text."""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, TextIO

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_LEGACY = ["gb18030", "big5", "cp932", "euc-jp", "cp949", "cp1252", "cp1251"]


@dataclass
class Decoding:
    """Shared by the entries of one tree."""

    stated: str | None = None
    """The one encoding, beside Unicode's, that its files may have."""
    guessed: dict[str, str] = field(default_factory=dict)
    """By path."""


def encoding_of(sample: bytes, stated: str | None = None) -> str:
    import chardet

    found = chardet.detect(
        sample,
        max_bytes=len(sample) + 1,
        include_encodings=_UNICODE + ([stated] if stated else _LEGACY),
        no_match_encoding=stated or "utf-8",
    )["encoding"]
    return "utf-8" if found in (None, "ascii") else str(found).lower()


def legacy_encoding(label: str) -> str | None:
    """What a page or a mail means by a label: `gb2312` is GBK to every browser. None for Unicode."""
    import webencodings
    from chardet.registry import lookup_encoding

    found = webencodings.lookup(label)
    # Browsers know none of the code pages of DOS, which the names in an archive have.
    names = (found.codec_info.name, found.name) if found else (label,) if label.isprintable() else ()
    name = next(filter(None, map(lookup_encoding, names)), None)
    return name if name and not name.startswith("utf") else None


def first_fitting(data: bytes, encodings: Sequence[str]) -> str | None:
    for encoding in encodings:
        with suppress(UnicodeDecodeError):
            data.decode(encoding)
            return encoding
    return None


def text_stream(stream: IO[bytes], encoding: str) -> TextIO:
    return io.TextIOWrapper(stream, encoding, errors="replace")


def decoded(data: bytes, stated: str | None = None) -> str:
    """With `\\n` line ends, and no byte order mark."""
    return text_stream(io.BytesIO(data), encoding_of(data, stated)).read()
