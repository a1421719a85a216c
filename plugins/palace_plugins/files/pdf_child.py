"""The program that `pdf.py` runs: a PDF on stdin, its pages as JSON on stdout.

It imports nothing of palace, so that it starts quickly.
"""

import io
import json
import logging
import os
import signal
import sys
import unicodedata
from contextlib import suppress
from typing import Any

from pypdf import PageObject, PdfReader

MAX_MEMORY = 2**30
EXIT_MEMORY = 3
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}


def main(page_seconds: float) -> None:
    logging.disable()
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):  # a lower limit is in force, or the system has none
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    try:
        found = _read(sys.stdin.buffer.read(), page_seconds)
    except MemoryError:
        os._exit(EXIT_MEMORY)
    except Exception as error:  # damaged files raise every kind
        found = {"error": " ".join(str(error).split())[:200] or type(error).__name__}
    _allow(0)
    json.dump(found, sys.stdout)


def _allow(seconds: float) -> None:
    """Have the system end this process after that much more processor time."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)


def _read(data: bytes, page_seconds: float) -> dict[str, Any]:
    _allow(page_seconds)
    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        return {"encrypted": True}
    pages = []
    for page in reader.pages:
        _allow(page_seconds)
        pages.append(_page(page))
    title = ""
    with suppress(Exception):
        title = str((reader.metadata and reader.metadata.title) or "")
    return {"pages": pages, "title": title}


def _page(page: PageObject) -> tuple[str, str]:
    """Its text, and what is wrong with it, if anything."""
    try:
        text = page.extract_text().translate(_LIGATURES)
        return text, "" if text.strip() or not len(page.images) else "scanned"
    except MemoryError:
        raise
    except Exception:
        return "", "damaged"


if __name__ == "__main__":
    main(float(sys.argv[1]))
