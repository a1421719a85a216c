"""What `palace.json` keeps out of a mine. Each such file has its say, however the mine came to its folder."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from palace_core.api.config import PROJECT_CONFIG, WingConfig, parse_config
from palace_core.api.decoding import decoded
from palace_core.api.entry import Entry
from palace_core.api.errors import PalaceError
from palace_core.api.protocols import Tree
from palace_core.pipeline.project.paths import relative, within
from palace_core.secrets import is_key_file

EXCLUDED = "excluded by palace.json"
KEY_FILE = "a file of credentials"
Matcher = Callable[[str], bool]


@dataclass(frozen=True)
class _Layer:
    exclude: Matcher | None
    include: Matcher | None
    folders: tuple[str, ...] = ("",)
    """What its patterns are relative to. A zip's are written as if it were unpacked."""
    lead: str = ""
    """For a config above the root: the root's path from there."""

    def paths(self, entry: Entry) -> list[str]:
        inner = (entry.path.removeprefix(f).lstrip("/") for f in self.folders if within(entry.path, f))
        return [f"{self.lead}/{path}".lstrip("/") + "/" * entry.is_dir for path in inner if path]


@dataclass(frozen=True)
class Exclusions:
    layers: tuple[_Layer, ...]
    masks_secrets: bool

    @classmethod
    def of(cls, tree: Tree, config: WingConfig) -> "Exclusions":
        folders = ("", *_unpacked(tree.start)) if tree.start.is_archive else ("",)
        own = _Layer(matcher(config.exclude), matcher(config.include), folders)
        return cls((own, *(_layers_above(tree.folder) if tree.folder else ())), config.mask_secrets)

    def inside(self, entry: Entry) -> "Exclusions":
        """With the config that a folder has in it, or a zip beside it."""
        layers = list(self.layers)
        beside = (
            entry.is_archive and entry.parent and config_in(entry.parent, f"{entry.name}.{PROJECT_CONFIG}")
        )
        for file in (entry.path and config_in(entry, PROJECT_CONFIG), beside):
            if isinstance(file, Entry) and not self._is_excluded(file):
                config = parse_config(WingConfig, file.read_text(), file.path)
                folders = (entry.path, *(_unpacked(entry) if entry.is_archive else ()))
                folders += (entry.path.rpartition("/")[0],) if file is beside else ()
                layers.append(_Layer(matcher(config.exclude), matcher(config.include), folders))
        return replace(self, layers=tuple(layers))

    def reason(self, entry: Entry) -> str | None:
        if not entry.path:
            return None
        if self._is_excluded(entry):
            return EXCLUDED
        if entry.is_dir:
            return None
        for layer in () if entry.is_archive else self.layers:
            if layer.include and not any(map(layer.include, layer.paths(entry))):
                return "not included by palace.json"
        if f".{entry.name.lower()}".endswith(f".{PROJECT_CONFIG}"):
            return "palace's own config"
        return KEY_FILE if self.masks_secrets and is_key_file(entry.name) else None

    def hide_in(self, folder: Entry, depth: int) -> None:
        """A parser that claims a folder lists it itself, so what is excluded there is marked as a skip."""
        inner, children = self.inside(folder), folder.children()
        for child in (child for child in children if not child.skip):
            child.skip = inner.reason(child)
            if child.is_dir and not child.skip and depth:
                inner.hide_in(child, depth - 1)
        vars(folder)["children"] = lambda: children  # a source may make its entries anew each time

    def _is_excluded(self, entry: Entry) -> bool:
        return any(layer.exclude and any(map(layer.exclude, layer.paths(entry))) for layer in self.layers)


def config_in(folder: Entry, name: str) -> Entry | None:
    """One that git ignores counts too: a private list of what to exclude is a reason to ignore it."""
    named = (child for child in folder.named(name) if not child.is_dir)
    return next((child for child in named if not child.skip or child.skip.startswith("ignored")), None)


def _unpacked(archive: Entry) -> Iterator[str]:
    """A zip, and the one folder that zipping may have put around all that it holds."""
    yield archive.path
    try:
        children = archive.children()
    except (PalaceError, OSError):
        return  # listing it reports this
    if len(children) == 1 and children[0].is_dir:
        yield children[0].path


def _layers_above(root: Path) -> Iterator[_Layer]:
    """A folder that is excluded whole, and mined all the same, was asked for by name."""
    for folder in (root, *(parent for parent in root.parents if parent != Path.home())):
        file, lead = folder / PROJECT_CONFIG, relative(root, folder) or ""
        if file.is_file() and not file.is_symlink():
            config = parse_config(WingConfig, decoded(file.read_bytes()), str(file))
            if (exclude := matcher(config.exclude)) and not (lead and exclude(f"{lead}/")):
                yield _Layer(exclude, None, lead=lead)


def matcher(lines: Sequence[str]) -> Matcher | None:
    if not lines:
        return None
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(lines).match_file
    except ValueError as error:
        raise PalaceError(f"{PROJECT_CONFIG}: {error}. Write patterns as in .gitignore.") from None
