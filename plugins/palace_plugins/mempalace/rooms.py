"""A project's `mempalace.yaml` as a wing's config."""

import re
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, Field, ValidationError

from palace_core import Entry, PalaceError, Rule, WingConfig

MAX_BYTES = 2**20
MAX_ALIASES = 20
Words = Annotated[list[Annotated[str, Field(max_length=500)] | None], Field(max_length=1000)]


class _Room(BaseModel):
    name: str = Field(pattern=r"\S", max_length=200)
    description: str | None = None
    keywords: Words | None = None


class _Project(BaseModel):
    wing: str | None = Field(default=None, max_length=200)
    rooms: list[_Room] | None = Field(default=None, max_length=500)
    exclude_patterns: Words | None = None


class _Loader(yaml.SafeLoader):
    """Keeps `no`, `404` and `2025-01-01` as the words that were written, and stops a bomb of aliases."""

    aliases = 0

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]
        return self.DEFAULT_SCALAR_TAG if tag.endswith((":bool", ":int", ":float", ":timestamp")) else tag

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.aliases += self.check_event(yaml.AliasEvent)
        if self.aliases > MAX_ALIASES:
            raise ValueError(f"it has over {MAX_ALIASES} aliases")
        return super().compose_node(parent, index)


def wing_config(file: Entry) -> WingConfig:
    try:
        project = _Project.model_validate(yaml.load(file.read_text(MAX_BYTES), _Loader) or {})
    except (yaml.YAMLError, ValueError, RecursionError, PalaceError) as error:
        raise PalaceError(
            f"{file.path} cannot be read ({_fault(error)}). Mend it, or put a palace.json beside it."
        ) from None
    rooms = [(room, _words(room)) for room in project.rooms or ()]
    # The outermost folder decides, then any folder, then the file's name, and only then its text.
    shapes = (["/{}/"], ["{}/"], ["{}.*", "{}[-_]*", "*[-_]{}.*"])
    by_path = [
        Rule(name=room.name, paths=tuple(shape.format(_any_case(word)) for shape in some for word in words))
        for some in shapes
        for room, words in rooms
        if words
    ]
    by_text = [
        Rule(name=room.name, description=room.description or "", keywords=words) for room, words in rooms
    ]
    return WingConfig(
        wing=(project.wing or "").strip() or None,
        rooms=(*by_path, *by_text),
        exclude=tuple(filter(None, project.exclude_patterns or ())),
    )


def _words(room: _Room) -> tuple[str, ...]:
    """`general` is where the rest goes, so the word itself attracts nothing."""
    given = [*([] if room.name == "general" else [room.name]), *(room.keywords or ())]
    return tuple(dict.fromkeys(" ".join(word.lower().split()) for word in given if word and word.strip()))


def _any_case(word: str) -> str:
    """A pattern for the word in any letter case, and with any of the usual separators."""

    def either(letter: str) -> str:
        if letter in "-_ ":
            return "[-_ ]"
        if letter != letter.upper() and len(letter.upper()) == 1:
            return f"[{letter}{letter.upper()}]"
        return re.sub(r"[\\*?\[\]!#]", r"\\\g<0>", letter)

    return "".join(map(either, word.strip("/") or "-"))


def _fault(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        problem = "it should be a mapping" if first["type"] == "model_type" else first["msg"]
        return f"{'.'.join(map(str, first['loc'])) or 'top level'}: {problem}"
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"line {error.problem_mark.line + 1}: {error.problem}"
    return "it is nested too deeply" if isinstance(error, RecursionError) else " ".join(str(error).split())
