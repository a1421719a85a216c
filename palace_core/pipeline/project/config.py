"""A project's `palace.json`, or what a plugin reads in its place."""

from palace_core.api.config import PROJECT_CONFIG, PalaceConfig, WingConfig, parse_config
from palace_core.api.errors import PalaceError
from palace_core.api.protocols import Tree
from palace_core.host.blame import blamed
from palace_core.host.hooks import Hooks
from palace_core.pipeline.project.exclusions import config_in


def wing_config(tree: Tree, hooks: Hooks) -> WingConfig:
    """An export that is one file has its config beside it, under its own name."""
    beside = (
        None
        if tree.start.is_dir or not tree.start.parent
        else config_in(tree.start.parent, f"{tree.start.name}.{PROJECT_CONFIG}")
    )
    if file := beside or config_in(tree.root, PROJECT_CONFIG):
        where = str(tree.folder / file.path if tree.folder else file.path)
        config = parse_config(WingConfig, file.read_text(), where)
        if config.encoding:
            tree.root._decoding.stated = _known_encoding(config.encoding, where)
        return config
    doing = "to read the project's config"
    found, hook = hooks.first("palace_wing_config", doing, root=tree.root)
    if hook is None:
        return WingConfig()
    with blamed(hook.plugin, doing):
        return WingConfig.model_validate(found)


def settled(stated: WingConfig, name: str, palace: PalaceConfig) -> WingConfig:
    """With what the project leaves open filled in."""
    masks = stated.mask_secrets and palace.mask_secrets
    return stated.model_copy(update={"project": stated.project or name, "mask_secrets": masks})


def with_rooms_under(config: WingConfig, subtree: str) -> WingConfig:
    is_open = config.rooms_under is None and subtree
    return config.model_copy(update={"rooms_under": subtree}) if is_open else config


def _known_encoding(name: str, where: str) -> str:
    import chardet

    try:
        chardet.detect(b"a", include_encodings=[name, "utf-8"], no_match_encoding="utf-8")
    except ValueError:
        raise PalaceError(f'{where}: "{name}" is not a known encoding. Try "gb18030" or "cp1252".') from None
    return name
