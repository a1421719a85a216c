"""The rooms of general mode on real, model-labelled talk, which is for measuring only."""

import json
from pathlib import Path
from statistics import mean

import pytest

TRAINING = Path(__file__).parents[3] / "training"
OTHERS = ("preferences", "milestones", "problems")


@pytest.fixture(scope="module")
def excerpts(sample_data):
    return [json.loads(line) for line in (sample_data / "labels/talk.jsonl").read_text("utf-8").splitlines()]


def rooms_of_turns(palace, slack, excerpts):
    """Each excerpt is a day of a channel. A turn is in the room of its first drawer that is in any."""
    export = slack([(turn["speaker"], 0, "-") for each in excerpts for turn in each["turns"]])
    (export / "harbour/2024-05-01.json").unlink()
    stamps = {}
    for day, excerpt in enumerate(excerpts):
        its = {
            f"{1714564800 + day * 86400 + 30 * at}.000100": turn for at, turn in enumerate(excerpt["turns"])
        }
        records = [
            {"type": "message", "ts": ts, "user": t["speaker"], "text": t["text"]} for ts, t in its.items()
        ]
        (export / f"harbour/2024-{5 + day // 31:02}-{1 + day % 31:02}.json").write_text(json.dumps(records))
        stamps |= its
    palace.mine(export, "general")
    for document in palace.documents():
        ends = [0]
        for drawer in document.drawers:
            ends.append(ends[-1] + len(drawer.text))
        starts = [*(section.start for section in document.content.sections), ends[-1]]
        for turn, start, end in zip(document.content.turns, starts, starts[1:], strict=False):
            rooms = [d.room for d, at in zip(document.drawers, ends, strict=False) if start <= at < end]
            accepted = next(labelled["rooms"] for ts, labelled in stamps.items() if turn.id.endswith(ts))
            yield next((room for room in rooms if room != "general"), "general"), accepted


def test_precision_and_recall(real_palace, slack, excerpts):
    filed = list(rooms_of_turns(real_palace, slack, excerpts))
    precision = {r: mean(r in right for got, right in filed if got == r) for r in ("decisions", *OTHERS)}
    recall = {r: mean(got == r for got, right in filed if right[0] == r) for r in precision}
    print(*(f"\n{room}: precision {precision[room]:.2f}, recall {recall[room]:.2f}" for room in precision))

    assert len(filed) == sum(len(each["turns"]) for each in excerpts)
    assert precision["decisions"] >= 0.80 and recall["decisions"] >= 0.60
    assert mean(map(precision.get, OTHERS)) >= 0.75 and mean(map(recall.get, OTHERS)) >= 0.55


def test_none_of_its_meetings_was_trained_on(excerpts):
    rows = (row for file in (TRAINING / "labels").iterdir() for row in file.read_text("utf-8").splitlines())
    trained = {"/".join(row.split()[0].split("/")[:2]) for row in rows}

    assert "ami/ES2002a" in trained and trained.isdisjoint(each["source"] for each in excerpts)
