"""Real MCP clients, made synchronous, on servers that run as subprocesses."""

import json
import os
import sys
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, stdio_client

from palace_core import Palace


class Session:
    def __init__(self, portal, client, prefix):
        self.portal, self.client, self.prefix = portal, client, prefix

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def raw(self, tool, /, **arguments):
        return self.portal.call(self.client.call_tool, f"{self.prefix}_{tool}", arguments)

    def __call__(self, tool, /, **arguments):
        result = self.raw(tool, **arguments)
        assert not result.is_error, result.content[0].text
        assert len(result.content[0].text.encode()) <= 32_000
        return json.loads(result.content[0].text)

    def error(self, tool, /, **arguments):
        result = self.raw(tool, **arguments)
        assert result.is_error, result.content[0].text
        assert len(result.content[0].text) < 5000
        return json.loads(result.content[0].text)["error"]


@pytest.fixture(scope="session")
def open_session():
    """Takes a transport, or an in-process server."""

    @contextmanager
    def opened(transport, prefix="palace", **options):
        with (
            start_blocking_portal() as portal,
            portal.wrap_async_context_manager(
                Client(transport, read_timeout_seconds=120, **options)
            ) as client,
        ):
            yield Session(portal, client, prefix)

    return opened


@pytest.fixture(scope="session")
def connect(open_session):
    def connected(folder, *flags, prefix="palace", errors=None, **options):
        arguments = ["-m", "palace_core.mcp_server", "--palace", str(folder), *flags]
        command = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        return open_session(stdio_client(command, errors or sys.__stderr__), prefix, **options)

    return connected


@pytest.fixture(scope="session")
def new_palace(tmp_path_factory):
    def made(**config):
        folder = tmp_path_factory.mktemp("palace")
        (folder / "config.json").write_text(json.dumps({"embedder": "hash", "store": "exact", **config}))
        return Palace(folder)

    return made


@pytest.fixture(scope="session")
def shared(new_palace):
    """One palace for many tests, each of which keeps to wings and entities of its own."""
    with new_palace(store="chroma", scan_limit=0) as palace:
        palace.add("Sessions expire after an hour of silence.", "shop", "auth", source="docs/auth.md")
        palace.add("We decided to send invoices on Mondays.", "shop", "billing")
        palace.add("The blog signs readers in with passkeys.", "blog", "auth")
        yield palace


@pytest.fixture(scope="session")
def call(connect, shared):
    with connect(shared.path) as session:
        yield session
