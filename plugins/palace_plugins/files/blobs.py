"""Pictures and other data that are pasted into text as base64."""

import re

from palace_core import Skip

_WRAPPED = r"\n[ \t]{0,12}[A-Za-z0-9+/]"
_DATA = re.compile(
    rf"(?<=;base64,)[\w+/=%-]{{60,}}+(?:{_WRAPPED}{{60,}}+)*+(?:{_WRAPPED}*+(?==*[)\"'>]))?={{0,2}}", re.ASCII
)


def without_blobs(text: str, path: str) -> tuple[str, list[Skip]]:
    """Each gives way to `…`. Its line ends stay, so that lines keep their numbers."""
    text, count = (
        _DATA.subn(lambda found: "…" + "\n" * found[0].count("\n"), text) if ";base64," in text else (text, 0)
    )
    return text, [
        Skip(path=path, reason="an image or other data pasted in as base64", count=count, part=True)
    ][:count]
