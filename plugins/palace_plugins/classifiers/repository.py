"""What a repository says of itself: what it is, and the commands that build and test it."""

import re
from collections.abc import Iterator, Sequence

from palace_core import Document, Point
from palace_plugins.classifiers.reading import Sentence

_README = re.compile(r"readme(?P<translated>[._-][a-z]{2}(?:[_-]\w+)?(?=\.))?(?:\.\w+)?", re.IGNORECASE)
_MANIFEST = re.compile(r"pyproject\.toml|package\.json|Cargo\.toml|composer\.json|setup\.cfg|pubspec\.yaml")
_DESCRIPTION = re.compile(r'(?m)^\s{0,4}"?description"?\s*[=:]\s*"?([^"\n]{12,300})')
_DEFINES = re.compile(
    r"\b(?:is|are) (?:an?|the)\b|^An? |\b(?:provides|lets you|helps)\b|是一|是[个個款]|用[于於]"
)
_NOT_A_PURPOSE = re.compile(
    r"(?i)https?://|^\[[^\]]*\][(\[]\S*$|!\[|\]:"
    r"|^\W*(?:note|warning|see|please|welcome|english|简体)\b|\b(?:licen[sc]ed?|sponsor\w*|badge)\b"
)
# Where commands are told, and how far each place is trusted to give the usual one.
_PLACES = {
    re.compile(r"(?i)(?:agents|claude|gemini)\.md"): 1.0,
    re.compile(
        r"(?i)(?:docs?/|\.github/)?(?:contributing|develop(?:ing|ment)|hacking|building)(?:\.\w+)?"
    ): 0.9,
    _README: 0.8,
    re.compile(
        r"\.github/workflows/[^/]*(?:test|ci|build|main|check)[^/]*\.ya?ml|\.gitlab-ci\.yml|\.travis\.yml"
    ): 0.6,
}
_RUNNER = (
    r"(?:(?:uv|poetry|pdm|hatch|pipenv) run(?: -[\w-]+(?: \w[\w.,-]*)??){0,6} |python3? -m |npx "
    r"|bundle exec )?"
)
_JAVA = r"(?:\./)?(?:mvnw?|gradlew?)(?: -\S+| clean)*"
_COMMANDS = {
    "test": rf"{_RUNNER}(?:pytest|tox|nox|unittest|rspec|jest|vitest|(?:vendor/bin/)?phpunit|ctest)"
    rf"|(?:make|just|rake|cargo|go|dotnet|mix|swift|composer|flutter|bazel|deno|{_JAVA}) (?:test"
    r"|check|verify)"
    r"|(?:npm|pnpm|yarn|bun)(?: run)? test|(?:python3? |\./)(?:\S+/)?(?:runtests\.py|manage\.py test)",
    "build": r"(?:npm|pnpm|yarn|bun)(?: run)? build|npm ci|(?:npm|pnpm|yarn|bun|poetry|bundle"
    r"|composer) install(?![ ]+[\w@-])"
    rf"|(?:cargo|go|dotnet|swift|bazel|docker|uv|just) build|uv sync|{_JAVA} (?:build|package"
    r"|install)|cmake -\S+"
    r"|make(?: (?:build|all|install|dev|setup))?(?= *(?:$|[`#]))"
    r"|(?:uv |python3? -m )?pip3? install (?:-e|-r|\.)",
}
_COMMAND = {
    kind: re.compile(
        r"(?m)(?:^[ \t]*(?:[$>] |- )?(?:run: )?"
        rf"|(?<=`))((?:{ways})(?![\w.:=,-])[^`\n#]{{0,80}}?)(?= *(?:$|[`#]))"
    )
    for kind, ways in _COMMANDS.items()
}
_SCRIPTS = re.compile(r'(?m)^\s*("(test|build)": "(?!echo)[^\n]{1,100}"),?$')
_TARGETS = re.compile(r"(?m)^((test|build):[^\n=]{0,40}(?:\n\t[^\n]{1,80})?)$")
_BACKEND = re.compile(r'(?m)^(build-backend *= *"[\w.:]{1,60}")')
_PROSE = re.compile(r"\b(?:the|to|is|and|will|for|with)\b|[,.。]$")


def points_of_repository(document: Document, sentences: Sequence[Sentence]) -> Iterator[Point]:
    source, text = document.source, document.text
    if named := _README.fullmatch(source):
        prose = [each for each in sentences[:12] if len(each.text.encode()) >= 25 and not each.asks]
        opening = [
            each for each in prose if not _NOT_A_PURPOSE.search(each.text) and each.text[-1] not in ":："
        ][:4]
        if purpose := next(
            (each for each in opening if _DEFINES.search(each.text)), next(iter(opening), None)
        ):
            sure = (0.9 if _DEFINES.search(purpose.text) or purpose is sentences[0] else 0.5) - 0.1 * bool(
                named[1]
            )
            yield purpose.point("purpose", sure, alone=1)
    if _MANIFEST.fullmatch(source) and (described := _DESCRIPTION.search(text, 0, 5000)):
        yield _point("purpose", described, 0.6)
    if source == "pyproject.toml" and (backend := _BACKEND.search(text)):
        yield _point("build", backend, 0.4)
    scripts = (
        _SCRIPTS
        if source == "package.json"
        else _TARGETS
        if source.lower() in ("makefile", "justfile")
        else None
    )
    for script in scripts.finditer(text) if scripts else ():
        yield _point(script[2], script, 0.7)
    for place, trust in _PLACES.items():
        for kind, pattern in _COMMAND.items() if place.fullmatch(source) else ():
            commands = (found for found in pattern.finditer(text) if not _PROSE.search(found[1]))
            if first := next(commands, None):
                yield _point(kind, first, trust)


def _point(kind: str, found: re.Match[str], strength: float) -> Point:
    return Point.model_validate(
        {"kind": kind, "start": found.start(1), "end": found.end(1), "strength": strength}
    )
