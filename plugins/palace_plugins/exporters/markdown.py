"""A wing/room tree of plain files: one for each document in each room that holds some of it."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby, pairwise
from pathlib import Path
from typing import TextIO

from palace_core import Drawer, PalaceError, StoredDocument, UsageError, slug

# Lists the files of the last export, so that only those are ever replaced or removed.
_MANIFEST = ".palace-export.json"
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


class MarkdownTree:
    def export(self, documents: Iterable[StoredDocument], destination: Path | None, out: TextIO) -> int:
        if destination is None:
            raise UsageError("the markdown format writes a folder: `palace export --format markdown DIR`.")
        destination.mkdir(parents=True, exist_ok=True)
        root, written, current = destination.resolve(), 0, set()
        for document in documents:
            written += 1
            for name, page in _pages(document):
                current.add(name)
                _write_if_changed(_inside(root, name), page.encode())
        for name in _listed(root) - current:
            with suppress(OSError, PalaceError):
                file = _inside(root, name)
                file.unlink()
                for folder in (file.parent, file.parent.parent):
                    folder.rmdir()
        _write_if_changed(_inside(root, _MANIFEST), json.dumps(sorted(current), indent=0).encode())
        return written


def _pages(document: StoredDocument) -> Iterator[tuple[str, str]]:
    content = document.content
    for room, group in groupby(
        sorted(document.drawers, key=lambda d: (_safe(d.room), d.position)), lambda d: _safe(d.room)
    ):
        drawers = list(group)
        fields = {
            "title": content.title,
            "source": content.source,
            "wing": document.wing,
            "room": drawers[0].room,
            "halls": sorted({drawer.hall for drawer in drawers}),
            "date": drawers[0].date,
            "tags": list(content.tags),
        }
        front = "".join(
            f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items() if value
        )
        body = _body(drawers)
        if content.language:
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
            body = f"{fence}{slug(content.language)}\n{body.removesuffix(chr(10))}\n{fence}\n"
        yield (
            f"{_safe(document.wing)}/{room}/{_safe(content.source)}-{document.id[:8]}.md",
            f"---\n{front}---\n\n{body}",
        )


def _body(drawers: Sequence[Drawer]) -> str:
    """The drawers' text, with a rule where some between them lie in another room."""
    parts = [drawers[0].text]
    for before, drawer in pairwise(drawers):
        parts += ["" if drawer.position == before.position + 1 else "\n* * *\n\n", drawer.text]
    return "".join(parts)


def _safe(name: str) -> str:
    safe = slug(name) or "unnamed"
    return f"{safe}_" if _RESERVED_ON_WINDOWS.fullmatch(safe) else safe[:56]


def _inside(root: Path, name: str) -> Path:
    file = root / name
    if not file.resolve().is_relative_to(root):
        raise PalaceError(f"{file} leads out of the export's folder. Remove that link, or export elsewhere.")
    return file


def _listed(root: Path) -> set[str]:
    try:
        return {name for name in json.loads((root / _MANIFEST).read_bytes()) if str(name).count("/") == 2}
    except (OSError, ValueError, TypeError):
        return set()


def _write_if_changed(file: Path, data: bytes) -> None:
    if not file.is_file() or file.read_bytes() != data:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
