"""Recall on LoCoMo and XQuAD, one palace a corpus."""

import html
import json
import zipfile
from pathlib import Path
from statistics import fmean
from typing import Any

from scoring import evidence_in, window
from tools import Tool, new_palace, table

DAYS, HITS = 10, 50
GROUPS = {
    "LoCoMo": "locomo-*",
    "XQuAD English": "xquad-en",
    "XQuAD German": "xquad-de",
    "XQuAD Russian": "xquad-ru",
    "XQuAD Chinese": "xquad-zh",
}
Scores = list[tuple[float, float | None]]


def questions_of(corpus: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (corpus / "questions.jsonl").read_text("utf-8").splitlines()]


def scored(tool: Tool, palace: Path, questions: list[dict[str, Any]], **options: object) -> Scores:
    """For each question, its evidence within the first 4,000 characters, and its days among the first ten."""
    scores: Scores = []
    for question, answer in zip(
        questions, tool.ask(palace, [q["query"] for q in questions], HITS, **options), strict=True
    ):
        days = list(dict.fromkeys((date or source)[:10] for _, source, date in answer["hits"]))[:DAYS]
        in_budget = evidence_in(window([text for text, _, _ in answer["hits"]]), question["evidence"])
        scores.append(
            (in_budget, fmean(day in days for day in question["days"]) if "days" in question else None)
        )
    return scores


def mined(tool: Tool, corpus: Path, folder: Path, *flags: str, **config: object) -> Path:
    palace, export = new_palace(folder, **config), next(corpus.glob("*.zip"), None)
    if not export:
        tool.run(palace, "mine", corpus / "articles", "--wing", "bench", *flags)
    else:
        source = export if tool.command == "palace" else _transcripts(export, folder.with_suffix(".days"))
        tool.run(palace, "mine", source, "--mode", "convos", "--wing", "bench", *flags)
    return palace


def _transcripts(export: Path, folder: Path) -> Path:
    """The peer cannot read a Slack zip, so it gets a plain transcript for each day, with speakers named."""
    new_palace(folder)
    with zipfile.ZipFile(export) as archive:
        names = {
            user["id"]: user.get("real_name") or user["name"]
            for user in json.loads(archive.read("users.json"))
        }
        for day in (name for name in archive.namelist() if "/" in name and name.endswith(".json")):
            turns = [f"{names[m['user']]}: {html.unescape(m['text'])}" for m in json.loads(archive.read(day))]
            (folder / f"{Path(day).stem}.txt").write_text("\n\n".join(turns), "utf-8")
    return folder


def _cells(scores: Scores) -> list[float]:
    days = [day for _, day in scores if day is not None]
    return [fmean(budget for budget, _ in scores), *([fmean(days)] if days else [])]


def run(ours: Tool, peer: Tool, data: Path, work: Path) -> None:
    rows: list[list[object]] = []
    for name, pattern in GROUPS.items():
        runs: dict[str, Scores] = {key: [] for key in ("vector", "union", "default", "chroma", "exact")}
        for corpus in sorted((data / "recall").glob(pattern)):
            questions = questions_of(corpus)
            theirs = mined(peer, corpus, work / "peer")
            for strategy in ("vector", "union"):
                runs[strategy] += scored(peer, theirs, questions, candidate_strategy=strategy)
            palace = mined(ours, corpus, work / "ours")
            runs["default"] += scored(ours, palace, questions)
            # These palaces are so small that by default they are scanned. This makes the stores answer.
            ours.run(palace, "config", "scan_limit", 0)
            for store in ("chroma", "exact"):
                ours.run(palace, "reindex", "--store", store)
                runs[store] += scored(ours, palace, questions)
        for measure, (vector, union, *our) in zip(
            ("budget recall", "day recall@10"), zip(*map(_cells, runs.values()), strict=True), strict=False
        ):
            rows.append([f"{name}, {measure}", len(runs["default"]), max(vector, union), *our])
    table(
        "Recall", ["corpus", "questions", "MemPalace", "palace", "through `chroma`", "through `exact`"], rows
    )


def run_extras(ours: Tool, data: Path, work: Path) -> None:
    """`ours` must have the sentence-transformers extra."""
    plain: Scores = []
    reranked: Scores = []
    for corpus in sorted((data / "recall").glob("locomo-*")):
        # Every third question, since each takes about a second.
        palace, questions = mined(ours, corpus, work / "ours"), questions_of(corpus)[1::3]
        plain += scored(ours, palace, questions)
        reranked += scored(ours, palace, questions, rerank=True)
    rows: list[list[object]] = [
        [f"LoCoMo, {len(plain)} questions, budget recall", _cells(plain)[0]],
        ["the same with `--rerank`", _cells(reranked)[0]],
    ]
    english, chinese = (data / "recall" / name for name in ("xquad-en", "xquad-zh"))
    crossed = [
        {**en, "query": zh["query"]}
        for en, zh in zip(questions_of(english), questions_of(chinese), strict=True)
    ]
    for embedder in ("minilm", "sentence-transformers"):
        scores = scored(ours, mined(ours, english, work / "ours", embedder=embedder), crossed)
        rows.append([f"Chinese questions, English articles, `{embedder}`", _cells(scores)[0]])
    table("Recall with the extra", ["run", "palace"], rows)
