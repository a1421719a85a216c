"""Serving a team over streamable HTTP."""

import ipaddress
import re
import signal
import socket
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, nullcontext, suppress

import anyio
import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from palace_core import Palace, PalaceError, UsageError
from palace_plugins.mcp.server import Offer, build_server
from palace_plugins.mcp.tokens import Access, Tokens
from palace_plugins.mcp.tool import log
from palace_plugins.mcp.upkeep import Upkeep

PATH = "/mcp"
_EVERY_ADDRESS = ("0.0.0.0", "::")
_NAME = re.compile(r"([\w.-]+|\[[0-9a-f:.]+\])(:\d+)?", re.ASCII | re.IGNORECASE)


class Gate:
    """Hands a request to the server that its token opens. A read-only token's server has no writers."""

    def __init__(
        self,
        palace: Palace,
        tokens: Tokens,
        security: TransportSecuritySettings,
        *,
        offer: Offer,
        max_request_bytes: int,
    ) -> None:
        self._tokens, self._upkeep, self._read_only = tokens, Upkeep(palace), offer.read_only
        hides_writers: Mapping[Access, bool] = {"write": offer.read_only, "read": True}
        # Stateless: every request shows its token, and there is no session to borrow.
        self._servers = {
            access: StreamableHTTPSessionManager(
                build_server(palace, *offer._replace(read_only=hidden), self._upkeep),
                json_response=True,
                stateless=True,
                security_settings=security,
                max_request_body_size=max_request_bytes,
            )
            for access, hidden in hides_writers.items()
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        access = self._tokens.access(Headers(scope=scope).get("authorization", ""))
        if access is None:
            challenge = {"WWW-Authenticate": 'Bearer realm="palace"'}
            await PlainTextResponse("A valid bearer token is required.", 401, challenge)(scope, receive, send)
        elif scope["path"].rstrip("/") != PATH:
            await PlainTextResponse(f"MCP is served at {PATH}.", 404)(scope, receive, send)
        else:
            await self._servers[access].handle_request(scope, receive, send)

    def serve(self, listener: socket.socket, url: str) -> None:
        """Print the URL, and answer until SIGINT or SIGTERM."""
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # either way, the palace gets closed
        with suppress(KeyboardInterrupt), nullcontext() if self._read_only else self._upkeep.running():
            print(url, flush=True)
            anyio.run(self._serve, listener)

    async def _serve(self, listener: socket.socket) -> None:
        config = uvicorn.Config(
            self,
            lifespan="off",
            ws="none",
            log_level="warning",
            server_header=False,
            timeout_graceful_shutdown=10,
        )
        async with AsyncExitStack() as running:
            for server in self._servers.values():
                await running.enter_async_context(server.run())
            with suppress(KeyboardInterrupt):
                await uvicorn.Server(config).serve([listener])


def security_settings(
    host: str, port: int, more_hosts: Sequence[str], more_origins: Sequence[str]
) -> TransportSecuritySettings:
    """The Host and Origin headers to accept. Left to itself, the SDK checks them on loopback only."""
    own = ["localhost", "127.0.0.1", "[::1]", _public_name(host)]
    hosts = [*own, *map(_bracketed, more_hosts)]
    origins = [origin.rstrip("/") for origin in more_origins]
    for name in hosts[len(own) :]:
        if not _NAME.fullmatch(name):
            raise UsageError(f'--allow-host takes a name such as palace.example.com, not "{name}".')
    for origin in origins:
        if not _NAME.fullmatch(origin.partition("://")[2]):
            raise UsageError(f'--allow-origin takes one such as https://app.example.com, not "{origin}".')
    return TransportSecuritySettings(
        enable_dns_rebinding_protection=True,
        allowed_hosts=[*hosts, *(f"{name}:*" for name in hosts)],
        allowed_origins=[*(f"http://{name}:{port}" for name in own), *origins],
    )


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """A socket that already accepts connections, and its URL."""
    if not host:
        raise UsageError("--host is empty. For every address of this machine, give 0.0.0.0.")
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, TypeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise PalaceError(
            f"cannot listen on {host}, port {port}: {reason}. Give another --host or --port."
        ) from None
    address, port = listener.getsockname()[:2]
    if not ipaddress.ip_address(address).is_loopback:
        log.warning(
            "this is plain HTTP, so tokens and text cross the network unencrypted: put TLS in front. Clients"
            " must call it %s, or by a name given with --allow-host.",
            _public_name(host),
        )
    return listener, f"http://{_public_name(host)}:{port}{PATH}"


def _public_name(host: str) -> str:
    return socket.gethostname() if host in _EVERY_ADDRESS else _bracketed(host)


def _bracketed(host: str) -> str:
    return f"[{host}]" if host.count(":") > 1 and not host.startswith("[") else host
