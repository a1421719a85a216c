"""Plays the jobs in docs/ci.md through, each run on a machine that has only a fresh clone and the cache."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from string import Template

import pytest
import yaml

from palace_core import Palace

PAGE = (Path(__file__).parent.parent / "docs" / "ci.md").read_text("utf-8")
GITHUB, GITLAB = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)


def github_job():
    steps = yaml.safe_load(GITHUB)["jobs"]["mine"]["steps"]
    paths = {step["uses"].partition("@")[0]: step["with"].get("path") for step in steps if "with" in step}
    assert paths["actions/cache/restore"] == paths["actions/cache/save"]
    commands = [step["run"] for step in steps if "run" in step]
    return commands, {}, paths["actions/cache/save"], paths["actions/upload-artifact"]


def gitlab_job():
    job = yaml.safe_load(GITLAB)["palace"]
    return job["script"], job["variables"], *job["cache"]["paths"], *job["artifacts"]["paths"]


def git(folder, *arguments):
    identity = ["-c", "user.name=Sample", "-c", "user.email=sample@example.org", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True).strip()


def push(origin):
    git(origin, "add", "--all")
    git(origin, "commit", "--quiet", "--message=Edit")
    return git(origin, "rev-parse", "HEAD")


class Runner:
    def __init__(self, job, home, origin, cache):
        self.commands, variables, *paths = job
        self.clone = home / f"build-{home.name}"
        git(origin, "clone", "--quiet", "--depth=1", origin.as_uri(), self.clone)
        self.cache, self.artifact = (self.clone / re.sub("^~", str(home), path) for path in paths)
        shutil.copytree(cache, self.cache, copy_function=shutil.copyfile)  # no times or modes survive
        self.env = {
            "HOME": str(home),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
            **{name: Template(v).substitute(CI_PROJECT_DIR=self.clone) for name, v in variables.items()},
        }

    def shell(self, command):
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run(command, shell=True, cwd=self.clone, env=self.env, **options)

    def play(self):
        install, *commands = self.commands
        assert install.startswith("pip install")
        return self.shell(" && ".join(commands))

    def files(self):
        kept = (f for f in self.cache.rglob("*") if f.is_file() and not f.name.endswith(("-shm", "-wal")))
        return {file: file.read_bytes() for file in kept}


@pytest.fixture
def origin(tmp_path):
    (folder := tmp_path / "shop").mkdir()
    git(folder, "init", "--quiet")
    for topic in ("auth", "billing", "cart", "delivery", "export", "fraud", "gifts", "help"):
        (folder / f"{topic}.md").write_text(f"How {topic} works.")
    push(folder)
    return folder


@pytest.fixture(params=[github_job, gitlab_job], ids=["github", "gitlab"])
def job(request):
    return request.param()


@pytest.fixture
def first(job, origin, tmp_path):
    """The first run. Its cache names the embedder that needs no model, and holds a stand-in for one."""
    (seed := tmp_path / "seed" / "models").mkdir(parents=True)
    (seed / "tokenizer.json").write_text("{}")
    (seed.parent / "config.json").write_text('{"embedder": "hash"}')
    runner = Runner(job, tmp_path / "first", origin, seed.parent)
    done = runner.play()
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("8 added")
    shutil.move(runner.cache, tmp_path / "saved")
    shutil.rmtree(tmp_path / "first")
    return tmp_path / "saved"


def test_a_second_clone_mines_only_what_the_push_changed(job, first, origin, tmp_path):
    (origin / "billing.md").write_text("Invoices go out on Mondays.")
    (origin / "cart.md").unlink()
    commit = push(origin)
    second = Runner(job, tmp_path / "second", origin, first)

    restored = second.files()
    assert second.shell("palace mine . --check").returncode == 1
    assert second.files() == restored

    done = second.play()
    assert (done.returncode, done.stderr) == (0, "")
    assert re.match(r"0 added, 1 updated, 6 unchanged, 1 removed, .* 1 text embedded", done.stdout)
    with Palace(second.artifact) as published:
        assert [published.search(words)[0].commit for words in ("invoices", "fraud")] == [commit] * 2
        assert published.status().wings.keys() == {"shop"}

    shutil.rmtree(second.artifact)
    checked = second.shell("palace sync --check --json && palace doctor >&2")
    assert checked.returncode == 0, checked.stderr
    assert [report["source"] for report in json.loads(checked.stdout)] == [str(second.clone)]


@pytest.mark.parametrize("job", [github_job()], ids=["github"])
def test_an_empty_checkout_fails_the_job_unless_forced(job, first, origin, tmp_path):
    second = Runner(job, tmp_path / "second", origin, first)
    for file in second.clone.glob("*.md"):
        file.unlink()

    done = second.play()
    assert (done.returncode, "8 of the 8" in done.stderr, "--force" in done.stderr) == (1, True, True)
    assert json.loads(second.shell("palace mine . --force --json").stdout)["removed"] == 8


def test_the_workflow_passes_actionlint():
    if not shutil.which("actionlint"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("actionlint is not on PATH")
    done = subprocess.run(["actionlint", "-"], input=GITHUB, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
