"""A palace written by each release opens, whole, in this one."""

import json
import shutil
from pathlib import Path

import pytest

from contents import all_text, drawers
from palace_core import Palace
from palace_core.catalog.schema import MIGRATIONS

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_an_old_palace_opens_whole(version, tmp_path):
    folder = shutil.copytree(FORMATS / str(version), tmp_path / "palace")
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    with Palace(folder) as palace:
        for found, was in zip(drawers(palace), expected["drawers"], strict=True):
            assert found.model_dump(mode="json").items() >= was.items()
        assert [[fact.subject, fact.object, fact.valid_to] for fact in palace.facts.timeline()] == expected[
            "facts"
        ]
        assert [entry.text for entry in palace.read_diary("reviewer")] == expected["diary"]
        assert "结账页面" in palace.search("结账")[0].text

        report = palace.mine(Path(__file__).parents[1] / "examples/slack-export", "convos")
        assert report.added == 0
        assert expected["forgotten"] not in all_text(palace)
        assert all(check.ok for check in palace.doctor())
