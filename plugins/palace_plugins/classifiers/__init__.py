"""The built-in classifiers, in the order they are asked."""

from palace_core import Registry, hookimpl


@hookimpl
def palace_register(registry: Registry) -> None:
    registry.add_hooks("rules", "palace_plugins.classifiers.rules:Rules")
    registry.add_hooks("folders", "palace_plugins.classifiers.folders:Folders")
    registry.add_hooks("topics", "palace_plugins.classifiers.topics:Topics")
    registry.add_hooks("kinds", "palace_plugins.classifiers.kinds:Kinds")
    registry.add_hooks("halls", "palace_plugins.classifiers.kinds:Halls")
