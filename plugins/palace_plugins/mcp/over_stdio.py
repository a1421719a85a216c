"""Serving one client on standard input and output."""

import sys
from contextlib import nullcontext, redirect_stdout

from mcp import stdio_server

from palace_core import Palace
from palace_plugins.mcp.server import Offer, build_server
from palace_plugins.mcp.upkeep import Upkeep


async def serve_stdio(palace: Palace, offer: Offer) -> None:
    upkeep = Upkeep(palace)
    server = build_server(palace, *offer, upkeep)
    async with stdio_server() as (incoming, outgoing):
        # The SDK points descriptor 1 at stderr only until it is done: leave nothing buffered for later.
        sys.stdout.flush()
        with redirect_stdout(sys.stderr), nullcontext() if offer.read_only else upkeep.running():
            await server.run(incoming, outgoing, server.create_initialization_options())
    sys.stdout = sys.stderr  # plugins have yet to shut down, and the client may still be reading
