"""What must happen before any other import, if this process is the `palace` command."""

import gc
import sys

_module = sys.orig_argv[-len(sys.argv)].removeprefix("-m") if sys.argv[:1] == ["-m"] else ""
if _module.startswith("palace_core") and not sys.flags.safe_path:
    del sys.path[0]  # `python -m` put the working directory there, and that may be a stranger's repository
if _module.startswith("palace_core") or (sys.argv and sys.argv[0].endswith(("palace", "palace.exe"))):
    gc.set_threshold(100_000)  # imports make many objects and no garbage; collecting is a tenth of start-up
