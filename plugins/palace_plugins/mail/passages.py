"""Cuts a body into paragraphs: the writer's own, quoted ones, and the lines that introduce those."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

_MARKS = re.compile(r"(?: {0,3}>)+")
_RULE = re.compile(
    r"[-_=]{8,}|-{2,40} ?(?:original(?: message)?|forwarded message|ursprüngliche nachricht|message d'origine"
    r"|mensaje original|replied message|原始邮件|原始郵件|原邮件|回复的原邮件"
    r"|转发的?邮件|转发邮件信息|元のメッセージ) ?-{2,40}|原始邮件|begin forwarded message:",
    re.IGNORECASE,
)
_FIELD = re.compile(
    r"[|*\s]{0,4}(?:(?P<sender>from|von|de|[发寄]件[人者]|差出人)|sent|date|to|cc|subject|reply-to|importance"
    r"|gesendet|datum|an|betreff|envoyé|à|objet|enviado(?: el)?|para|asunto|发送(?:时间|日期)"
    r"|寄件日期|日期|时间|收件[人者]|抄送人?|副本|主\s{0,2}[题旨]|送信日時|宛先|件名)\*?\s?[:：|]",
    re.IGNORECASE,
)
_WROTE = re.compile(
    r"(?:wrote|writes|schrieb.{0,120}|a écrit|escribió|ha scritto|schreef.{0,120}|写道|寫道|書きました"
    r"|\d:\d\d.{0,100}@[\w.-]{1,80}>)\s?[:：]$"
)
_OPENS_ATTRIBUTION = re.compile(r"(?:On|Am|Le|El|Il|Op|At) .*\d|在 ?\d")
_MAX_ATTRIBUTION = 400
_MAX_WRAPPED = 3
Kind = Literal["own", "marked", "unmarked", "lead", "blank"]


@dataclass(frozen=True)
class Passage:
    kind: Kind
    """`marked` has `>` before it. `unmarked` follows a lead, as in Outlook, and may be an inline reply."""
    depth: int
    lines: Sequence[str]
    words: str
    """Without the marks."""


def passages_of(text: str) -> Iterator[Passage]:
    written = text.split("\n")
    marks = [found[0] if (found := _MARKS.match(line)) else "" for line in written]
    depths = [mark.count(">") for mark in marks]
    bare = [line[len(mark) :].replace("\xa0", " ").strip() for line, mark in zip(written, marks, strict=True)]
    start, after_lead, unmarked = 0, False, False
    while start < len(written):
        depth, end = depths[start], start + 1
        kind: Kind = "blank"
        if length := _lead_length(bare, depths, start):
            kind, end, after_lead = "lead", start + length, not depth
        elif bare[start]:
            while (
                end < len(bare) and bare[end] and depths[end] == depth and not _lead_length(bare, depths, end)
            ):
                end += 1
            unmarked, after_lead = unmarked or (after_lead and not depth), False
            kind = "marked" if depth else "unmarked" if unmarked else "own"
        yield Passage(kind, depth, written[start:end], "\n".join(bare[start:end]))
        start = end


def _lead_length(bare: Sequence[str], depths: Sequence[int], start: int) -> int:
    """How many lines from here say who wrote what follows."""
    if not bare[start]:
        return 0
    ruled = start + 1 if _RULE.fullmatch(bare[start]) else start
    if end := _end_of_fields(bare, depths, ruled):
        return end - start
    if ruled > start:
        return 1 if bare[start].strip("-_=") else 0
    wraps = _OPENS_ATTRIBUTION.match(bare[start][:_MAX_ATTRIBUTION])
    for end in range(start + 1, min(start + (_MAX_WRAPPED if wraps else 1), len(bare)) + 1):
        if not bare[end - 1] or depths[end - 1] != depths[start] or len(bare[end - 1]) > _MAX_ATTRIBUTION:
            break
        if bare[end - 1].endswith((":", "：")) and _WROTE.search(" ".join(bare[start:end])):
            return end - start
    return 0


def _end_of_fields(bare: Sequence[str], depths: Sequence[int], start: int) -> int:
    """Where a block of `From:`, `Sent:` and the like ends, or 0. Its values may wrap, or stand apart."""
    end, fields, has_sender = start, 0, False
    for at in range(start, min(start + 40, len(bare))):
        field = _FIELD.match(bare[at])
        if depths[at] != depths[start] or (field and field["sender"] and has_sender):
            break
        if field:
            end, fields, has_sender = at + 1, fields + 1, has_sender or bool(field["sender"])
        elif bare[at] and (
            not fields or not bare[at - 1] or (at >= end + _MAX_WRAPPED and "@" not in bare[at])
        ):
            break
    return end if has_sender and fields > 1 else 0
