"""The sentences worth remembering, and the summaries that are made of them."""

from typing import Literal

from pydantic import Field

from palace_core.api.model import Model

PointKind = Literal[
    "decision", "proposal", "acceptance", "reason", "reversal",
    "problem", "solution", "question", "answer", "release", "milestone",
    "preference", "instruction", "advice", "discovery", "event", "fact",
    "purpose", "build", "test", "request", "outcome",
]  # fmt: skip


class Point(Model):
    """A sentence that a summary may quote."""

    kind: PointKind
    """One of those that [Filing](filing.md#points) lists."""
    start: int = Field(ge=0)
    """With `end`, offsets into `Document.text`."""
    end: int
    strength: float = Field(default=1.0, ge=0, le=1)
    """How sure it is that the sentence is of this kind."""
    alone: float = Field(default=1.0, ge=0, le=1)
    """How well a newcomer would understand it by itself."""
    about: int | None = None
    """The `start` of the point that it accepts, explains, reverses, solves or answers."""


class Quote(Model):
    """Words that stand as they are in a drawer, or run on from it into the next."""

    text: str
    speaker: str
    date: str | None
    drawer: str
    source: str
    wing: str
    room: str
    url: str | None = None


class Decision(Quote):
    by: tuple[str, ...]
    """Who stated it; or who proposed it, and who accepted."""
    accepted: Quote | None = None
    """What made a proposal a decision."""
    asked: Quote | None = None
    """The question or proposal before it, if it cannot be understood alone."""
    why: Quote | None = None
    replaced_by: Quote | None = None


class Solution(Model):
    problem: Quote | None
    """None for a commit, which tells of its fix alone."""
    how: Quote | None
    solved: Quote


class Happenings(Model):
    """One room's part of a digest. Each list is newest first."""

    wing: str
    room: str
    decisions: tuple[Decision, ...] = ()
    solved: tuple[Solution, ...] = ()
    open: tuple[Quote, ...] = ()
    """Questions that nobody has answered, and problems that nobody has replied to."""
    releases: tuple[Quote, ...] = ()
    left_out: int = 0


class Digest(Model):
    since: str
    until: str | None
    rooms: tuple[Happenings, ...]
    latest: str | None
    """The date of the newest drawer, in the period or before it."""


class Evidence(Quote):
    kind: Literal["answer", "change"]
    asked: Quote | None = None


class Expert(Model):
    name: str
    answers: int
    changes: int
    latest: str | None
    evidence: tuple[Evidence, ...]
    """The weightiest few."""
