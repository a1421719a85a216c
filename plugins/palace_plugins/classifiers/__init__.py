"""The classifiers that no one mode owns: a project's rules, and the model of points, kinds and halls."""

from palace_core import Registry, hookimpl


@hookimpl
def palace_register(registry: Registry) -> None:
    registry.add_hooks("rules", "palace_plugins.classifiers.rules:Rules")
    registry.add_hooks("kinds", "palace_plugins.classifiers.kinds:Kinds", everywhere=False)
    registry.add_hooks("halls", "palace_plugins.classifiers.kinds:Halls")
    registry.add_hooks("points", "palace_plugins.classifiers.kinds:Points")
    registry.add_hooks("subtopics", "palace_plugins.classifiers.rules:Subtopics")
    registry.add_hooks("division", "palace_plugins.classifiers.division:Division")
