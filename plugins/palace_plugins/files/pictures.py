"""The text of a picture inside a file, from whichever parser reads images."""

from palace_core import Document, Entry, Skip
from palace_plugins.files.outline import Extract


def recognised(entry: Entry, name: str, data: bytes, extract: Extract) -> Document | str:
    """Its text, or why it gave none. What is left out of it is counted in `extract`."""
    found: Document | str = ""
    for item in entry.parse_attached(name, data):
        if isinstance(item, Skip) and item.part:
            extract.left_out[item.reason] += item.count
        elif not isinstance(found, Document):
            found = item if isinstance(item, Document) else getattr(item, "reason", "")
    return found


def heading_of(picture: Document) -> str:
    return picture.sections[0].heading if picture.sections else ""
