"""Codex logs a reply as the model wrote it, and as it was shown: without citations, and without its plan."""

import re
from typing import NamedTuple

from palace_plugins.transcripts.session import cut_elements

_CITATION = re.compile(r"<(oai-mem-citation)>")
_CUT_OFF_CITATION = re.compile(r"<oai-mem-citation>\s*+(?:<(?:citation_entries|rollout_ids)>|\Z)")
_ANY_CITATION = re.compile(r"<oai-mem-citation>.*?(?:</oai-mem-citation>|\Z)", re.S)
_PLAN = re.compile(
    r"^[ \t]*+<proposed_plan>[ \t]*+$(.*?)(?:^[ \t]*+</proposed_plan>[ \t]*+$|\Z)", re.S | re.M
)


class Reply(NamedTuple):
    text: str
    """All that the user saw, with the plan."""
    plan: str
    common: str
    """The words that both copies have."""


def reply(logged: str) -> Reply:
    text = cut_elements(logged, _CITATION)
    if cut_off := _CUT_OFF_CITATION.search(text):
        text = text[: cut_off.start()].rstrip()
    plan = "\n\n".join(body.strip() for body in _PLAN.findall(text))
    common = "".join(_PLAN.sub("", _ANY_CITATION.sub("", logged)).split())
    return Reply(_PLAN.sub(lambda found: found[1].strip("\n"), text), plan, common)
