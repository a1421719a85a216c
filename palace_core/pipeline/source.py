"""The source stage: opens a location, and finds out which project it is and how it is configured."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from palace_core.catalog.database import Catalog, Db
from palace_core.config import PROJECT_CONFIG, WingConfig, parse_config
from palace_core.entry import Entry
from palace_core.errors import PalaceError
from palace_core.plugins import Plugins, blamed
from palace_core.protocols import Scope, Tree
from palace_core.text import digest, place_name


@contextmanager
def opened(location: str, mirror: bool, catalog: Catalog, plugins: Plugins) -> Iterator[Tree]:
    with catalog.read() as db:
        roots = db.execute("SELECT folder FROM projects WHERE folder IS NOT NULL").fetchall()
    scope = Scope(mirror, tuple(Path(folder) for (folder,) in roots), catalog.folder.resolve())
    for added in plugins.added("source"):
        source = plugins.make("source", added.name)
        with ExitStack() as stack:
            with blamed(added.plugin, "to open the source"):
                tree = stack.enter_context(source.open(location, scope)) if source.accepts(location) else None
            if tree is not None:
                yield tree
                return
    kinds = ", ".join(added.name for added in plugins.added("source"))
    raise PalaceError(
        f"no source plugin reads {location.partition('://')[0]}:// locations. Installed: {kinds}."
    )


def config_name(start: Entry) -> str:
    """An export that is one file has its config beside it, under its own name."""
    return PROJECT_CONFIG if start.is_dir else f"{start.name}.{PROJECT_CONFIG}"


def wing_config(tree: Tree, plugins: Plugins) -> WingConfig:
    beside = (
        None
        if tree.start.is_dir or not tree.start.parent
        else tree.start.parent.child(config_name(tree.start))
    )
    if file := beside or tree.root.child(PROJECT_CONFIG):
        where = str(tree.folder / file.path if tree.folder else file.path)
        config = parse_config(WingConfig, file.read_text(), where)
        if config.encoding:
            tree.root._decoding.stated = _known_encoding(config.encoding, where)
        return config
    for hook in plugins.hooks("palace_wing_config"):
        with blamed(hook.plugin, "to read the project's config"):
            if (found := hook(root=tree.root)) is not None:
                return WingConfig.model_validate(found)
    return WingConfig()


def _known_encoding(name: str, where: str) -> str:
    import chardet

    try:
        chardet.detect(b"a", include_encodings=[name])
    except ValueError:
        raise PalaceError(f'{where}: "{name}" is not a known encoding. Try "gb18030" or "cp1252".') from None
    return name


def project_of(db: Db, name: str, folder: Path | None, wing: str | None) -> tuple[str, str]:
    """The project's id and wing.

    The same folder is the same project. So is the same name elsewhere (a fresh clone), unless it
    is sent to another wing: that is how two folders called `docs` are kept apart.
    """
    rows = db.execute(
        "SELECT * FROM projects WHERE name = ? OR folder = ? ORDER BY id", (name, str(folder))
    ).fetchall()
    here = [row for row in rows if row["folder"] == str(folder)]
    namesakes = [row for row in rows if row["name"] == name]
    in_wing = [row for row in namesakes if row["wing"] == (wing or name)]
    known = [row for row in here if row["name"] == name] or here or in_wing or (namesakes if not wing else [])
    if known:
        return known[0]["id"], wing or known[0]["wing"]
    taken = db.execute("SELECT count(*) FROM projects WHERE id = ?", (name,)).fetchone()[0]
    return (f"{name}@{digest(wing or '', str(folder))[:8]}" if taken else name), wing or name


def wing_of(location: str, catalog: Catalog, plugins: Plugins) -> str:
    with opened(location, True, catalog, plugins) as tree, catalog.read() as db:
        config = wing_config(tree, plugins)
        return project_of(
            db, config.project or tree.name, tree.folder, config.wing and place_name(config.wing)
        )[1]
