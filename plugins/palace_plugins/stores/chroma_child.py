"""The process that holds embedded Chroma, so that a crash in its native code takes nothing else down.

A script, never imported. It reads pickled `(method, arguments)` pairs from stdin, and answers each
with `(failed, result)`. It calls the engine that `chromadb.PersistentClient` wraps, and writes the
same files. The wrapper takes a second to import, and holds all of Chroma's telemetry and `.env` lookup.
"""

import json
import os
import pickle
import signal
import sys
import threading
from pathlib import Path
from typing import Any

_DATABASE = ("default_tenant", "default_database")
_COLLECTION = "drawers"


class Engine:
    def __init__(self) -> None:
        import chromadb_rust_bindings
        import numpy  # noqa: F401  (the first query needs it; here it overlaps the parent's work)

        self._chroma = chromadb_rust_bindings
        self._client: Any = None

    def open(self, folder: str, configuration: dict[str, Any]) -> None:
        self.close()
        database = self._chroma.SqliteDBConfig(
            url=str(Path(folder, "chroma.sqlite3")),
            hash_type=self._chroma.MigrationHash.MD5,
            migration_mode=self._chroma.MigrationMode.Apply,
        )
        self._client = self._chroma.Bindings(
            allow_reset=False, sqlite_db_config=database, persist_path=folder, hnsw_cache_size=64
        )
        made = self._client.create_collection(
            _COLLECTION, json.dumps(configuration), None, None, True, *_DATABASE
        )
        self._id = str(made.id)

    def close(self) -> None:
        self._client = None

    def upsert(self, ids: list[str], vectors: Any, labels: list[dict[str, str]]) -> None:
        self._client.upsert(self._id, ids, vectors, labels, None, None, *_DATABASE)

    def delete(self, ids: list[str]) -> None:
        self._client.delete(self._id, ids, None, None, None, *_DATABASE)

    def query(self, vector: Any, limit: int, where: dict[str, Any] | None, labels: bool) -> tuple[Any, ...]:
        condition = json.dumps(where) if where else None
        include = ["distances", "metadatas"] if labels else ["distances"]
        found = self._client.query(self._id, None, [vector], limit, condition, None, include, *_DATABASE)
        return found.ids[0], found.distances[0], found.metadatas[0] if labels else None

    def ids(self, limit: int, offset: int) -> list[str]:
        return list(self._client.get(self._id, None, None, limit, offset, None, [], *_DATABASE).ids)


def die_with_parent(lifeline: int) -> None:
    """End when the parent's end of this pipe closes: its lock is gone, so nothing more may be written."""
    import fcntl
    import resource

    def watch() -> None:
        os.read(lifeline, 1)
        os._exit(1)

    # The thread cannot run while native code holds the GIL, but SIGIO is fatal even then on Linux.
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    threading.Thread(target=watch, daemon=True).start()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for lifeline in sys.argv[1:]:
        die_with_parent(int(lifeline))
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever Chroma prints must not land among the answers
    engine = Engine()
    while True:
        method, arguments = pickle.load(sys.stdin.buffer)
        try:
            answer = (False, getattr(engine, method)(*arguments))
        except BaseException as error:  # a Rust panic is no Exception
            answer = (True, f"{type(error).__name__}: {error}")
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    serve()
