"""Small inputs made after faults that users of similar tools reported, and real exports."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from contents import all_text

CASES = sorted(path.parent for path in Path(__file__).parents[2].glob("cases/*/expect.json"))
EXPORTS = [
    "slack-2018",
    "chatgpt-2024",
    "claude-ai-2024",
    "claude-code-2025",
    "codex-2025",
    "gemini-cli-2025",
]


def check(palace, expected):
    text = all_text(palace)
    assert [words for words in expected.get("present", []) if words not in text] == []
    assert [words for words in expected.get("absent", []) if words in text] == []
    assert [words for words in expected.get("once", []) if text.count(words) != 1] == []
    assert [ways for ways in expected.get("any", []) if not any(words in text for words in ways)] == []
    for search in expected.get("finds", []):
        assert any(search["text"] in hit.text for hit in palace.search(search["query"], 3)), search


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_reported_fault_does_not_happen(palace, case, tmp_path):
    folder = shutil.copytree(case, tmp_path / "case")
    expected = json.loads((folder / "expect.json").read_text("utf-8"))
    if "unpack" in expected:
        with tarfile.open(folder / expected["unpack"]) as archive:
            archive.extractall(folder, filter="tar")
    source = folder / expected["source"]

    assert not palace.mine(source, expected["mode"]).failed
    check(palace, expected)
    if then := expected.get("then"):
        source.rename(tmp_path / "first")
        (folder / then["source"]).rename(source)
        palace.mine(source, expected["mode"])
        check(palace, then)


@pytest.mark.parametrize("name", EXPORTS)
def test_a_real_export_agrees_with_its_facts(palace, sample_data, name):
    facts = json.loads((sample_data / "exports" / name / "FACTS.json").read_text("utf-8"))
    palace.mine(sample_data / "exports" / name / facts["source"], facts["mode"])

    check(palace, facts)
