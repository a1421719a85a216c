"""Real questions: about code, about long chats with an assistant, about what a thread concluded."""

import json
import subprocess
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, median
from typing import Any

from recall import GROUPS, mined, questions_of
from scoring import evidence_in, is_solved, ndcg, newer_first, turns_in, window
from tools import HERE, Tool, new_palace, table

HITS, TOKENS = 60, 1200
Question = dict[str, Any]


@dataclass
class Palaces:
    """One for each corpus, mined when it is first asked for."""

    tool: Tool
    corpora: Path
    repositories: Path | None
    work: Path
    flags: tuple[str, ...] = ()
    _mined: dict[str, Path] = field(default_factory=dict)

    def names(self, pattern: str) -> list[str]:
        found = sorted(corpus.name for corpus in self.corpora.glob(pattern))
        return [name for name in found if self.repositories or not name.startswith("code-")]

    def checkout(self, name: str) -> tuple[Path, str]:
        """Its repository, at the commit that the questions are about, and the folder of its code."""
        source = json.loads((self.corpora / name / "source.json").read_text())
        copy = self.work / source["repo"].partition("/")[2]
        if not copy.exists():
            clone = ["git", "clone", "-q", "--shared", "-n", (self.repositories or Path()) / copy.name, copy]
            subprocess.run(clone, check=True)
            subprocess.run(["git", "-C", copy, "checkout", "-q", source["commit"]], check=True)
        return copy, source["root"]

    def of(self, name: str) -> Path:
        if name not in self._mined and name.startswith("code-"):
            self._mined[name] = new_palace(self.work / f"palace-{name}")
            self.tool.run(self._mined[name], "mine", Path(*self.checkout(name)), *self.flags)
        elif name not in self._mined:
            self._mined[name] = mined(
                self.tool, self.corpora / name, self.work / f"palace-{name}", *self.flags
            )
        return self._mined[name]

    def ask(self, name: str, questions: list[Question], **options: object) -> list[tuple[Question, Any]]:
        queries = [question["query"] for question in questions]
        return list(zip(questions, self.tool.ask(self.of(name), queries, HITS, **options), strict=True))

    def texts(self, pattern: str, step: int = 1, **options: object) -> list[tuple[Question, list[str]]]:
        return [
            (question, [text for text, _, _ in answer["hits"]])
            for name in self.names(pattern)
            for question, answer in self.ask(name, questions_of(self.corpora / name)[::step], **options)
        ]


def own_questions(name: str) -> list[Question]:
    return [json.loads(line) for line in (HERE / "questions" / name).read_text("utf-8").splitlines()]


def run(palaces: Palaces, semble: Tool | None) -> None:
    if semble:
        _code(palaces, semble)
        _why(palaces)
    table("Talk", ["measure", "questions", "palace"], [*_talk(palaces), _replies(palaces)])
    _absent(palaces)
    _briefings(palaces)


def run_reranked(palaces: Palaces) -> None:
    """`palaces.tool` must have the sentence-transformers extra."""
    plain, reranked = ([*_talk(palaces, rerank=on), *_code_mean(palaces, rerank=on)] for on in (False, True))
    rows = [[*row, other[-1]] for row, other in zip(plain, reranked, strict=True)]
    table("The reranker", ["measure", "questions", "without", "with"], rows)


def run_quick(palaces: Palaces) -> None:
    """`palaces` must be mined with `--quick`. They are measured, completed, and measured again."""
    by_words = _everything(palaces)
    for name in palaces.names("*"):
        palaces.tool.run(palaces.of(name), "sync")
    rows = [[*row, whole[-1]] for row, whole in zip(by_words, _everything(palaces), strict=True)]
    table("By words alone", ["measure", "questions", "after a quick mine", "complete"], rows)


def _everything(palaces: Palaces) -> list[list[object]]:
    rows = [*_code_mean(palaces), *_talk(palaces)]
    for name, pattern in GROUPS.items():
        scores = [evidence_in(window(texts), q["evidence"]) for q, texts in palaces.texts(pattern)]
        rows.append([f"{name}, budget recall", len(scores), fmean(scores)])
    return rows


def _file_scores(palaces: Palaces, name: str, **options: object) -> tuple[list[float], float]:
    root = palaces.checkout(name)[1]
    asked = palaces.ask(name, questions_of(palaces.corpora / name), **options)
    scores = [
        ndcg([source.removeprefix(root).lstrip("/") for _, source, _ in answer["hits"]], question["files"])
        for question, answer in asked
    ]
    return scores, median(answer["seconds"] for _, answer in asked)


def _code_mean(palaces: Palaces, **options: object) -> list[list[object]]:
    scores = [_file_scores(palaces, name, **options)[0] for name in palaces.names("code-*")]
    return [["code, file NDCG", sum(map(len, scores)), fmean(map(fmean, scores))]] if scores else []


def _code(palaces: Palaces, semble: Tool) -> None:
    rows: list[list[Any]] = []
    for name in palaces.names("code-*"):
        questions, (ours, seconds) = questions_of(palaces.corpora / name), _file_scores(palaces, name)
        answers = semble.ask(Path(*palaces.checkout(name)), [q["query"] for q in questions], 10)
        theirs = fmean(
            ndcg([file for _, file, _ in answer["hits"]], question["files"])
            for question, answer in zip(questions, answers, strict=True)
        )
        slower = seconds / median(answer["seconds"] for answer in answers)
        rows.append([name.removeprefix("code-"), len(questions), theirs, fmean(ours), slower])
    _, counts, *figures = zip(*rows, strict=True)
    header = ["repository", "questions", "semble, by words", "palace", "palace's time a query, to semble's"]
    table("Code, file NDCG", header, [*rows, ["mean", sum(counts), *map(fmean, figures)]])


def _why(palaces: Palaces) -> None:
    palace, flask = new_palace(palaces.work / "palace-why"), palaces.checkout("code-flask")[0]
    for mode in ("projects", "history"):
        palaces.tool.run(palace, "mine", flask, "--mode", mode)
    questions, found = own_questions("why.jsonl"), defaultdict(list)
    for question, answer in zip(
        questions, palaces.tool.ask(palace, [q["query"] for q in questions], 3), strict=True
    ):
        wanted = {name for each in question["answers"] for name in (each, f"commit {each[:12]}")}
        found[question["kind"]].append(any(source in wanted for _, source, _ in answer["hits"]))
    rows: list[list[object]] = [[kind, len(each), sum(each)] for kind, each in found.items()]
    table("Code, docs and commits in one wing", ["answered by", "questions", "in the first 3 hits"], rows)


def _talk(palaces: Palaces, **options: object) -> list[list[object]]:
    beam, threads = palaces.texts("beam-*", **options), palaces.texts("threads-*", **options)
    scores = {
        "BEAM, turn recall": [turns_in(window(texts), q["turns"]) for q, texts in beam],
        "BEAM, newer wins": [newer_first(texts, q["newer"], q["turns"]) for q, texts in beam if "newer" in q],
        "threads, solved": [is_solved(texts, q["solutions"]) for q, texts in threads],
    }
    return [[name, len(each), fmean(each)] for name, each in scores.items()]


def _replies(palaces: Palaces) -> list[object]:
    scores = []
    for name in palaces.names("beam-*"):
        with zipfile.ZipFile(palaces.corpora / name / "chatgpt-export.zip") as export:
            chats = json.loads(export.read("conversations.json"))
        nodes = {key: node for chat in chats for key, node in chat["mapping"].items()}
        for question, answer in palaces.ask(
            name, [q for q in own_questions("replies.jsonl") if q["corpus"] == name]
        ):
            reply = nodes[question["message"]]["message"]["content"]["parts"]
            scores.append(turns_in(window([text for text, _, _ in answer["hits"]]), reply))
    return ["BEAM, turn recall of a reply", len(scores), fmean(scores)]


def _absent(palaces: Palaces) -> None:
    questions = own_questions("absent.jsonl")
    answers = [
        answer
        for name in palaces.names("*")
        if (asked := [q for q in questions if q["corpus"] == name])
        for _, answer in palaces.ask(name, asked, sure=True)
    ]
    rows: list[list[object]] = [[len(answers), sum(bool(answer["hits"]) for answer in answers)]]
    table("Absent topics", ["questions", "with a hit that is not marked as weak"], rows)


def _briefings(palaces: Palaces) -> None:
    """Plain hits get as many characters as the briefing took: once bare, and once each after a citation."""
    rows: list[list[object]] = []
    for pattern in ("locomo-*", "beam-*", "threads-*", "xquad-en", "xquad-zh"):
        scores = []
        for name in palaces.names(pattern):
            questions = questions_of(palaces.corpora / name)
            briefings = palaces.ask(name, questions, tokens=TOKENS)
            for (question, plain), (_, briefing) in zip(palaces.ask(name, questions), briefings, strict=True):
                text = briefing["hits"][0][0]
                bare = [each for each, _, _ in plain["hits"]]
                cited = [f"[12345678 {source}]\n{each}" for each, source, _ in plain["hits"]]
                scores.append([_held(window(texts, len(text)), question) for texts in ([text], bare, cited)])
        rows.append([pattern.removesuffix("-*"), len(scores), *map(fmean, zip(*scores, strict=True))])
    table(
        f"Evidence in {TOKENS} tokens", ["corpus", "questions", "`recall`", "bare hits", "cited hits"], rows
    )


def _held(read: str, question: Question) -> float:
    if "solutions" in question:
        return float(evidence_in(read, question["solutions"]) > 0)
    return (
        turns_in(read, question["turns"]) if "turns" in question else evidence_in(read, question["evidence"])
    )
