"""The bearer tokens of `palace serve`. They never come from the command line, which `ps` shows."""

import hashlib
import hmac
import json
import os
import re
from pathlib import Path
from typing import Literal

from palace_core import UsageError

Access = Literal["write", "read"]
_TOKEN = re.compile(r"[!-~]{16,1000}")
_MAKE_ONE = "`openssl rand -hex 32` makes one."


class Tokens:
    def __init__(self, token_file: Path | None, read_token_file: Path | None) -> None:
        writers, readers = (
            _digests("PALACE_TOKEN", token_file),
            _digests("PALACE_READ_TOKEN", read_token_file),
        )
        if not writers and not readers:
            raise UsageError(
                "a token is required: set PALACE_TOKEN or PALACE_READ_TOKEN, or give --token-file or"
                f" --read-token-file. {_MAKE_ONE}"
            )
        if writers & readers:
            raise UsageError("one token is given both as a full token and as a read-only one. Keep one.")
        self._granted: dict[Access, set[bytes]] = {"write": writers, "read": readers}

    def access(self, authorization: str) -> Access | None:
        """What an `Authorization` header allows. Its timing tells nothing of a token, nor its length."""
        scheme, _, token = authorization.partition(" ")
        offered = _digest(token.strip())
        matches = [
            access
            for access, digests in self._granted.items()
            for digest in digests
            if hmac.compare_digest(offered, digest)
        ]
        return matches[0] if matches and scheme.lower() == "bearer" else None


def _digests(variable: str, file: Path | None) -> set[bytes]:
    found = dict.fromkeys(os.environ.get(variable, "").split(), f"${variable}")
    if file:
        data = file.expanduser().read_bytes()
        lines = [line.strip() for line in data.decode(json.detect_encoding(data), "replace").splitlines()]
        listed = {line: f"{file}, line {n}" for n, line in enumerate(lines, 1) if line and line[0] != "#"}
        if not listed:
            raise UsageError(f"{file} holds no token. Write one on each line; {_MAKE_ONE}")
        found |= listed
    for token, where in found.items():
        if not _TOKEN.fullmatch(token):
            raise UsageError(
                f"{where}: a token needs 16 to 1,000 ASCII characters, and no spaces. {_MAKE_ONE}"
            )
    return set(map(_digest, found))


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
