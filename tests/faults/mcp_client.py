"""Talks to `palace mcp` as an editor does."""

import json
import tempfile
from contextlib import contextmanager, suppress

from faults.rig import PALACE, running


class Client:
    def __init__(self, process, errors):
        self.process, self._errors, self._sent = process, errors, 0
        hello = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "t", "version": "1"},
        }
        self._request("initialize", hello)
        self._send({"method": "notifications/initialized"})

    def call(self, tool, **arguments):
        """Raises EOFError if the server died before it had answered."""
        result = self._request("tools/call", {"name": f"palace_{tool}", "arguments": arguments})
        assert not result.get("isError"), result
        return result["structuredContent"]

    def warnings(self):
        self._errors.seek(0)
        return self._errors.read().decode()

    def _request(self, method, parameters):
        self._sent += 1
        self._send({"id": self._sent, "method": method, "params": parameters})
        while (line := self.process.stdout.readline()).endswith("\n"):
            if (reply := json.loads(line)).get("id") == self._sent:
                return reply["result"]
        raise EOFError(self.warnings())

    def _send(self, message):
        with suppress(BrokenPipeError):
            self.process.stdin.buffer.raw.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")


@contextmanager
def server(folder):
    with (
        tempfile.TemporaryFile("a+b") as errors,
        running([*PALACE, "mcp", "--palace", folder], stderr=errors) as process,
    ):
        yield Client(process, errors)
