"""A folder, file or archive on this machine."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from palace_core import PalaceError, Scope, Tree
from palace_plugins.sources.disk import DiskEntry, Walk
from palace_plugins.sources.forge import links_of
from palace_plugins.sources.ignore import IgnoreRules
from palace_plugins.sources.lineage import lineage
from palace_plugins.sources.packed_project import packed_project
from palace_plugins.sources.repository import head_commit, project_name, remote_name, state_files
from palace_plugins.sources.tars import is_tar
from palace_plugins.sources.witnesses import Witnesses
from palace_plugins.sources.zips import is_zip

_ROOT_MARKERS = ("palace.json", ".git", "mempalace.yaml", "mempalace.yml", "mempal.yaml", "mempal.yml")


class FolderSource:
    def accepts(self, location: str) -> bool:
        return "://" not in location

    @contextmanager
    def open(self, location: str, scope: Scope) -> Iterator[Tree]:
        target = Path(location).expanduser()
        if not location or not target.exists():
            raise PalaceError(f"{location}: no such file or folder. Check the path.")
        target = target.resolve()
        if not target.is_dir() and not target.is_file():
            raise PalaceError(f"{location} is a pipe or device. Save its content to a file, and mine that.")
        witnesses = _around(target)
        with ExitStack() as closer:
            if scope.mirror and _is_archive(target, closer):
                witnesses.see(target, target.with_name(f"{target.name}.palace.json"))
                tree = packed_project(target, closer)
            else:
                tree = _tree(target, scope, closer, witnesses)
            yield replace(tree, witnesses=witnesses)


def _around(target: Path) -> Witnesses:
    """All that says which project a place belongs to, at which commit, and what it excludes."""
    witnesses = Witnesses()
    for folder in (target, *target.parents) if target.is_dir() else target.parents:
        witnesses.see(
            *(folder / marker for marker in _ROOT_MARKERS if marker != ".git"), *state_files(folder)
        )
    return witnesses


def _tree(target: Path, scope: Scope, closer: ExitStack, witnesses: Witnesses) -> Tree:
    own = target if target.is_dir() else target.parent
    root = _project_root(own, scope) if scope.mirror else own
    chain = _chain(root, target, scope, closer, witnesses)
    if root != own and any(entry.skip for entry in chain if entry.is_dir):
        # A folder that its project ignores is no part of it, so it is a project of its own.
        root, chain = own, _chain(own, target, scope, closer, witnesses)
    start = chain[-1]
    if target == scope.palace:
        raise PalaceError(f"{target} is the palace itself. Mine another folder.")
    start.skip = None  # it was asked for by name
    witnesses.see(target)
    start.is_archive = _is_archive(target, closer)
    name, commit, remote = project_name(root), head_commit(root), remote_name(root)
    return Tree(
        chain[0], start, name, str(target), root, commit, remote, partial(lineage, root), links_of(root)
    )


def _chain(
    root: Path, target: Path, scope: Scope, closer: ExitStack, witnesses: Witnesses
) -> list[DiskEntry]:
    around = _ignored_around(root, scope, closer, witnesses) if scope.mirror else None
    walk = Walk(root, closer, scope.palace, scope.mirror, around, witnesses)
    chain = [DiskEntry(root, walk)]
    for part in target.relative_to(root).parts:
        chain.append(DiskEntry(chain[-1].file / part, walk, chain[-1]))
    return chain


def _ignored_around(root: Path, scope: Scope, closer: ExitStack, witnesses: Witnesses) -> IgnoreRules | None:
    """A `palace.json` makes a project of a repository's subfolder, where git's rules still hold."""
    above = (parent for parent in root.parents if parent != Path.home())
    top = next((folder for folder in (root, *above) if (folder / ".git").exists()), root)
    if top == root:
        return None
    *outer, own = _chain(top, root, scope, closer, witnesses)
    if own.skip or any(entry.skip for entry in outer):
        return None
    return outer[-1].ignore_rules().seen_from(own.path)


def _project_root(folder: Path, scope: Scope) -> Path:
    # A repository of dotfiles does not make the whole home folder one project.
    above = [parent for parent in folder.parents if parent != Path.home()]
    marked = (f for f in [folder, *above] if any((f / marker).exists() for marker in _ROOT_MARKERS))
    known = (f for f in [*reversed(above), folder] if f in scope.known_roots)
    return next(marked, None) or next(known, folder)


def _is_archive(file: Path, closer: ExitStack) -> bool:
    """By name or by content."""
    entry = DiskEntry(file, Walk(file.parent, closer))
    return file.is_file() and (entry.is_archive or is_tar(entry) or is_zip(file))
