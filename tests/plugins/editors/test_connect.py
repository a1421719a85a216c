import json
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from palace_core.cli.app import run
from palace_plugins.editors import jsonc

linux = pytest.mark.skipif(sys.platform != "linux", reason="the paths are Linux's")


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "shop").mkdir()
    monkeypatch.chdir(tmp_path / "shop")
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("PALACE_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def connect(*arguments):
    return run(["connect", *map(str, arguments)])


def write(file, text, encoding="utf-8"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode(encoding))
    return file


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@linux
@pytest.mark.parametrize(
    ("arguments", "name", "key"),
    [
        ("claude-code", "shop/.mcp.json", "mcpServers"),
        ("claude-desktop", ".config/Claude/claude_desktop_config.json", "mcpServers"),
        ("cursor", ".cursor/mcp.json", "mcpServers"),
        ("cursor --scope project", "shop/.cursor/mcp.json", "mcpServers"),
        ("vscode", "shop/.vscode/mcp.json", "servers"),
        ("vscode --scope user", ".config/Code/User/mcp.json", "servers"),
        ("codex", ".codex/config.toml", "mcp_servers"),
    ],
)
def test_each_client_is_connected_once_and_disconnected(home, arguments, name, key):
    read = tomllib.loads if name.endswith("toml") else json.loads
    assert connect(*arguments.split(), "--remove") == connect(*arguments.split(), "--print") == 0
    assert snapshot(home) == {}

    assert connect(*arguments.split()) == 0
    server = read((home / name).read_text())[key]["palace"]
    assert Path(server["command"]).is_absolute() and Path(server["command"]).is_file()
    assert server["args"][-3:] == ["mcp", "--tools", "core"]
    first = snapshot(home)
    assert connect(*arguments.split()) == 0
    assert snapshot(home) == first

    assert connect(*arguments.split(), "--remove") == 0
    assert read((home / name).read_text()) == {}


def test_other_hooks_stay_and_ours_run_from_a_path_with_quotes(home):
    theirs = {
        "model": "opus",
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "mempalace hook run --hook stop"}]}]},
    }
    file = write(home / "shop/.claude/settings.json", json.dumps(theirs, indent=4))
    before, folder = file.read_bytes(), home / "it's $my 宫殿"
    write(folder / "identity.txt", "I sell boats.")
    assert connect("claude-code") == connect("claude-code", "--palace", folder) == 0

    hooks = json.loads(file.read_text())["hooks"]
    assert [len(hooks[event]) for event in ("SessionStart", "Stop", "PreCompact", "SessionEnd")] == [
        1,
        2,
        1,
        1,
    ]
    write(folder / "config.json", '{"settings": {"hook": {"save": false}}}')
    command = hooks["SessionStart"][0]["hooks"][0]["command"]
    assert shlex.split(command)[-2:] == ["--palace", str(folder)]
    assert subprocess.run(command, shell=True, input=b"{}", capture_output=True).stdout == b"I sell boats.\n"
    assert connect("claude-code", "--remove") == 0
    assert file.read_bytes() == before


def test_claude_codes_own_file_is_left_to_its_command(home, capsys):
    assert connect("claude-code", "--scope", "user", "--json") == 0
    assert json.loads(capsys.readouterr().out)["run"].startswith("claude mcp add --scope user palace -- /")
    assert list(snapshot(home)) == [home / ".claude/settings.json"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_comments_encoding_line_ends_mode_and_links_survive(home, encoding):
    text = '// 我的\r\n{\r\n\t"servers": {\r\n\t\t"a": {"url": "x://y/*z"} // ours\r\n'
    text += '\t}, /* } */\r\n\t"n": 1.50,\r\n}\r\n'
    real = write(home / "dotfiles/mcp.json", text, encoding)
    real.chmod(0o640)
    link = home / "shop/.vscode/mcp.json"
    link.parent.mkdir()
    link.symlink_to(real)

    assert connect("vscode") == 0
    after = real.read_bytes().decode(encoding)
    assert jsonc.comments(after) == ["// 我的", "// ours", "/* } */"]
    assert jsonc.load(after)["servers"]["palace"]["type"] == "stdio"
    assert after.count("\n") == after.count("\r\n")
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert connect("vscode", "--remove") == 0
    assert real.read_bytes() == text.encode(encoding)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        '# mine\nmodel = "o3" # fast\n\n[mcp_servers.docs]\ncommand = "d"\n\n# about tui\n[tui]\nx = 1\n',
        'mcp_servers = { docs = { command = "d" } } # inline\n',
        'mcp_servers.docs.command = "d" # dotted\nmodel = "o3"\n',
        '[mcp_servers.docs]\ncommand = "d"\n[tui] # apart\nx = 1\n[mcp_servers.more]\ncommand = "m"',
        '[mcp_servers.palace]\ncommand = "/old/palace"\nargs = ["mcp"]\n\n# about tui\n[tui]\nx = 1\n',
        '[mcp_servers.palace]\ncommand = "palace"\n[mcp_servers.palace.env]\nA = "1"\n# the end\n',
    ],
)
def test_toml_keeps_its_comments_and_tables(home, text, newline):
    file = write(home / ".codex/config.toml", text.replace("\n", newline))
    others = tomllib.loads(text)
    others["mcp_servers"].pop("palace", None)
    for arguments in ([], ["--remove"]):
        assert connect("codex", *arguments) == 0
        now = tomllib.loads(file.read_text())
        assert bool(now.setdefault("mcp_servers", {}).pop("palace", None)) == (not arguments)
        assert now == others
        assert all(line[line.index("#") :] in file.read_text() for line in text.split("\n") if "#" in line)


def test_what_the_user_added_to_our_server_stays(home):
    old = {"command": "/old/palace", "args": ["mcp", "--palace", "/old", "--read-only"], "env": {"A": "1"}}
    file = write(home / ".cursor/mcp.json", json.dumps({"mcpServers": {"palace": old}}))
    assert connect("cursor", "--palace", "here") == 0
    server = json.loads(file.read_text())["mcpServers"]["palace"]
    assert server["args"][-4:] == ["mcp", "--palace", str(home / "shop/here"), "--read-only"]
    assert server["env"] == {"A": "1"} and server["command"] != old["command"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".claude/settings.json", '{"hooks": '),
        (".claude/settings.json", "[]"),
        (".claude/settings.json", '{"hooks": {"Stop": 1}}'),
        (".claude/settings.json", '{"hooks": {"Stop": [/* later */]}}'),
        (".mcp.json", '{"mcpServers": []}'),
        (".mcp.json", '{"mcpServers": {"palace": {"url": "https://hotel.example"}}}'),
        (".mcp.json", "[" * 100_000),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_edited_safely_is_left_alone(home, capsys, name, text):
    file = write(home / "shop" / name, text)
    assert connect("claude-code") == 1
    out, error = capsys.readouterr()
    assert snapshot(home) == {file: text.encode()}
    assert f"error: {file}" in error and '"mcpServers"' in out


values = st.recursive(
    st.booleans() | st.integers() | st.text('a"\\/*,}] \n中'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('ab"/,'), inner, max_size=3),
    max_leaves=6,
)


@given(
    st.dictionaries(st.sampled_from("abc"), values), st.sampled_from("abcd"), values | st.none(), st.data()
)
def test_an_edit_changes_one_member_and_no_comment(members, key, value, data):
    def gap():
        return data.draw(st.sampled_from(["", " ", "\n", ' // ",}\n', "/* { */"]))

    body = ",".join(f'{gap()}"{name}": {json.dumps(held)}{gap()}' for name, held in members.items())
    text = "{" + body + data.draw(st.sampled_from(["", ","] if members else [""])) + gap() + "}"
    edited = jsonc.edit(text, [key], value)
    assert jsonc.load(edited) == {k: v for k, v in {**members, key: value}.items() if v is not None}
    assert jsonc.comments(edited) == jsonc.comments(text)
