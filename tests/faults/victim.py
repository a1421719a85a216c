"""Calls one method of `Palace`: `victim.py FOLDER METHOD JSON`. The work lies between "ready" and "done"."""

import json
import sys
import tempfile
from pathlib import Path

from palace_core import Palace

folder, method, arguments = sys.argv[1:]
# A rehearsal does the imports, so that no kill is wasted on them.
with tempfile.TemporaryDirectory() as scratch:
    Path(scratch, "a.md").write_text("# One\n\nTwo three.")
    with Palace(Path(scratch, "palace")) as rehearsal:
        rehearsal.configure("embedder", "hash")
        rehearsal.configure("store", "exact")
        rehearsal.mine(Path(scratch, "a.md"))
with Palace(folder) as palace:
    palace.plugins()
    print("ready", flush=True)
    getattr(palace, method)(**json.loads(arguments))
    print("done", flush=True)
