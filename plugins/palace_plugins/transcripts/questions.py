"""Questions that a coding tool puts to its user. The answers are logged as a tool's output."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from palace_plugins.transcripts.records import Record, decoded, items, mapping, string

WAITING = "a question that has not been answered yet"
SECRET = "an answer to a question that was marked secret"

_CODEX_NOTE = "user_note:"
CLAUDE_ANSWERED = re.compile(
    r"(?:User has answered your questions|Your questions have been answered|The user answered): "
)
_ANY_QUESTION = re.compile(r'(?<=[:,] )"([^"]++)"=')
_INSTRUCTION = re.compile(r"\. (?:You can now continue with|Read the answers carefully)")
_BESIDE = re.compile(r'(?:\A|(?<=")) (?:selected preview|user notes):')
_CLARIFYING = "The user wants to clarify these questions."


@dataclass
class Question:
    text: str
    key: str = ""
    """What the tool's result calls it."""
    secret: bool = False
    picked: list[str] = field(default_factory=list)
    note: str = ""

    @property
    def answer(self) -> str:
        return "\n".join(filter(None, [", ".join(self.picked), self.note.strip()]))


def asked(arguments: Record) -> list[Question]:
    """The options are left out: one that was picked comes back in the answer."""
    listed = arguments.get("questions")
    if isinstance(listed, str):
        listed = decoded(f'{{"questions": {listed}}}').get("questions")
    return [
        Question(
            string(fields.get("question")) or string(fields.get("header")),
            string(fields.get("id")),
            bool(fields.get("isSecret") or fields.get("is_secret")),
        )
        for fields in map(mapping, items(listed))
    ]


def exchange(questions: Sequence[Question], left_out: Counter[str]) -> tuple[str, str]:
    """The questions that got no answer, and the answers, each after its question so as to stand alone."""
    left_out[SECRET] += sum(bool(each.secret and each.answer) for each in questions)
    unanswered = [each.text for each in questions if each.secret or not each.answer]
    answers = [
        f"{each.text} → {each.answer}" if each.text else each.answer
        for each in questions
        if each.answer and not each.secret
    ]
    return "\n".join(filter(None, unanswered)), "\n".join(answers)


def answered_in_codex(questions: list[Question], output: Record) -> list[Question]:
    by_key = {each.key: each for each in questions}
    for key, given in mapping(output.get("answers")).items():
        if key not in by_key:
            questions.append(by_key.setdefault(key, Question("", key)))
        words = _strings(given.get("answers") if isinstance(given, dict) else given)
        notes = [each.removeprefix(_CODEX_NOTE).strip() for each in words if each.startswith(_CODEX_NOTE)]
        by_key[key].picked = [each for each in words if not each.startswith(_CODEX_NOTE)]
        by_key[key].note = "\n".join(notes)
    return questions


def answered_in_gemini(questions: list[Question], output: Record) -> list[Question]:
    for index, question in enumerate(questions):
        question.picked = _strings(mapping(output.get("answers")).get(str(index)))
    return questions


def answered_in_claude_code(questions: list[Question], fields: Record, sentence: str) -> list[Question]:
    """From the result's `fields` if it has them, since the sentence around the answers keeps changing."""
    answers, annotations = mapping(fields.get("answers")), mapping(fields.get("annotations"))
    response = string(fields.get("response"))
    if not (answers or annotations or response):
        return _from_sentence(questions, sentence)
    texts = dict.fromkeys([*(each.text for each in questions), *answers, *annotations])
    found = [
        Question(text, picked=_strings(answers.get(text)), note=_note(annotations.get(text)))
        for text in texts
    ]
    return [*found, Question("", note=response)]


def refused_in_claude_code(questions: list[Question], words: str) -> list[Question]:
    """Refusing, the user types something, or asks to talk it over, which lists the answers so far."""
    if not words.startswith(_CLARIFYING):
        return [*questions, Question("", note=words)]
    for question in questions:
        after = words.partition(f'- "{question.text}"\n  Answer: ')[2]
        question.picked = _strings(after.partition('\n- "')[0])
    return questions


def _from_sentence(questions: list[Question], sentence: str) -> list[Question]:
    """Reads `...: "question"="answer", "question"="answer". An instruction to the model.`"""
    questions = questions or [Question(text) for text in _ANY_QUESTION.findall(sentence)]
    starts, position = [], 0
    for question in questions:
        if (start := sentence.find(f'"{question.text}"=', position)) >= 0:
            starts.append((start, question))
            position = start + len(question.text)
    ends = [found.start() for found in _INSTRUCTION.finditer(sentence, position)]
    end = ends[-1] if ends else sentence.rfind('".', position) + 1 or len(sentence)
    for (start, question), (stop, _) in pairwise([*starts, (end, Question(""))]):
        given = sentence[start + len(question.text) + 3 : stop].removesuffix(", ")
        question.picked = _strings(_BESIDE.split(given)[0].removeprefix('"').removesuffix('"'))
        question.note = given.partition(" user notes: ")[2]
    return questions


def _note(annotation: object) -> str:
    return string(mapping(annotation).get("notes"))


def _strings(value: object) -> list[str]:
    return [text.strip() for text in map(string, items(value) or [value]) if text.strip()]
