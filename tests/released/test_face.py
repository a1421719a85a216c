"""What worked against a release works in this one: things are added, never taken away or demanded."""

import re
from pathlib import Path

import pytest

import palace_core
from released.face import face

RELEASES = sorted(Path(__file__).parent.glob("*.txt"))


@pytest.fixture(scope="module")
def now():
    return set(face())


def breaks(released, now):
    """What is gone, and what a thing that was released needs now and did not then."""
    gone = {line for line in released - now if not line.startswith("needs ")}
    known = {re.split(r"[ (]", line.partition(" ")[2])[0].removeprefix("palace_core.") for line in released}
    known |= {line.split(" ", 1)[1].replace(" ", "_") for line in released if line.startswith("command ")}
    known |= {line.split()[2] for line in released if line.startswith("route ")}
    return sorted(
        gone | {line for line in now - released if line.startswith("needs ") and line.split()[1] in known}
    )


@pytest.mark.parametrize("release", RELEASES, ids=lambda file: file.stem)
def test_nothing_that_was_released_is_gone(release, now):
    assert breaks(set(release.read_text("utf-8").splitlines()), now) == []


@pytest.mark.parametrize(
    "needed",
    [
        "Palace.mine colour",
        "Store flush",
        "Turn mood",
        "palace_facts_stats 0",
        "palace_kg_add why",
        "/api/move why",
    ],
)
def test_a_new_demand_on_callers_is_a_break_and_so_is_a_removal(needed, now):
    assert breaks(now, (now | {f"needs {needed}", "needs NewThing name"}) - {"flag palace mine --check"}) == [
        "flag palace mine --check",
        f"needs {needed}",
    ]


def test_every_result_of_a_palace_is_exported(now):
    results = {line.split()[1].partition(".")[0] for line in now if line.startswith("field ")}

    assert results - set(palace_core.__all__) == set()
