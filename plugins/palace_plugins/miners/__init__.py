"""The three modes of `palace mine`."""

from palace_core import Miner, Registry, hookimpl


@hookimpl
def palace_register(registry: Registry) -> None:
    registry.add_miner("projects", Miner(reads=("files",), mirror=True))
    registry.add_miner("convos", Miner(reads=("chats",), archives=True))
    registry.add_miner("general", Miner(reads=("files", "chats"), mirror=True, archives=True, pack=False))
