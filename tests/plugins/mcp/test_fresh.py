"""The server takes in edits before it searches, and adds the meaning while it is idle."""

import time

from contents import all_text, drawer_with


def test_an_agent_finds_what_it_just_wrote_and_the_meaning_follows(connect, new_palace, project):
    root = project({"tides.md": "High water is at noon."})
    with new_palace() as palace:
        palace.mine(root)
        with connect(palace.path) as call:
            (root / "tides.md").write_text("I prefer the high water at dusk.")
            found = call("search", query="high water", wing="shop")
            assert [hit["text"] for hit in found["results"]] == ["I prefer the high water at dusk."]
            assert "Meaning is still to come for 1 of the drawers" in found["more"]

            (root / "buoys.md").write_text("Buoys are red.")
            assert "Buoys are red." in call("recall", question="which colour are buoys")["briefing"]

            deadline = time.monotonic() + 60
            while palace.waiting() and time.monotonic() < deadline:
                time.sleep(0.1)
            assert not call("search", query="high water").get("more")
        assert drawer_with(palace, "dusk").hall == "preferences"


def test_a_read_only_server_writes_nothing_and_says_what_changed(connect, new_palace, project):
    root = project({"tides.md": "High water is at noon."})
    time.sleep(0.06)  # so that its files have stamps
    with new_palace() as palace:
        palace.mine(root)
        (root / "tides.md").write_text("High water is at dusk.")
        with connect(palace.path, "--read-only") as call:
            found = call("search", query="high water")

        assert found["more"] == f"{root} may be out of date: it has changed since it was mined."
        assert "dusk" not in all_text(palace)


def test_a_new_room_can_be_asked_for_at_once(connect, new_palace, project):
    root = project({"docs/tides.md": "High water is at noon."})
    with new_palace() as palace:
        palace.mine(root)
        with connect(palace.path) as call:
            (root / "billing").mkdir()
            (root / "billing/ledger.md").write_text("The ledger is closed on Fridays.")

            assert call("search", query="ledger", wing="shop", room="billing")["results"]
