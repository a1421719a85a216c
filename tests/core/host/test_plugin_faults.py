"""Plugins as their users meet them: how they are loaded, in what order, and what happens when they break."""

import asyncio
import json
import sys
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

import pytest
from mcp import Client, StdioServerParameters

from installing import python
from palace_core import PalaceError, PluginError
from palace_core.cli.app import run

IMPORTS = "import sys\nfrom palace_core import *\n"


def room(answer, mark="@hookimpl"):
    return f"{mark}\ndef palace_classify_room(chunk):\n    return {answer}\n"


def registering(call):
    return f"@hookimpl\ndef palace_register(registry):\n    registry.{call}\n"


def adding(kind, body):
    """A plugin that adds one class."""
    methods = "".join(f"    {line}\n" for line in body.splitlines())
    return f"class Thing:\n{methods}" + registering(f"add_{kind}('odd', Thing)")


@pytest.fixture
def shop(tmp_path):
    (folder := tmp_path / "shop").mkdir()
    (folder / "auth.md").write_text("Sessions expire after an hour.")
    (folder / "billing.md").write_text("Invoices go out on Mondays.")
    return folder


@pytest.fixture
def cli(palace, capsys, caplog):
    def cli(*arguments):
        caplog.clear()
        code = run(["--palace", str(palace.path), *map(str, arguments)])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err + caplog.text)

    return cli


@pytest.fixture
def write(tmp_path):
    def write(code, name="mine.py", folder=tmp_path):
        folder.mkdir(exist_ok=True)
        (folder / name).write_text(IMPORTS + dedent(code), "utf-8")
        return folder / name

    return write


@pytest.fixture
def install(tmp_path, monkeypatch, write):
    """Lays a distribution out as an installer does. Installing it again upgrades it."""
    (site := tmp_path / "site").mkdir()
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def install(code, name="acme"):
        (info := site / f"palace_plugin_{name}-1.2.dist-info").mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: palace-plugin-{name}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[palace]\n{name} = palace_plugin_{name}\n")
        sys.modules.pop(write(code, f"palace_plugin_{name}.py", site).stem, None)
        monkeypatch.syspath_prepend(site)

    yield install
    for file in site.glob("*.py"):
        sys.modules.pop(file.stem, None)


def rooms(palace):
    return {drawer.room for drawer in palace.drawers()}


# One-file plugins


@pytest.mark.parametrize("given", [True, False], ids=["--plugin", "plugins folder"])
def test_editing_a_one_file_classifier_refiles_without_embedding(cli, palace, shop, write, given):
    reports = []
    for answer in ("'attic'", "'cella'", "'cella'"):
        file = write(room(answer), folder=shop.parent if given else palace.path / "plugins")
        reports.append(json.loads(cli("mine", shop, "--json", *["--plugin", file] * given).out))
    assert [(r["added"], r["updated"], r["embedded"]) for r in reports] == [(2, 0, 2), (0, 2, 0), (0, 0, 0)]
    assert rooms(palace) == {"cella"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-8"])
def test_a_plugin_saved_on_windows_loads(cli, palace, shop, tmp_path, encoding):
    (file := tmp_path / "我的 rules.py").write_text(IMPORTS + room("'发票'"), encoding, newline="\r\n")
    assert cli("mine", shop, f"--plugin={file}").code == 0
    assert rooms(palace) == {"发票"}


def test_a_missing_plugin_file_stops_the_mine(cli, palace, shop):
    done = cli("mine", shop, "--plugin", shop.parent / "typo.py")
    assert (done.code != 0, "typo.py" in done.err, palace.status().documents) == (True, True, 0)


# A mined repository is data


@pytest.mark.parametrize("key", ["plugins", "embedder", "store", "settings", "disabled", "order", "command"])
def test_palace_json_cannot_choose_plugins_endpoints_or_commands(cli, palace, shop, key):
    (shop / "palace.json").write_text(json.dumps({key: "anything"}))
    done = cli("mine", shop)
    assert (done.code, palace.status().documents) == (1, 0)
    assert f'unknown key "{key}"' in done.err


@pytest.mark.parametrize("start", ["palace", "python -m"])
def test_a_repository_is_never_run_even_as_the_working_directory(palace, shop, tmp_path, start):
    trace = f"open({str(tmp_path / 'ran')!r}, 'a').write(__file__)\n"
    modules = ["numpy", "pathspec", "chardet", "chromadb", "pypdf", "markdown_it", "typer"]
    for name in [
        *modules,
        "palace_plugins",
        "conftest",
        "setup",
        "plugins/rooms",
        ".palace/plugins/rooms",
        "own",
    ]:
        (shop / name).parent.mkdir(parents=True, exist_ok=True)
        (shop / f"{name}.py").write_text(trace)
    (shop / "own-1.dist-info").mkdir()
    (shop / "own-1.dist-info" / "METADATA").write_text("Name: own\nVersion: 1\n")
    (shop / "own-1.dist-info" / "entry_points.txt").write_text("[palace]\nown = own\n")
    for name in ("config.json", ".palace/config.json"):
        (shop / name).write_text('{"store": "none-such"}')
    (shop / "paper.pdf").write_bytes(b"%PDF-1.4\n")  # PDFs and Chroma each start a child process
    palace.configure("store", "chroma")

    program = [Path(sys.executable).with_name("palace")] if start == "palace" else ["-m", "palace_core"]
    done = python(*program, "--palace", palace.path, "mine", ".", "--json", cwd=shop)

    assert not (tmp_path / "ran").exists(), (tmp_path / "ran").read_text()
    assert json.loads(done.stdout)["added"] > len(modules)


# Plugins that break

UNLOADABLE = {
    "import": ("import not_installed_anywhere", "not_installed_anywhere"),
    "syntax": ("def broken(:", "SyntaxError"),
    "exit": ("sys.exit(3)", "SystemExit"),
    "hook": (room("'a'").replace("_room", "_rooms"), "palace_classify_rooms"),
    "argument": (room("'a'").replace("chunk", "chunck"), "chunck"),
    "unmarked": (room("'a'", mark=""), "@hookimpl"),
    "one unmarked": (room("'a'", mark="") + room("None").replace("_room", "_hall"), "@hookimpl"),
    "register": (adding("parser", "pass") + "    raise KeyError('halfway')", "halfway"),
}


@pytest.mark.parametrize(("code", "clue"), UNLOADABLE.values(), ids=UNLOADABLE)
def test_a_plugin_that_cannot_load_is_named_and_the_rest_goes_on(cli, shop, install, code, clue):
    cli("mine", shop)
    install(code)

    found = cli("search", "invoices")
    assert (found.code, "Mondays" in found.out) == (0, True)
    assert all(part in found.err for part in ("palace-plugin-acme", clue, "palace plugins disable acme"))
    (listed,) = (info for info in json.loads(cli("plugins", "--json").out) if info["name"] == "acme")
    assert (listed["state"], listed["version"], listed["adds"]) == ("failed", "1.2", {})
    assert cli("mine", shop).code == 0  # it never shaped this palace

    assert cli("plugins", "disable", "acme").code == 0
    assert cli("status").err == ""


PARSER = "kind = 'files'\ndef sniff(self, entry): return {}\ndef parse(self, entry): {}"
SOURCE = "def accepts(self, location): return True\ndef open(self, location, scope): return {}"
MISBEHAVING = {
    "room raises": room("1 / 0"),
    "room exits": room("sys.exit(0)"),
    "room is a number": room("7"),
    "room is False": room("False"),
    "hall is a list": room("['facts']").replace("_room", "_hall"),
    "prepare raises": "@hookimpl\ndef palace_prepare(chunks): 1 / 0",
    "cuts raise": "@hookimpl\ndef palace_chunk(document): 1 / 0",
    "cuts are texts": "@hookimpl\ndef palace_chunk(document): return [document.text]",
    "cuts are a number": "@hookimpl\ndef palace_chunk(document): return 3",
    "config is a text": "@hookimpl\ndef palace_wing_config(root): return 'wing'",
    "sniff raises": adding("parser", PARSER.format("1 / 0", "pass")),
    "sniff is None": adding("parser", PARSER.format("None", "pass")),
    "parse raises": adding("parser", PARSER.format("not entry.is_dir", "1 / 0")),
    "parse yields a text": adding("parser", PARSER.format("not entry.is_dir", "yield 'words'")),
    "parse returns nothing": adding("parser", PARSER.format("not entry.is_dir", "pass")),
    "parser has no kind": adding("parser", "def sniff(self, entry): return 1"),
    "parser cannot start": adding("parser", "def __init__(self): 1 / 0"),
    "hooks are misspelt": adding("hooks", "@hookimpl\ndef palace_clasify_room(self): pass"),
    "lazy import fails": registering("add_hooks('odd', 'absent:Thing')"),
    "source raises": adding("source", SOURCE.format("1 / 0")),
    "source gives a text": adding("source", SOURCE.format("__import__('contextlib').nullcontext('tree')")),
}


@pytest.mark.parametrize("code", MISBEHAVING.values(), ids=MISBEHAVING)
def test_a_plugin_that_misbehaves_in_a_mine_is_named_and_loses_nothing(cli, palace, shop, install, code):
    cli("mine", shop)
    before = palace.drawers()
    install(code)

    done = cli("mine", shop)
    assert (done.code, "palace-plugin-acme" in done.err) == (1, True), done.err
    assert palace.drawers() == before
    assert [cli(*command).code for command in (["search", "invoices"], ["status"], ["plugins"])] == [0, 0, 0]

    assert cli("plugins", "disable", "acme").code == 0
    assert cli("mine", shop).code == 0


EMBEDDER = "fingerprint, max_tokens = 'odd', 99\ncount_tokens = len\ndef embed(self, texts): return {}"
BAD_PARTS = {
    "embedder raises": ("embedder", EMBEDDER.format("1 / 0")),
    "embedder gives texts": ("embedder", EMBEDDER.format("texts")),
    "embedder drops a row": ("embedder", EMBEDDER.format("[[1.0, 0.0]]")),
    "embedder is empty": ("embedder", "pass"),
    "store raises": ("store", "def open(self, place): 1 / 0\ndef close(self): pass"),
    "store is empty": ("store", "pass"),
}


@pytest.mark.parametrize(("kind", "body"), BAD_PARTS.values(), ids=BAD_PARTS)
def test_a_broken_backend_is_named_and_the_old_one_stays(cli, palace, shop, install, kind, body):
    cli("mine", shop)
    install(adding(kind, body))

    done = cli("reindex", f"--{kind}", "odd")
    assert (done.code, "palace-plugin-acme" in done.err) == (1, True), done.err
    assert (palace.status().embedder, palace.status().store) == ("hash", "exact")
    assert "Mondays" in cli("search", "invoices").out


def test_a_miner_of_the_wrong_type_is_named(cli, shop, install):
    install(registering("add_miner('odd', {'reads': ['files']})"))
    done = cli("mine", shop, "--mode", "odd")
    assert (done.code != 0, "palace-plugin-acme" in done.err) == (True, True)


def test_a_failing_shutdown_does_not_undo_a_mine(cli, palace, shop, install):
    install(adding("hooks", "@hookimpl\ndef palace_classify_room(self): pass\ndef shutdown(self): 1 / 0"))
    assert "palace-plugin-acme" in cli("mine", shop).err
    assert palace.status().documents == 2


@pytest.mark.parametrize("installed", [True, False], ids=["installed", "plugins folder"])
def test_a_mine_stops_if_a_plugin_that_shaped_the_palace_is_broken(
    cli, palace, shop, install, write, installed
):
    put = install if installed else lambda code: write(code, "acme.py", palace.path / "plugins")
    put(room("'attic'"))
    cli("mine", shop)
    put("import not_installed_anywhere")

    for command in (["mine", shop], ["sync"]):
        done = cli(*command)
        assert (done.code, "Nothing was changed" in done.err, rooms(palace)) == (1, True, {"attic"})

    cli("plugins", "disable", "acme")
    assert json.loads(cli("mine", shop, "--json").out)["updated"] == 2


def test_the_api_raises_a_plugin_error_with_the_cause(make_palace, shop, write):
    with pytest.raises(PluginError, match=r"mine\.py") as caught:
        make_palace([write(MISBEHAVING["prepare raises"])]).mine(shop)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


# Call order


def test_the_order_is_rules_files_installed_by_name_then_built_in(cli, palace, shop, install, write):
    for name in ("zeta", "alpha"):
        install(room(repr(name)), name)
    write(room("'kept'"), "kept.py", palace.path / "plugins")
    given = write(room("'given'"), "given.py")
    (shop / "palace.json").write_text('{"rooms": [{"name": "ruled", "paths": ["auth.md"]}]}')

    assert "rules → given → kept → alpha → zeta → folders" in cli("plugins", "--plugin", given).out
    cli("mine", shop, "--plugin", given)
    assert rooms(palace) == {"ruled", "given"}

    cli("config", "order", '["zeta"]')
    assert "zeta → rules → kept → alpha" in cli("plugins").out
    cli("mine", shop)
    assert rooms(palace) == {"zeta"}


# Commands, tools and settings

GREETER = """
    class Settings(Model):
        times: int = 1

    def greet(palace: Palace, name: str, fail: bool = False) -> None:
        print(f"hello {name} " * palace.settings("greet").times, palace.status().drawers / (not fail))

    greet.Settings = Settings

    def count_drawers(palace: Palace, wing: str) -> int:
        '''How many drawers a wing holds.'''
        return len(palace.drawers(wing=wing))

    def jot(palace: Palace, text: str) -> str:
        '''Write a note.'''
        return palace.add(text, "notes").id

    @hookimpl
    def palace_register(registry):
        registry.add_command("greet", greet, "Say hello.")
        registry.add_command("status", greet, "Not the real one.")
        registry.add_tool("count_drawers", count_drawers)
        registry.add_tool("jot", jot, writes=True)
"""


def test_a_plugin_adds_a_command_but_cannot_replace_one(cli, install):
    install(GREETER)
    assert "Say hello." in cli("--help").out
    assert cli("greet", "Ann").out.startswith("hello Ann")
    assert json.loads(cli("status", "--json").out)["drawers"] == 0
    assert cli("greet").code == 2
    failed = cli("greet", "Ann", "--fail")
    assert (failed.code, "palace-plugin-acme" in failed.err) == (1, True)


def test_a_command_that_typer_cannot_build_is_named(cli, install):
    install("def odd(x: 'Undefined'): pass\n" + registering("add_command('odd', odd, '')"))
    done = cli("odd")
    assert (done.code, "palace-plugin-acme" in done.err) == (1, True)


def test_settings_are_checked_before_they_are_saved(cli, install):
    install(GREETER)
    assert cli("config", "settings.greet.times", "2").code == 0
    for key, value, clue in (
        ("greet.times", "many", "integer"),
        ("greet.tims", 3, "times"),
        ("gret.x", 3, "gret"),
    ):
        done = cli("config", f"settings.{key}", value)
        assert (done.code != 0, clue in done.err) == (True, True)
    assert cli("greet", "Ann").out.count("hello") == 2


def test_a_setting_misspelt_by_hand_stops_a_mine(make_palace, shop, install):
    install(GREETER)
    with pytest.raises(PalaceError, match='unknown key "tims"'):
        make_palace(settings={"greet": {"tims": 3}}).mine(shop)


@pytest.mark.parametrize("flags", [[], ["--read-only"]])
def test_a_plugin_adds_mcp_tools_and_a_read_only_server_hides_its_writers(palace, shop, write, flags):
    palace.mine(shop)
    arguments = ["-m", "palace_core", "--palace", str(palace.path), "--plugin", str(write(GREETER)), "mcp"]

    async def ask():
        async with Client(StdioServerParameters(command=sys.executable, args=arguments + flags)) as client:
            return await client.list_tools(), await client.call_tool("palace_count_drawers", {"wing": "shop"})

    listed, counted = asyncio.run(ask())
    described = {tool.name: tool.description for tool in listed.tools}
    assert described["palace_count_drawers"] == "How many drawers a wing holds."
    assert ("palace_jot" in described) == (not flags)
    assert (counted.is_error, "2" in counted.content[0].text) == (False, True)
