"""Which of its files a commit is about, and so which room it has."""

import re
from collections import Counter
from collections.abc import Sequence

from palace_core import Chunk, Placement, WingConfig, hookimpl
from palace_plugins.miners.projects.folders import by_folder

# What changes along with the code, and says less of what a commit is for.
_ALONGSIDE = re.compile(
    r"(^|/)(__)?(tests?|testing|specs?|docs?|examples?|change(s|logs?)(\.d)?|news(fragments)?|\.[^/]+)(__)?/"
    r"|(^|/)test_[^/]*$|[._-](test|spec)\.\w+$|\.(md|rst|txt|lock)$",
    re.IGNORECASE,
)


class Touched:
    @hookimpl
    def palace_classify_room(self, chunk: Chunk, wing: WingConfig) -> Placement | None:
        if not (paths := chunk.document.labels.get("path")):
            return None
        project = chunk.document.wing or wing.project or wing.wing or ""
        return Placement(
            name=by_folder(paths[0].rpartition("/")[0], project, wing.rooms_under).name,
            rule=f"it changed {paths[0]}",
        )


def main_path(paths: Sequence[str]) -> str:
    """A file in the folder where most was changed. Code goes before its tests and docs."""
    in_folders = [path for path in paths if "/" in path]
    code = [path for path in paths if not _ALONGSIDE.search(path)]
    left = [path.split("/") for path in [path for path in code if "/" in path] or in_folders or code or paths]
    depth = 0
    while len(left) > 1 and (names := Counter(parts[depth] for parts in left if len(parts) > depth + 1)):
        ((most, count),) = names.most_common(1)
        if count < len(left) - names.total():
            left = [parts for parts in left if len(parts) == depth + 1]
            break
        left = [parts for parts in left if len(parts) > depth + 1 and parts[depth] == most]
        depth += 1
    return "/".join(left[0])
