"""The hooks that take part in one job. pluggy calls them; this orders them, and tells who answered."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any

import pluggy

from palace_core.api.errors import PalaceError
from palace_core.api.hookspecs import hookimpl
from palace_core.api.model import Placement
from palace_core.host.blame import raised_by
from palace_core.host.loader import Plugin, new_manager, on_trial


@dataclass(frozen=True, eq=False)
class Hook:
    """One implementation of the hook `spec`, under the name that users order and disable it by."""

    spec: str
    name: str
    plugin: Plugin
    impl: pluggy.HookImpl

    @property
    def wraps_others(self) -> bool:
        return self.impl.wrapper or self.impl.hookwrapper

    @property
    def enriches_chunks(self) -> bool:
        return self.spec == "palace_enrich" and "chunk" in self.impl.argnames


@dataclass
class _Call:
    doing: str
    answer: object = None
    by: Hook | None = None


_CALL: ContextVar[_Call] = ContextVar("call")


def hooks_of(holder: object) -> "Hooks":
    """Those of one module or object, called as a palace calls them."""
    plugin = Plugin(getattr(holder, "__name__", type(holder).__name__), module=holder)
    with on_trial(new_manager(), holder) as found:
        return Hooks(Hook(spec, plugin.name, plugin, impl) for spec, impl in found)


class Hooks:
    def __init__(self, in_order: Iterable[Hook]) -> None:
        self._hooks = list(in_order)
        self._manager = new_manager()
        self._holders = {hook: _Holder(hook) for hook in self._hooks}
        for hook in reversed(self._hooks):  # pluggy calls the last registered first
            self._manager.register(self._holders[hook])
        self._singly: dict[Hook, pluggy.HookCaller] = {}

    def of(self, *specs: str) -> list[Hook]:
        return [hook for spec in specs for hook in self._hooks if hook.spec == spec]

    def first(self, spec: str, doing: str, **arguments: object) -> tuple[Any, Hook | None]:
        """The first answer that is not None, and who gave it. `doing` goes into an error's message."""
        call = _Call(doing)
        answer = _called(getattr(self._manager.hook, spec), call, arguments)
        return answer, None if answer is None else call.by

    def each(self, spec: str) -> Iterator[tuple[Hook, Callable[..., Any]]]:
        """To ask plugins one by one: `ask(doing, **arguments)` gives that one's answer."""
        hooks = [hook for hook in self.of(spec) if not hook.wraps_others]
        for hook in hooks:
            if hook not in self._singly:
                others = [self._holders[other] for other in hooks if other is not hook]
                self._singly[hook] = self._manager.subset_hook_caller(spec, others)
            yield hook, partial(_only_answer, self._singly[hook])


def _only_answer(caller: pluggy.HookCaller, doing: str, **arguments: object) -> Any:
    return next(iter(_called(caller, _Call(doing), arguments)), None)


def _called(caller: pluggy.HookCaller, call: _Call, arguments: dict[str, object]) -> Any:
    outer = _CALL.set(call)
    try:
        return caller(**arguments)
    finally:
        _CALL.reset(outer)


class _Holder:
    """Stands in pluggy for one implementation, and notes its answer or its fault."""

    def __init__(self, hook: Hook) -> None:
        impl: Any = hook.impl

        def plain(*given: object, **named: object) -> object:
            try:
                return _noted(hook, impl.function(*given, **named))
            except (Exception, SystemExit) as error:
                raise _blamed(hook, error)  # noqa: B904

        def wrapping(*given: object, **named: object) -> Generator[None, object, object]:
            try:
                return _noted(hook, (yield from impl.function(*given, **named)))
            except (Exception, SystemExit) as error:
                raise _blamed(hook, error)  # noqa: B904

        function = wraps(impl.function, updated=())(wrapping if hook.wraps_others else plain)
        setattr(self, hook.spec, hookimpl(function, wrapper=impl.wrapper, hookwrapper=impl.hookwrapper))


def _noted(hook: Hook, answer: object) -> object:
    call, name = _CALL.get(), answer.name if isinstance(answer, Placement) else answer
    if isinstance(name, str) and not name.strip() and hook.spec.startswith("palace_classify"):
        return None  # a blank name passes the question on
    if answer is not None and answer is not call.answer:
        call.answer, call.by = answer, hook
    elif hook.impl.hookwrapper:  # the old kind of wrapper answers through its outcome
        call.by = call.by or hook
    return answer


def _blamed(hook: Hook, error: BaseException) -> BaseException:
    if isinstance(error, PalaceError):
        return error
    named = raised_by(hook.plugin, _CALL.get().doing, error)
    named.__cause__ = error
    return named
