import json
import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from installing import install, python, run_their_tests
from palace_core import UsageError
from palace_core.cli.app import run
from palace_plugins.scaffold.package import Kind, plugin_name, write_package


@pytest.fixture
def new(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def new(*arguments):
        return run(["--palace", str(tmp_path / "palace"), "plugins", "new", *arguments]), *capsys.readouterr()

    return new


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    for kind in Kind:
        command = ["plugins", "new", f"2nd {kind}", "--kind", kind, "--dir", str(folder)]
        assert run([*command, "--palace", str(folder / "palace")]) == 0
    packages = sorted(folder.iterdir())
    return packages, install(packages, folder / "site")


@pytest.fixture(scope="module")
def their_tests(generated, tmp_path_factory):
    return run_their_tests(*generated, tmp_path_factory.mktemp("elsewhere"))


@pytest.mark.parametrize("kind", Kind)
def test_each_kind_installs_and_passes_its_own_tests(their_tests, kind):
    assert their_tests.returncode == 0, their_tests.stdout + their_tests.stderr
    assert re.search(rf"test_palace_plugin_2nd_{kind}\.py|2nd-{kind}", their_tests.stdout)


def test_each_is_listed_with_its_package(generated, tmp_path):
    listed = python("-m", "palace_core", "--palace", tmp_path, "plugins", "--json", env=generated[1])
    found = {(p["name"], p["package"], p["version"], p["state"]) for p in json.loads(listed.stdout)}
    assert found >= {(f"2nd-{kind}", f"palace-plugin-2nd-{kind}", "0.1.0", "loaded") for kind in Kind}


def test_the_generated_code_is_clean(generated):
    checked = python("-m", "ruff", "check", "--isolated", "--no-cache", "--select=B,E9,F,UP", *generated[0])
    assert checked.returncode == 0, checked.stdout


def test_json_lists_what_was_written_and_no_palace_is_made(new, tmp_path):
    code, out, _ = new("palace_plugin_My.Notes", "--kind", "Parser", "--json")
    result = json.loads(out)
    assert (code, result["name"], result["kind"]) == (0, "my-notes", "parser")
    assert {file for file in tmp_path.rglob("*") if file.is_file()} == {
        Path(result["path"], file) for file in result["files"]
    }


def test_nothing_is_overwritten(new, tmp_path):
    new("mine-own")
    (readme := tmp_path / "palace-plugin-mine-own" / "README.md").write_text("edited")
    code, _, err = new("Mine_Own", "--kind", "store")
    assert (code, readme.read_text()) == (1, "edited")
    assert "exists" in err


@pytest.mark.parametrize(
    "name", ["", "..", "../up", "a\\b", "记忆", "x" * 80, "palace-plugin-", "chroma", "files"]
)
def test_a_name_that_cannot_work_is_refused(new, tmp_path, name):
    code, _, err = new(name)
    assert (code, len(err.splitlines()), list(tmp_path.iterdir())) == (2, 1, [])


def test_an_unknown_kind_lists_the_kinds(new):
    code, _, err = new("notes", "--kind", "parsr")
    assert code == 2
    assert all(kind in err for kind in Kind)


@given(st.text("aZ9 ._-$\"'{é", max_size=12), st.sampled_from(Kind))
@example("class", Kind.STORE)
def test_any_accepted_name_gives_valid_files(tmp_path_factory, given_name, kind):
    try:
        name = plugin_name(given_name, ())
    except UsageError:
        return
    folder, _ = write_package(tmp_path_factory.mktemp("any"), name, kind)
    project = tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]
    assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", project["name"])
    assert (folder / project["entry-points"]["palace"][name] / "__init__.py").is_file()
    for file in folder.rglob("*.py"):
        compile(file.read_bytes(), file, "exec")
