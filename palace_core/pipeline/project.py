"""Which project a source is, and what the palace remembers of having mined it."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from palace_core.catalog.database import Db, value
from palace_core.config import WingConfig
from palace_core.entry import Entry
from palace_core.errors import PalaceError
from palace_core.model import iso
from palace_core.pipeline.mirror import file_digest, within
from palace_core.pipeline.report import MineReport
from palace_core.protocols import Tree
from palace_core.text import digest, place_name

_REMEMBERED_SKIPS = 1000


@dataclass(frozen=True)
class Project:
    id: str
    name: str
    wing: str
    """Where this mine puts its files."""
    tree: Tree
    new: bool
    moved_from: str | None
    """The folder that it was last mined from, if that was another."""

    @classmethod
    def of(cls, db: Db, tree: Tree, config: WingConfig, wing: str | None, mirror: bool) -> "Project":
        """The same folder is the same project. So is the same name elsewhere (a fresh clone), unless it
        is sent to another wing: that is how two folders called `docs` are kept apart."""
        name, folder = config.project or tree.name, str(tree.folder)
        wing = wing or config.wing or value(db, "SELECT wing FROM sources WHERE location = ?", tree.location)
        wing = wing and place_name(wing)
        rows = db.execute(
            "SELECT *, wing = ?1 OR EXISTS (SELECT 1 FROM documents WHERE project = p.id"
            " AND wing = ?1) AS in_wing"
            " FROM projects p WHERE name = ?2 OR folder = ?3"
            " ORDER BY folder IS NOT ?3, name != ?2, NOT in_wing, id",
            (wing or name, name, folder),
        )
        for row in rows.fetchall():
            here = row["folder"] == folder
            # Folders of transcripts are not cloned, so while both exist, two of one name are two.
            elsewhere = mirror or not Path(row["folder"] or "").is_dir()
            stranger = tree.remote and row["remote"] not in ("", tree.remote) and name == tree.name
            if here or (elsewhere and not stranger and (row["in_wing"] or not wing)):
                return cls(row["id"], name, wing or row["wing"], tree, False, None if here else row["folder"])
        taken = value(db, "SELECT 1 FROM projects WHERE id = ?", name)
        return cls(
            f"{name}@{digest(wing or '', folder, tree.remote)[:8]}" if taken else name,
            name,
            wing or name,
            tree,
            True,
            None,
        )

    def recognised(self, db: Db, entries: Sequence[Entry]) -> "Project":
        """A folder under a new name is an old project if it holds that project's files.

        Most of them will do if the old folder is gone. If it is still there, this may be a sibling
        made from one template, so it takes nearly all of them, and the same wing.
        """
        files = {entry.path: entry for entry in entries if not entry.is_dir}
        for row in db.execute("SELECT * FROM projects WHERE folder IS NOT NULL ORDER BY id").fetchall():
            gone = not Path(row["folder"]).exists()
            if row["wing"] == self.wing or (gone and self.wing == self.name):
                theirs = dict(
                    db.execute(
                        "SELECT path, digest FROM documents WHERE project = ?", (row["id"],)
                    ).fetchall()
                )
                needed, shared = len(theirs) * (0.5 if gone else 0.9), theirs.keys() & files.keys()
                with suppress(OSError, PalaceError):
                    if (
                        len(shared) > needed
                        and sum(file_digest(files[p]) == theirs[p] for p in shared) > needed
                    ):
                        wing = self.wing if row["wing"] == row["name"] else row["wing"]
                        return replace(self, id=row["id"], wing=wing, new=False, moved_from=row["folder"])
        return self

    def save(self, db: Db) -> None:
        """A wing given for one subfolder is that source's, and not the whole project's."""
        whole, folder = not self.tree.start.path, self.tree.folder and str(self.tree.folder)
        db.execute(
            "INSERT INTO projects VALUES (?1, ?2, coalesce(?3, ?2), ?4, ?5)"
            " ON CONFLICT DO UPDATE SET name = ?2, wing = coalesce(?3, wing), folder = ?4, remote ="
            " iif(?5 = '', remote, ?5)",
            (self.id, self.name, self.wing if whole else None, folder, self.tree.remote),
        )

    def stamp(self, db: Db, documents: Collection[str]) -> None:
        """Unchanged files, too, were seen at this commit and in this place."""
        db.execute(
            "UPDATE documents SET commit_id = ?1, location = ?2 WHERE (commit_id IS NOT ?1 OR location != ?2)"
            " AND id IN (SELECT value FROM json_each(?3))",
            (self.tree.commit, self.tree.location, json.dumps(list(documents))),
        )

    def remember_source(
        self,
        db: Db,
        mirrored: bool,
        wing: str | None,
        format: str | None,
        config: WingConfig,
        report: MineReport,
    ) -> None:
        tree = self.tree
        wing = wing or value(db, "SELECT wing FROM sources WHERE location = ?", tree.location)
        # An earlier clone of this project, or a subfolder of it, is covered by this source from now on.
        earlier = db.execute("SELECT location, subtree FROM sources WHERE project = ?", (self.id,)).fetchall()
        covered = [
            (location,) for location, subtree in earlier if mirrored and within(subtree, tree.start.path)
        ]
        db.executemany("DELETE FROM sources WHERE location = ?", covered)
        if report.removed:
            db.execute(
                "DELETE FROM sources WHERE project != '' AND project NOT IN (SELECT project FROM documents)"
            )
        kept = report.model_copy(update={"skips": report.skips[:_REMEMBERED_SKIPS], "rooms": {}})
        where = (tree.location, self.id if mirrored else "", tree.start.path)
        how = (
            report.mode,
            wing,
            format,
            iso(datetime.now(UTC)),
            config.model_dump_json(),
            kept.model_dump_json(),
        )
        db.execute("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (*where, *how))
