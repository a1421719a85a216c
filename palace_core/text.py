"""How text is made fit to store, to name a room, and to print."""

import hashlib
import re
import unicodedata

# Scripts written without spaces between words, and Hangul, whose words take suffixes.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def storable(text: str) -> str:
    """Give text one kind of line end, and replace what UTF-8 and SQLite cannot hold."""
    return _UNSTORABLE.sub("\ufffd", text.replace("\r\n", "\n").replace("\r", "\n"))


def printable(text: str) -> str:
    """Spell out control characters, so that a terminal shows stored text and does not obey it."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def slug(name: str) -> str:
    """Turn any name into a room name: letters of any script, digits, `_` and `-`. May be empty."""
    folded = unicodedata.normalize("NFKC", name).lower()
    kept = "".join(c if c == "_" or unicodedata.category(c)[0] in "LNM" else " " for c in folded)
    return "-".join(kept.split())[:64].strip("-")


def digest(*parts: str) -> str:
    """A short id that depends on the parts alone."""
    return hashlib.sha256("\0".join(parts).encode("utf-8", "replace")).hexdigest()[:20]
