"""Imported first. `python -m` puts the working directory on the path, and that may be a stranger's."""

import sys

_module = sys.orig_argv[-len(sys.argv)] if sys.argv[:1] == ["-m"] else ""
if _module.removeprefix("-m").startswith("palace_core") and not sys.flags.safe_path:
    del sys.path[0]
