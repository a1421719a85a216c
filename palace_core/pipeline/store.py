"""The store stage: keeps the vector store in step with the catalog, and notices when it is not.

The catalog holds a token that is blank while the store is being written. Beside the store lies a seal:
the same token, and a checksum of each of its files. If any of these disagree, the store is rebuilt.
"""

import json
import secrets
import shutil
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from palace_core.catalog import vectors
from palace_core.catalog.database import Catalog, Db, generation, get_meta, set_meta, value
from palace_core.errors import PalaceError, UnavailableError, describe, log
from palace_core.model import Vectors
from palace_core.plugins import Plugins
from palace_core.protocols import Store, StorePlace, StoreRecord
from palace_core.text import digest, slug

# Searches scan the drawers that are still queued, so a small change need not open the store.
LAG_LIMIT = 256
_BATCH = 5000
_DAMAGED = "damaged"
_UNPURGED = "unpurged"
Files = dict[str, list[int]]


def owe_purge(db: Db, rebuild: bool) -> None:
    """Something was forgotten, so the store hears of it at once, and keeps no trace of it if it can."""
    if get_meta(db, "store"):
        rebuild = rebuild or (owes_purge(db) or "").startswith("rebuild")
        set_meta(db, _UNPURGED, f"{'rebuild' if rebuild else 'purge'} {generation(db)}")


def owes_purge(db: Db) -> str | None:
    return get_meta(db, _UNPURGED)


class StoreFeed:
    def __init__(self, catalog: Catalog, plugins: Plugins, name: str) -> None:
        self.name = name
        self._catalog, self._plugins = catalog, plugins
        self._folder = catalog.folder / "stores" / slug(name)
        self._seal = self._folder.with_suffix(".seal")
        self._open_at: str | None = None

    @property
    def _store(self) -> Store:
        store: Store = self._plugins.make("store", self.name)
        return store

    def warm_up(self) -> None:
        """Let a store that is slow to start get going while other work is done."""
        if hasattr(self._store, "warm_up"):
            self._store.warm_up()

    def damage(self, thorough: bool = False) -> str | None:
        """What is wrong with the store, found without opening it. A store not yet filled has none."""
        token = self._token()
        if token == _DAMAGED:
            return "it failed to answer"
        if not token:
            return None
        sealed_token, sealed = self._read_seal()
        try:
            now = _files(self._folder, {} if thorough else sealed)
        except OSError as error:
            return describe(error)
        if sealed_token != token or {k: v[::3] for k, v in now.items()} != {
            k: v[::3] for k, v in sealed.items()
        }:
            return "its files are missing or were changed"
        if now != sealed and self._catalog.writable:  # copied, so the times differ: spare the next check
            self._write_seal(token, now)
        return None

    def sync(self, lag: int = LAG_LIMIT, rebuild: bool = False) -> None:
        """Tell the store what it has missed, unless that is `lag` drawers or fewer."""
        with self._catalog.read() as db:
            if not (vectors.dimensions(db) or self._token() or owes_purge(db)):
                return
        with self._catalog.lock("store"):
            rebuild = rebuild or not self._token() or self.damage() is not None
            with self._catalog.read() as db:
                owed = owes_purge(db) or ""
                rebuild = rebuild or owed.startswith("rebuild")
                if not (rebuild or owed) and value(db, "SELECT count(*) FROM store_queue") <= lag:
                    return
            self._store  # noqa: B018  (a missing plugin should be reported before anything is wiped)
            try:
                self._feed(rebuild)
            except UnavailableError:
                raise
            except Exception:
                try:
                    self._feed(rebuild=True)
                except Exception as error:
                    raise UnavailableError(self._failure(error)) from error

    def adopt(self) -> None:
        """Fill this store, and make it the palace's in the same step. Until then the old one answers."""
        with self._catalog.lock("store"):
            try:
                self._feed(rebuild=True, adopt=True)
            except Exception as error:
                raise PalaceError(f"{self._failure(error)} The palace keeps the store it had.") from error

    def _failure(self, error: Exception) -> str:
        plugin = self._plugins.find("store", self.name).plugin
        return f'the store "{self.name}" of {plugin.label} failed: {describe(error).rstrip(".")}.'

    def query(self, vector: Vectors, limit: int, where: Mapping[str, str]) -> list[str] | None:
        """The ids nearest to a vector, or None if the store cannot answer just now."""
        with self._turn() as token:
            if not token:
                return None
            try:
                if self._open_at != token:
                    self._close(reseal=False)
                    self._open(token)
                    found = self._store.query(vector, limit, where)
                    self._write_seal(token)  # opening may itself write
                    return [drawer for drawer, _ in found]
                return [drawer for drawer, _ in self._store.query(vector, limit, where)]
            except Exception as error:
                self._close(reseal=False)
                if isinstance(error, PalaceError):
                    log.warning("%s Searching the catalog instead.", error)
                else:
                    self._condemn(describe(error))
                return None

    def check(self) -> None:
        """Warn if the store is damaged, even though this search does not need it."""
        with self._turn(wait=0):
            pass

    def _condemn(self, reason: str) -> None:
        self._warn(reason)
        with suppress(PalaceError):
            self._set_token(_DAMAGED)

    def audit(self) -> str | None:
        """Open the store and compare its ids with the catalog's. Return what is wrong, if anything."""
        with self._catalog.lock("store"), self._catalog.read() as db:
            if not self._token():
                return (
                    "it has not been filled, or a write to it was cut short"
                    if vectors.dimensions(db)
                    else None
                )
            if damage := self.damage(thorough=True):
                return damage
            self._close(reseal=False)
            try:
                self._open(self._token())
                held = set(self._store.ids())
            finally:
                self._close(reseal=True)
            wrong = held ^ {row[0] for row in db.execute("SELECT id FROM drawers")}
            wrong -= {row[0] for row in db.execute("SELECT drawer FROM store_queue")}
            return f"{len(wrong)} drawers are missing from it or left over in it" if wrong else None

    def discard(self) -> None:
        """Empty a store that the palace has moved out of."""
        with self._catalog.lock("store"):
            with suppress(Exception):
                if not any(self._folder.iterdir()):
                    self._open("")
                    self._store.clear()
            self._close(reseal=False)
            self._set_token("")
            shutil.rmtree(self._folder, ignore_errors=True)
            self._seal.unlink(missing_ok=True)

    def close(self) -> None:
        if self._open_at is not None:
            with suppress(TimeoutError, OSError, PalaceError), self._catalog.lock("store", timeout=1):
                self._close(reseal=self._open_at == self._token() and self.damage() is None)

    @contextmanager
    def _turn(self, wait: float = 0.5) -> Iterator[str | None]:
        """Take the lock, and give the token if the store is fit to read. A search never waits long."""
        with ExitStack() as held:
            try:
                if not self._catalog.writable or not self._token():
                    raise TimeoutError
                held.enter_context(self._catalog.lock("store", timeout=wait))
                damage = self.damage()
            except OSError:
                yield None
                return
            if damage:
                self._warn(damage)
            yield None if damage else self._token()

    def _warn(self, reason: str) -> None:
        log.warning(
            'the store "%s" is damaged (%s), so this search used the catalog\'s word index and vectors.'
            " Nothing is lost: the next mine, or `palace doctor --fix`, rebuilds it.",
            *(self.name, reason),
        )

    def _feed(self, rebuild: bool, adopt: bool = False) -> None:
        before, token = self._token(), secrets.token_hex(8)
        self._close(reseal=False)
        self._set_token("")
        if rebuild:
            shutil.rmtree(self._folder, ignore_errors=True)
        try:
            self._open(token)
            with self._catalog.read() as db:
                last = value(db, "SELECT max(turn) FROM store_queue") or 0
                embedder, owed = vectors.active_embedder(db), owes_purge(db)
            if rebuild:
                self._store.clear()
            waiting = self._copy(embedder, last, rebuild)
            if owed and not rebuild and hasattr(self._store, "purge"):
                self._store.purge()
            self._store.close()
        except BaseException as error:
            if isinstance(error, Exception):
                self._close(reseal=False)
            if isinstance(error, UnavailableError) and not rebuild:
                self._set_token(before)  # the queue is intact, and repeating a write does no harm
            raise
        finally:
            self._open_at = None
        self._write_seal(token)
        with self._catalog.write() as db:
            # With no vectors it was opened without its true width, and must be filled anew for the next.
            if vectors.active_embedder(db) == embedder and (vectors.dimensions(db) or not rebuild):
                set_meta(db, f"store_token:{self.name}", token)
            db.execute("DELETE FROM meta WHERE (key, value) = (?, ?)", (_UNPURGED, owed))
            if adopt or get_meta(db, "store") in (None, self.name):
                set_meta(db, "store", self.name)
                db.execute(
                    "DELETE FROM store_queue WHERE turn <= ? AND drawer NOT IN (SELECT value"
                    " FROM json_each(?))",
                    (last, json.dumps(waiting)),
                )

    def _copy(self, embedder: int, last: int, everything: bool) -> list[str]:
        """Send drawers to the store. Return those that have no vector yet."""
        columns = "d.wing, d.room, d.hall, v.vector"
        sql = (
            f"SELECT d.n, d.id, {columns} FROM drawers d LEFT {vectors.JOIN} WHERE d.n > ? ORDER BY d.n"
            if everything
            else f"SELECT q.turn, q.drawer, {columns} FROM store_queue q LEFT JOIN drawers d"
            " ON d.id = q.drawer"
            f" LEFT {vectors.JOIN} WHERE q.turn > ? AND q.turn <= {last:d} ORDER BY q.turn"
        )
        waiting, after = list[str](), 0
        while True:
            with self._catalog.read() as db:
                rows = db.execute(f"{sql} LIMIT {_BATCH}", (embedder, after)).fetchall()
            if not rows:
                return waiting
            after = rows[-1][0]
            waiting += [row[1] for row in rows if row["wing"] is not None and row["vector"] is None]
            if gone := [row[1] for row in rows if row["wing"] is None]:
                self._store.delete(gone)
            if ready := [row for row in rows if row["vector"] is not None]:
                self._store.upsert(_records(ready))

    def _open(self, token: str) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._catalog.read() as db:
            place = StorePlace(self._folder, self._remote_name(db), vectors.dimensions(db) or 1)
        self._open_at = token
        self._store.open(place)

    def _remote_name(self, db: Db) -> str:
        """A copy of a palace must not write into the original's table on a shared server."""
        return "palace_" + digest(get_meta(db, "palace_id") or "", str(self._catalog.folder.resolve()))

    def _close(self, reseal: bool) -> None:
        token, self._open_at = self._open_at, None
        if token is not None:
            with suppress(Exception):
                self._store.close()
                if reseal:
                    self._write_seal(token)

    def _token(self) -> str:
        with self._catalog.read() as db:
            return get_meta(db, f"store_token:{self.name}") or ""

    def _set_token(self, token: str) -> None:
        with self._catalog.write() as db:
            set_meta(db, f"store_token:{self.name}", token)

    def _read_seal(self) -> tuple[str, Files]:
        try:
            token, files = json.loads(self._seal.read_bytes())
            return token, {name: [int(number) for number in numbers] for name, numbers in files.items()}
        except (OSError, ValueError, TypeError, AttributeError):
            return "", {}

    def _write_seal(self, token: str, files: Files | None = None) -> None:
        draft = self._seal.with_suffix(".new")
        draft.write_text(json.dumps([token, files or _files(self._folder, self._read_seal()[1])]), "utf-8")
        draft.replace(self._seal)


def _records(rows: Sequence[sqlite3.Row]) -> list[StoreRecord]:
    matrix = vectors.matrix([row["vector"] for row in rows])
    return [
        StoreRecord(row[1], vector, {key: row[key] for key in ("wing", "room", "hall")})
        for row, vector in zip(rows, matrix, strict=True)
    ]


def _files(folder: Path, sealed: Files) -> Files:
    """Size, times and checksum of each file. As in git's index, one that looks untouched is not read."""
    files = {}
    for file in (file for file in folder.rglob("*") if file.is_file()):
        name, status = file.relative_to(folder).as_posix(), file.stat()
        looks = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        files[name] = sealed[name] if sealed.get(name, [])[:3] == looks else [*looks, _checksum(file)]
    return files


def _checksum(file: Path) -> int:
    total = 0
    with file.open("rb") as stream:
        while block := stream.read(2**20):
            total = zlib.crc32(block, total)
    return total
