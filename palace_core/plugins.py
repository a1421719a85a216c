"""One palace's plugins: its named things, made on first use, and its stage hooks in call order."""

import json
import pkgutil
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from pydantic import ValidationError

from palace_core.config import PalaceConfig
from palace_core.errors import PalaceError, PluginError, UsageError, describe, log
from palace_core.loader import Plugin, check_hooks, load_plugins, new_manager
from palace_core.model import Model
from palace_core.protocols import Miner
from palace_core.registry import Registration
from palace_core.text import digest

STAGE_HOOKS = (
    "palace_wing_config",
    "palace_chunk",
    "palace_prepare",
    "palace_classify_room",
    "palace_classify_hall",
)


class PluginInfo(Model):
    name: str
    package: str
    version: str
    state: str
    """`loaded`, `disabled` or `failed`."""
    error: str | None
    adds: dict[str, list[str]]
    hooks: list[str]


@contextmanager
def blamed(plugin: Plugin, doing: str, passing: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Turn a plugin's own exception into an error that names it."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, (PalaceError, *passing)):
            raise
        raise PluginError(
            f"{plugin.label} failed {doing}: {describe(error)}. Mend it, or {how_to_disable(plugin)}."
        ) from error


def how_to_disable(plugin: Plugin) -> str:
    return f"turn it off with `palace plugins disable {plugin.name}`"


@dataclass(frozen=True)
class Hook:
    """One plugin's implementation of a stage hook. They are called singly, to know which answered."""

    name: str
    plugin: Plugin
    function: Callable[..., object]
    parameters: tuple[str, ...]

    def __call__(self, **arguments: object) -> Any:
        return self.function(**{name: arguments[name] for name in self.parameters if name in arguments})


class Plugins:
    def __init__(self, config: PalaceConfig, extra: Iterable[object]) -> None:
        self._config = config
        self._all = load_plugins(extra, config.disabled)
        self._made: dict[Registration, Any] = {}
        self._making = threading.RLock()
        self._added: dict[tuple[str, str], Registration] = {}
        for added in (added for plugin in self._all for added in plugin.added):
            if added.name not in config.disabled:
                self._added.setdefault((added.kind, added.name), added)

    @property
    def broken(self) -> list[Plugin]:
        return [plugin for plugin in self._all if plugin.error]

    @property
    def names(self) -> set[str]:
        return {plugin.name for plugin in self._all}

    def miner(self, mode: str) -> Miner:
        miner = self.make("miner", mode)
        if not isinstance(miner, Miner):
            raise PluginError(
                f'{self.find("miner", mode).plugin.label} added the mode "{mode}", which is not a Miner.'
            )
        return miner

    def added(self, kind: str) -> list[Registration]:
        return [added for (its_kind, _), added in self._added.items() if its_kind == kind]

    def find(self, kind: str, name: str) -> Registration:
        if (kind, name) not in self._added:
            names = ", ".join(sorted(added.name for added in self.added(kind))) or "none"
            word = {"miner": "mode", "parser": "format", "exporter": "format"}.get(kind, kind)
            hint = " Run `palace plugins` to see what failed to load." if self.broken else ""
            raise UsageError(f'no installed plugin provides the {word} "{name}". Choose from: {names}.{hint}')
        return self._added[kind, name]

    def resolve(self, added: Registration) -> Any:
        with blamed(added.plugin, f'to load its {added.kind} "{added.name}"'):
            return pkgutil.resolve_name(added.target) if isinstance(added.target, str) else added.target

    def make(self, kind: str, name: str) -> Any:
        added = self.find(kind, name)
        with self._making:
            if added not in self._made:
                factory = self._factory(added)
                with blamed(added.plugin, f'to start its {kind} "{name}"'):
                    self._made[added] = factory()
            return self._made[added]

    def _factory(self, added: Registration) -> Callable[[], Any]:
        target, settings = self.resolve(added), self.settings(added, self._config)
        if settings is None:
            return partial(target)
        wraps = getattr(settings, "wraps", None) if added.kind == "embedder" else None
        if wraps == added.name:
            raise PalaceError(f'config.json: the embedder "{wraps}" cannot wrap itself. Name another.')
        inner = [self._factory(self.find("embedder", wraps))] if wraps else []
        return partial(target, settings, *inner)

    def settings(self, added: Registration, config: PalaceConfig) -> Any:
        model = getattr(self.resolve(added), "Settings", None)
        given, where = config.settings.get(added.name, {}), f"config.json, settings.{added.name}"
        if model is None:
            return None
        keys = ", ".join(model.model_fields)
        if unknown := sorted(given.keys() - model.model_fields.keys()):
            raise PalaceError(f'{where}: unknown key "{unknown[0]}". Its keys are: {keys}.')
        try:
            return model.model_validate(given)
        except ValidationError as error:
            raise PalaceError(f"{where}: {describe(error)}. Its keys are: {keys}.") from None

    def settings_of(self, name: str) -> Any:
        found = (self.settings(added, self._config) for added in self._added.values() if added.name == name)
        return next((settings for settings in found if settings is not None), None)

    def check_settings(self, config: PalaceConfig) -> None:
        """Raise if any setting is misspelt, or is for nothing that is installed."""
        everything = [added for plugin in self._all for added in plugin.added]
        some_unknown = any(plugin.error or plugin.disabled for plugin in self._all)
        for name, given in config.settings.items():
            found = [self.settings(added, config) for added in everything if added.name == name and given]
            if given and all(settings is None for settings in found) and (found or not some_unknown):
                raise PalaceError(f'config.json: nothing called "{name}" has settings. See `palace plugins`.')

    def hooks(self, name: str) -> list[Hook]:
        return self._hooks[name]

    @cached_property
    def _hooks(self) -> dict[str, list[Hook]]:
        manager, order = new_manager(), self._config.order
        ranked: dict[str, list[tuple[tuple[int, int], Hook]]] = {name: [] for name in STAGE_HOOKS}
        for name, plugin, holder in self._hook_holders():
            manager.register(holder)
            asked = min((order.index(n) for n in (name, plugin.name) if n in order), default=len(order))
            for hook, found in ranked.items():
                for impl in getattr(manager.hook, hook).get_hookimpls():
                    call = Hook(name, plugin, impl.function, (*impl.argnames, *impl.kwargnames))
                    found.append(((asked, impl.trylast - impl.tryfirst), call))
            manager.unregister(holder)
        return {
            name: [hook for _, hook in sorted(found, key=lambda p: p[0])] for name, found in ranked.items()
        }

    def _hook_holders(self) -> Iterator[tuple[str, Plugin, object]]:
        for plugin in self._all:
            if not plugin.error and not plugin.disabled:
                yield plugin.name, plugin, plugin.module
            for added in self.added("hooks"):
                if added.plugin is plugin:
                    yield added.name, plugin, self._holder(added)

    def _holder(self, added: Registration) -> object:
        holder = self.make("hooks", added.name)
        with blamed(added.plugin, f'to add "{added.name}"'):
            check_hooks(new_manager(), holder)
        return holder

    def chain_print(self, links: Iterable[Hook | Registration]) -> str:
        """A fingerprint of an ordered chain: its plugins, their code and their settings."""
        settings = self._config.settings
        return digest(
            *(json.dumps([x.name, x.plugin.code_print, settings.get(x.name)], sort_keys=True) for x in links)
        )

    def describe(self) -> list[PluginInfo]:
        return [self._describe(plugin) for plugin in self._all]

    def _describe(self, plugin: Plugin) -> PluginInfo:
        adds: dict[str, list[str]] = {}
        error, holders = plugin.error, [plugin.module]
        for added in plugin.added:
            off = " (disabled)" if added.name in self._config.disabled else ""
            adds.setdefault(added.kind, []).append(added.name + off)
            try:
                holders += [self._holder(added)] if added.kind == "hooks" and not off else []
            except PalaceError as failure:
                error = str(failure)
        return PluginInfo(
            name=plugin.name,
            package=plugin.package,
            version=plugin.version,
            state="disabled" if plugin.disabled else "failed" if error else "loaded",
            error=error,
            adds=adds,
            hooks=[
                hook for hook in ("palace_register", *STAGE_HOOKS) if any(hasattr(h, hook) for h in holders)
            ],
        )

    def shut_down(self) -> None:
        while self._made:
            added, thing = self._made.popitem()
            try:
                getattr(thing, "shutdown", lambda: None)()
            except Exception as error:
                log.warning("%s failed to shut down: %s", added.plugin.label, describe(error))
