"""The plugins that shape what is stored. Going on without one would file everything anew without it."""

import json

from palace_core.catalog.database import Db, get_meta, set_meta
from palace_core.errors import PluginError
from palace_core.parts import Parts
from palace_core.plugins import STAGE_HOOKS, Plugins, how_to_disable


def require_chains(parts: Parts) -> list[str]:
    """Raise if such a plugin is broken. Return a warning for each that is simply no longer there."""
    with parts.catalog.read() as db:
        used = json.loads(get_meta(db, "chain_plugins") or "[]")
    for plugin in parts.plugins.broken:
        if plugin.name in used or plugin.built_in or plugin.file:
            raise PluginError(
                f"{plugin.label} failed to load ({plugin.error}), and this palace is filed with it."
                f" Nothing was changed. Mend it, or {how_to_disable(plugin)}."
            )
    return [
        f'the plugin "{name}" took part in the last mine and not in this one. To keep it, install it,'
        f" pass --plugin again, or put its file in {parts.catalog.folder / 'plugins'}."
        for name in used
        if name not in parts.plugins.names
    ]


def remember_chains(db: Db, plugins: Plugins) -> None:
    names = {added.plugin.name for added in plugins.added("parser")}
    names |= {hook.plugin.name for stage in STAGE_HOOKS for hook in plugins.hooks(stage)}
    set_meta(db, "chain_plugins", json.dumps(sorted(names)))
