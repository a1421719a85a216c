"""Where mined text comes from: folders, files, zips, tars and git URLs."""

from palace_core import Registry, hookimpl


@hookimpl
def palace_register(registry: Registry) -> None:
    registry.add_source("git", "palace_plugins.sources.git:GitSource")
    registry.add_source("folder", "palace_plugins.sources.folder:FolderSource")
