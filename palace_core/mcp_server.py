"""`python -m palace_core.mcp_server` is `palace mcp`, for clients that want to name an interpreter."""

import sys

from palace_core.cli import main

if __name__ == "__main__":
    main(["mcp", *sys.argv[1:]])
