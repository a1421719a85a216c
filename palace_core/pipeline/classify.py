"""The classify-room and classify-hall stages."""

from collections.abc import Sequence

from palace_core.catalog.documents import Piece
from palace_core.config import Rule, WingConfig
from palace_core.errors import PluginError
from palace_core.model import DEFAULT_HALL, DEFAULT_ROOM, Chunk, Placement
from palace_core.plugins import Hook, Plugins, blamed, how_to_disable
from palace_core.text import place_name, storable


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
