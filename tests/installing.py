"""Builds plugin packages and installs them in a folder of their own, never in the running environment."""

import os
import subprocess
import sys
import zipfile
from contextlib import chdir

from hatchling.build import build_wheel


def install(packages, site):
    """Return the environment in which they are installed. A pure wheel is installed by unpacking it."""
    site.mkdir()
    for package in packages:
        with chdir(package), zipfile.ZipFile(site / build_wheel(str(site))) as wheel:
            wheel.extractall(site)
    return {**os.environ, "PYTHONPATH": str(site), "PYTHONDONTWRITEBYTECODE": "1"}


def python(*arguments, env=None, cwd=None):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=env, cwd=cwd, capture_output=True, encoding="utf-8", timeout=600)


def run_their_tests(packages, env, cwd):
    """From another folder, so that what is tested is what was installed."""
    (cwd / "pytest.ini").touch()
    options = ["-c", cwd / "pytest.ini", "-p", "no:cacheprovider", "--basetemp", cwd / "tmp", "-q", "-rA"]
    env = {name: value for name, value in env.items() if not name.startswith("PYTEST_")}
    env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    return python("-m", "pytest", *options, *(package / "tests" for package in packages), env=env, cwd=cwd)
