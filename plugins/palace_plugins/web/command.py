"""`palace ui`."""

import secrets
import socket
import sys
import threading
import webbrowser
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from palace_core import Palace, PalaceError

if TYPE_CHECKING:
    import uvicorn

LOOPBACK = "127.0.0.1"


def ui(
    palace: Palace,
    port: Annotated[
        int,
        typer.Option(
            min=0,
            max=65535,
            metavar="N",
            show_default=False,
            help="The port to listen on. Default: a free one.",
        ),
    ] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only serve; open nothing.")] = False,
) -> None:
    """It listens on 127.0.0.1 until Ctrl-C. Whoever has the printed URL can read and correct the palace."""
    palace.shelves()  # a palace that cannot be read is reported here, not in the browser
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise PalaceError(
            f"port {port} is in use or not allowed. Give another --port, or none to take a free one."
        ) from error
    with listener, suppress(KeyboardInterrupt):
        url, server = server_on(listener, palace)
        print(url, flush=True)
        print("Serving the palace at that URL. Press Ctrl-C to stop.", file=sys.stderr)
        if not no_browser:
            # With some browsers the call lasts until they exit.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        server.run([listener])


def server_on(listener: socket.socket, palace: Palace) -> tuple[str, "uvicorn.Server"]:
    """The page's URL, with a new token, and the server to run on that socket."""
    import uvicorn

    from palace_plugins.web.guard import Guard
    from palace_plugins.web.routes import application

    token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
    config = uvicorn.Config(
        Guard(application(palace), token, port),
        access_log=False,  # it would hold the token and every query
        log_config=None,
        log_level="error",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    return f"http://{LOOPBACK}:{port}/?token={token}", uvicorn.Server(config)
