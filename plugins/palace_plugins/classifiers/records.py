"""The points of what is written down: commits, design records, minutes and other documents."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from palace_core import Document, Point
from palace_plugins.classifiers import phrases
from palace_plugins.classifiers.reading import Sentence
from palace_plugins.classifiers.statements import STANDS_ALONE, explains, reason, stated

_SCOPE = r"(?:[\w ,./()!-]{1,30}: |\[[^\]]{1,30}\] |(?:Fixed|Refs) #\d+.{0,20}? -- )?"
_RELEASES = re.compile(
    rf"{_SCOPE}(?:(?:release[ds]?|publish|tag|bump(?:ed)? (?:the )?version(?: to)?)(?: \w+)? "
    r"|[发發][布版] ?|version )?"
    r"v?\d+\.\d+(?:\.\d+)?(?:-?(?:rc|beta|alpha|[ab])\.?\d*)?(?: release| \(#\d+\))?\.?$",
    re.IGNORECASE,
)
_FIXES = re.compile(
    r"(?:[\w ./-]{1,30}: )?(?:(?:bug|hot)?fix(?:e[sd])?\b|resolve[sd]?\b|修[复復正]|解[决決])", re.IGNORECASE
)
_CHOOSES = re.compile(
    rf"{_SCOPE}(?:(?:drop(?:ped)?|removed?|end) (?:\S+ ){{0,3}}support|adopt"
    rf"|(?:switch|migrate)(?:e?d)? (?:\S+ ){{0,4}}to )"
    r"|改用|迁移到|不再支持",
    re.IGNORECASE,
)
_USES_A_PRODUCT = re.compile(rf"{_SCOPE}[Uu]se [A-Z][\w.+-]*(?: [A-Z]\w+)? (?:for|as) ")
_IN_PLACE_OF = re.compile(
    r"(?i)\b(?:instead of|rather than|in favou?r of|replace\b.* with|no longer|by default)\b|不再|代替"
)
_ROUTINE = re.compile(
    r"merge\b|.*\b(?:typos?|spelling|lint|whitespace|formatting|changelog|pre-commit)\b", re.IGNORECASE
)
_REVERTS = re.compile(rf"{_SCOPE}(?:revert|回滚|撤销)", re.IGNORECASE)
_DECISION = re.compile(
    r"(?:\d+\. )?(?:(?:the |key )?decision(?P<many>s)?(?: outcome| made)?|resolution(?P<several>s)?"
    r"|(?P<agreed>agreed|decided|(?:会议)?[决決][议議定]事?项?)|[决決]策):?",
    re.IGNORECASE,
)
_PROPOSAL = re.compile(r"(?i)proposal|(?:proposed )?solution|方案")
_CONTEXT = re.compile(r"(?:context|background|motivation|rationale|problem)\b|背景|上下文", re.IGNORECASE)
_STATUS = re.compile(r"(?im)^[#*\- ]*(?:status|状态|狀態)\b[*:：\s=-]*(\S[^\n]{0,200})")
_REPLACED = re.compile(
    r"(?i)(?<!partly )(?<!partially )(?<!部分)(?:super[sc]eded|replaced|deprecated|obsolete"
    r"|reverted|取代|替代|[废廢]弃)"
)
_UNSETTLED = re.compile(
    r"(?i)\W*(?:proposed|draft|pending|rejected|withdrawn|declined|[已待被]?(?:提[议議案]|草[案稿]|[驳駁撤]回|拒[绝絕]|否[决決]|[讨討][论論]|[评評][审審]))"
)
# Reference text is full of sentences that sound like a choice, a fault or a find.
_SURE_IN_A_MANUAL, _SURE_IN_A_COMMIT = 0.5, 0.6
_IN_PASSING = 0.45
"""Of a choice in a manual, or a commit's that names no policy: it is listed, and stays out of summaries."""
_SHORTEST_REASON, _LONGEST_LIST = 20, 400


def points_of_commit(sentences: Sequence[Sentence]) -> Iterator[Point]:
    if not sentences or _ROUTINE.match(sentences[0].text):
        return
    subject, *body = sentences
    if _RELEASES.match(subject.text):
        yield subject.point("release", 1, alone=1)
    elif _FIXES.match(subject.text):
        yield subject.point("solution", 1, alone=max(subject.tags.alone, min(len(subject.text) / 60, 0.7)))
    elif _REVERTS.match(subject.text):
        yield subject.point("reversal", 1)
    elif (sure := _decides(subject, body)) >= _SURE_IN_A_COMMIT:
        is_weighty = _chooses(subject) or _IN_PLACE_OF.search(subject.text)
        yield subject.point(
            "decision",
            sure if is_weighty else _IN_PASSING,
            alone=max(subject.tags.alone, phrases.clarity(subject.text) * 0.8),
        )
        told = [each for each in body[:6] if not each.asks and len(each.text) > _SHORTEST_REASON]
        why = max(told, key=lambda each: explains(each) + each.tags.decision, default=None)
        yield from list(reason([subject], 0)) or (
            [why.point("reason", 0.6, about=subject.start)] if why else []
        )
    if (clearest := max(sentences[:4], key=lambda each: each.tags.alone)).tags.alone >= STANDS_ALONE:
        yield clearest.point("fact", clearest.tags.alone)


def _decides(subject: Sentence, body: Sequence[Sentence]) -> float:
    """A commit's first line says what was done. That it was a choice may show only in the rest."""
    in_body = max((each.tags.decision * each.tags.alone**0.25 for each in body), default=0)
    return max(subject.tags.decision, 0.85 * in_body, 0.9 * _chooses(subject))


def _chooses(subject: Sentence) -> bool:
    is_explained = subject.text.lower().startswith(("use ", "使用", "采用")) and explains(subject)
    return bool(_CHOOSES.match(subject.text) or _USES_A_PRODUCT.match(subject.text) or is_explained)


def points_of_document(document: Document, sentences: Sequence[Sentence]) -> Iterator[Point]:
    sections = sorted(document.sections, key=lambda section: section.start)
    parts = [
        (sections[part].heading.rpartition(" > ")[2].strip() if part >= 0 else "", list(its))
        for part, its in groupby(sentences, key=lambda sentence: sentence.part)
    ]
    recorded = list(_recorded(document, parts))
    is_record = recorded or any(_DECISION.fullmatch(heading) for heading, _ in parts)
    yield from recorded
    is_a_note = document.date or (len(sections) <= 3 and not document.extracted)
    least = 0 if is_a_note else _SURE_IN_A_MANUAL
    yield from (
        point
        for point in _plain(sentences, least)
        if not (is_record and point.kind in ("decision", "reason"))
    )


def _plain(sentences: Sequence[Sentence], least: float) -> Iterator[Point]:
    for at, sentence in enumerate(sentences):
        for point in stated(sentence, ""):
            is_a_label = point.kind == "decision" and len(sentence.text.encode()) < _SHORTEST_REASON
            if (point.strength >= least or point.kind == "fact") and not is_a_label:
                is_in_passing = least and point.kind == "decision"
                yield point.model_copy(update={"strength": _IN_PASSING}) if is_in_passing else point
                yield from reason(sentences, at) if point.kind == "decision" else ()


def _recorded(document: Document, parts: Sequence[tuple[str, list[Sentence]]]) -> Iterator[Point]:
    """What stands under a heading such as "Decision", unless the record's status says that it is none."""
    status = _STATUS.search(document.text, 0, 2000)
    if status and _UNSETTLED.match(status[1]):
        return
    context = [sentence for heading, its in parts if _CONTEXT.match(heading) for sentence in its]
    for heading, its in parts:
        if not (
            named := _DECISION.fullmatch("decision" if status and _PROPOSAL.fullmatch(heading) else heading)
        ):
            continue
        is_list = any(named.groups())
        for at, sentence in enumerate(its if is_list else its[:1]):
            if is_list and at and "\n" not in document.text[its[at - 1].start : sentence.start][-8:]:
                continue
            if sentence.text.endswith((":", "：")):  # it only leads in to what was decided
                end = max(
                    e
                    for each in its
                    if (e := each.start + len(each.text)) <= sentence.start + _LONGEST_LIST
                    or each is sentence
                )
                sentence = sentence._replace(text=document.text[sentence.start : end])
            is_whole = not sentence.text.endswith((":", "："))
            yield sentence.point("decision", 0.9, alone=max(sentence.tags.alone, 0.6) * is_whole)
            why = max(context[:8], key=lambda each: each.tags.problem + each.tags.alone, default=None)
            yield from list(reason(its, at)) or (
                [why.point("reason", 0.6, about=sentence.start)] if why else []
            )
            if status and _REPLACED.search(status[1]):
                yield Point(kind="reversal", start=status.start(1), end=status.end(1), about=sentence.start)
