import tomllib
from importlib.metadata import entry_points
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_built_in_plugin_is_declared_installed_and_loads(palace):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]["palace"]
    installed = {
        point.name: point.value for point in entry_points(group="palace") if point.dist.name == "palace-core"
    }

    assert declared == installed
    assert set(declared) == {file.parent.name for file in ROOT.glob("plugins/palace_plugins/*/__init__.py")}
    assert {info.state for info in palace.plugins()} == {"loaded"}
