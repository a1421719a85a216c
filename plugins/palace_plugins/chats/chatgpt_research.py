"""Deep research reports. No answer holds one: it lies in the state of the widget that showed it."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from palace_plugins.chats.fields import Record, listed, record, string

_REPORT = "report_message"
_STATES = ("chatgpt_sdk", "tool_response_metadata", "widget_state", "venus_widget_state")
_MAX_DEPTH = 4


class Report(NamedTuple):
    place: str
    """The id of the message that holds it."""
    message: Record


def reports(messages: Iterable[tuple[str, Record]]) -> Iterator[Report]:
    """Every version that the messages hold: the state is written again as it changes."""
    for key, message in messages:
        if string(record(message.get("author")).get("role"), message.get("role")) != "user":
            found = [*_within(message.get("metadata"), 0), *in_text(message)]
            yield from (Report(key, report) for report in found)


def in_text(message: Record) -> list[Record]:
    """The reports in a message that tells the model "The latest state of the widget is: {...}"."""
    if string(record(message.get("author")).get("role"), message.get("role")) not in ("tool", "system"):
        return []
    content = message.get("content")
    texts = [content, record(content).get("text"), *listed(record(content).get("parts"))]
    return [report for text in texts for report in _within(record(text).get("text", text), 0)]


def _within(state: Any, depth: int) -> Iterator[Record]:
    fields = _object(state) if isinstance(state, str) and _REPORT in state else record(state)
    report = fields.get(_REPORT)
    if isinstance(report, str):
        report = (report.lstrip().startswith("{") and _object(report)) or {"content": report}
    if isinstance(report, dict):
        yield report
    for key in _STATES if depth < _MAX_DEPTH else ():
        if key in fields:
            yield from _within(fields[key], depth + 1)


def _object(text: str) -> Record:
    """The JSON object in a text, whatever words come before and after it."""
    with suppress(ValueError, RecursionError):
        return record(json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))[0])
    return {}
