"""The classify-room and classify-hall stages. What the user corrected outranks every plugin."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from palace_core.catalog.database import Db
from palace_core.catalog.documents import Piece
from palace_core.config import Rule, WingConfig
from palace_core.errors import PluginError
from palace_core.model import DEFAULT_HALL, DEFAULT_ROOM, Chunk, Placement
from palace_core.plugins import Hook, Plugins, blamed, how_to_disable
from palace_core.text import place_name, storable

BY_HAND = "user: placed by hand"
RENAMED = "; then renamed by the user"


def classify(piece: Piece, chunk: Chunk, wing: WingConfig, mode: str, plugins: Plugins) -> Piece:
    room, room_by = _first(plugins.hooks("palace_classify_room"), chunk, wing, mode, wing.rooms, DEFAULT_ROOM)
    chunk = chunk.model_copy(update={"room": room})
    hall, hall_by = _first(plugins.hooks("palace_classify_hall"), chunk, wing, mode, wing.halls, DEFAULT_HALL)
    return piece._replace(wing=wing.wing or "", room=room, hall=hall, room_by=room_by, hall_by=hall_by)


def _first(
    hooks: Sequence[Hook], chunk: Chunk, wing: WingConfig, mode: str, rules: Sequence[Rule], default: str
) -> tuple[str, str]:
    name, by = default, "default: no classifier answered"
    for hook in hooks:
        with blamed(hook.plugin, f"to classify {chunk.document.source}"):
            answer = hook(chunk=chunk, wing=wing, mode=mode)
        if answer is None:
            continue
        given, rule = (answer.name, answer.rule) if isinstance(answer, Placement) else (answer, "")
        if not isinstance(given, str):
            raise PluginError(
                f"{hook.plugin.label} returned {type(answer).__name__} for {chunk.document.source};"
                " a classifier"
                f" returns a name or None. Mend it, or {how_to_disable(hook.plugin)}."
            )
        if given.strip():
            name, by = place_name(given[:200]), storable(f"{hook.name}: {rule}" if rule else hook.name)
            break
    for replacing in rules:
        if name in replacing.replaces and name != replacing.name:
            return replacing.name, f'{by}; then palace.json replaces "{name}"'
    return name, by


@dataclass(frozen=True)
class Corrections:
    """What the user moved or renamed, as it bears on one document."""

    document: str
    placed: Mapping[str, tuple[str | None, str | None]]
    renamed: Mapping[str, str]

    @classmethod
    def load(cls, db: Db, document: str, wing: str) -> "Corrections":
        placed = db.execute("SELECT target, room, hall FROM placements WHERE document = ?", (document,))
        renamed = db.execute("SELECT old, new FROM renamed_rooms WHERE wing = ?", (wing,))
        return cls(
            document, {row[0]: (row[1], row[2]) for row in placed}, {row[0]: row[1] for row in renamed}
        )

    def applied(self, piece: Piece) -> Piece:
        if piece.room in self.renamed:
            piece = piece._replace(room=self.renamed[piece.room], room_by=piece.room_by + RENAMED)
        for target in (self.document, piece.id):
            room, hall = self.placed.get(target, (None, None))
            if room:
                piece = piece._replace(room=room, room_by=BY_HAND)
            if hall:
                piece = piece._replace(hall=hall, hall_by=BY_HAND)
        return piece
