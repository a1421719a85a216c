import json
import subprocess
import sys

import pytest

PLUGIN = '''
import os
from palace_core import hookimpl

print("noise on import", flush=True)

def count(palace, wing: str, times: int = 1):
    """Count a wing's drawers."""
    print("noise from print")
    os.write(1, b"noise from the descriptor")
    return {"count": times * len(palace.drawers(wing=wing))}

def stamp(palace, text: str):
    return palace.add(text, "stamps")

async def greet(palace):
    return "hello"

def crash(palace):
    raise SystemExit("gave up")

def flood(palace):
    return ["x" * 100] * 10_000

def shapeless(palace, *things):
    pass

@hookimpl
def palace_register(registry):
    registry.add_tool("missing", "no_such_module:tool")
    registry.add_tool("search", count)
    registry.add_tool("stamp", stamp, writes=True)
    for tool in (count, greet, crash, flood, shapeless):
        registry.add_tool(tool.__name__, tool)
'''


@pytest.fixture
def extended(palace):
    palace.add("Sessions expire after an hour.", "shop", "auth")
    (palace.path / "plugins").mkdir()
    (palace.path / "plugins" / "extras.py").write_text(PLUGIN)
    return palace


def test_plugins_tools_are_served_and_a_broken_one_stops_nothing(extended, connect, tmp_path):
    with (tmp_path / "log").open("w") as log, connect(extended.path, errors=log) as call:
        tools = call.tools()
        assert tools["palace_count"].description == "Count a wing's drawers."
        assert tools["palace_stamp"].annotations.read_only_hint is False
        assert not {"palace_missing", "palace_shapeless"} & tools.keys()
        assert 'the plugin "extras"' in call.error("crash")
        assert "wing, times" in call.error("count", wing="shop", tims=2)
        assert call("count", wing="shop", times=2) == {"count": 2}
        assert call("stamp", text="Posted.")["wing"] == "stamps"
        assert call.raw("greet").content[0].text == "hello"
        assert call("flood")["truncated"]
        assert call("search", query="sessions")["results"]
    warnings = (tmp_path / "log").read_text()
    assert all(f'"{name}"' in warnings for name in ("missing", "shapeless", "search"))


def test_mempalace_names_on_a_read_only_server(extended, connect):
    with connect(
        extended.path, "--names", "mempalace", "--read-only", prefix="mempalace", mode="legacy"
    ) as call:
        tools = call.tools()
        assert all(
            name.startswith("mempalace_") and t.annotations.read_only_hint for name, t in tools.items()
        )
        assert "mempalace_count" in tools and "mempalace_search" in call("status")["protocol"]
        assert "add_drawer" not in call.client.instructions
        assert "read-only" in call.error("add_drawer", wing="w", room="r", content="c")
        assert "read-only" in call.error("stamp", text="c")
    assert extended.status().drawers == 1


def test_only_protocol_goes_to_stdout_and_the_handshake_loads_no_model(extended):
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    command = [sys.executable, "-X", "importtime", "-m", "palace_core", "mcp", "--palace", extended.path]
    (extended.path / "config.json").write_text("{}")
    with (
        (extended.path / "log").open("w") as log,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True
        ) as server,
    ):

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline()) if "id" in message else None

        assert send(id=1, method="initialize", params=hello)["result"]["serverInfo"]["name"] == "palace"
        send(method="notifications/initialized")
        assert send(id=2, method="tools/list")["result"]["tools"]
        imported = {
            line.rpartition("|")[2].strip() for line in (extended.path / "log").read_text().splitlines()
        }
        assert "mcp" in imported and not imported & {"onnxruntime", "tokenizers", "chromadb", "numpy"}
        counted = send(
            id=3, method="tools/call", params={"name": "palace_count", "arguments": {"wing": "shop"}}
        )
        assert counted["result"]["structuredContent"] == {"count": 1}
        server.stdin.close()
        assert (server.stdout.read(), server.wait()) == ("", 0)
    assert (extended.path / "log").read_text().count("noise") == 3


def test_a_new_palace_answers_empty_and_then_by_meaning_with_the_real_model(tmp_path, connect):
    with connect(tmp_path / "new") as call:
        assert call("search", query="anything at all")["results"] == call("find_tunnels") == []
        assert (call("status")["total_drawers"], call("wake_up")["text"], list(tmp_path.iterdir())) == (
            0,
            "",
            [],
        )
        call("add_drawer", wing="home", room="pets", content="The puppy needs a vaccination next week.")
        call("add_drawer", wing="home", room="money", content="The mortgage is paid on the first.")
        assert call("search", query="dog vet appointment")["results"][0]["room"] == "pets"
