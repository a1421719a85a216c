"""The source stage: opens a location, and finds out which project it is and how it is configured."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from palace_core.catalog import sources
from palace_core.catalog.database import Catalog
from palace_core.config import PROJECT_CONFIG, WingConfig, parse_config
from palace_core.entry import Entry
from palace_core.errors import PalaceError
from palace_core.pipeline.exclusions import config_in
from palace_core.plugins import Plugins, blamed
from palace_core.protocols import Scope, Tree


@contextmanager
def opened(location: str, mirror: bool, catalog: Catalog, plugins: Plugins) -> Iterator[Tree]:
    with catalog.read() as db:
        scope = Scope(mirror, tuple(map(Path, sources.roots(db))), catalog.folder.resolve())
    for added in plugins.added("source"):
        source = plugins.make("source", added.name)
        with ExitStack() as stack:
            with blamed(added.plugin, "to open the source"):
                if not source.accepts(location):
                    continue
                tree = stack.enter_context(source.open(location, scope))
                if not isinstance(tree, Tree):
                    raise TypeError(f"open() gave {type(tree).__name__}, not a Tree")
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
        else config_in(tree.start.parent, config_name(tree.start))
    )
    if file := beside or config_in(tree.root, PROJECT_CONFIG):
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
        chardet.detect(b"a", include_encodings=[name, "utf-8"], no_match_encoding="utf-8")
    except ValueError:
        raise PalaceError(f'{where}: "{name}" is not a known encoding. Try "gb18030" or "cp1252".') from None
    return name
