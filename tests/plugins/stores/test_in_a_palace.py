import psycopg
import pytest

from palace_core import PalaceError
from palace_plugins.embedders.hashing import HashEmbedder

QUERY = "invoice number 7"


@pytest.fixture
def shop(tmp_path):
    """Fills a project up to that many files."""

    def grow(files):
        (tmp_path / "shop").mkdir(exist_ok=True)
        for n in range(files):
            (tmp_path / "shop" / f"{n}.txt").write_text(
                f"Invoice number {n} goes to{' far' * n} away {n % 7}."
            )
        return tmp_path / "shop"

    return grow


def faults(palace):
    """Among other things, the doctor compares the store's ids with the catalog's."""
    return [check for check in palace.doctor() if not check.ok]


@pytest.mark.parametrize("remote", ["chroma-server", "pgvector"])
def test_a_palace_moves_between_stores_with_nothing_embedded(make_palace, shop, remote, request, caplog):
    if remote == "pgvector":
        settings = {remote: {"dsn": request.getfixturevalue("postgres")}}
    else:
        settings = {remote: {"url": request.getfixturevalue("chroma_server").url}}
    palace = make_palace(scan_limit=0, settings=settings)
    palace.mine(shop(30))
    best = palace.search(QUERY)[0]
    for store in ["chroma", remote, "exact", remote, "chroma", "exact"]:
        assert palace.reindex(store=store).embedded == 0
        assert palace.status().store == store
        assert faults(palace) == []
        assert palace.search(QUERY)[0].id == palace.similar(best.text)[0].id == best.id
    assert caplog.messages == []


def test_a_store_that_is_down_delays_indexing_and_loses_nothing(make_palace, shop, chroma_server, caplog):
    palace = make_palace(
        store="chroma-server", scan_limit=0, settings={"chroma-server": {"url": chroma_server.url}}
    )
    palace.mine(shop(5))
    chroma_server.stop()
    try:
        report = palace.mine(shop(300))
        assert (report.added, report.failed) == (295, 0)
        assert "cannot be reached" in report.warnings[0]
        assert palace.search(QUERY)[0].source == "7.txt"
    finally:
        chroma_server.start()
    report = palace.mine(shop(300))
    assert (report.embedded, report.warnings) == (0, [])
    assert palace.status().drawers in chroma_server.sizes()
    assert faults(palace) == []


def test_a_move_to_a_store_that_is_down_changes_nothing(make_palace, shop, closed_port):
    palace = make_palace(scan_limit=0, settings={"chroma-server": {"url": f"http://127.0.0.1:{closed_port}"}})
    palace.mine(shop(10))
    with pytest.raises(PalaceError, match="cannot be reached"):
        palace.reindex(store="chroma-server")
    assert palace.status().store == "exact"
    assert faults(palace) == []


SECRET = "The spare key is under the marmoset statue."


def secret_in(palace, what):
    """The drawer, alone in its wing or beside others in a room, and its vector as a store has it."""
    wing, room = ("quendelby", "marzipan") if what == "wing" else ("shop", "general")
    drawer = palace.add(SECRET, wing, room)
    palace.reindex()
    (vector,) = HashEmbedder(HashEmbedder.Settings()).embed([SECRET]).astype("<f2").astype("<f4")
    return drawer, vector


def forget(palace, drawer, what):
    palace.forget(drawer.id if what == "drawer" else None, wing=drawer.wing if what == "wing" else None)


@pytest.mark.parametrize("what", ["drawer", "wing"])
def test_forgetting_leaves_nothing_in_the_files_of_pgvector_s_table(make_palace, shop, postgres, what):
    def held():
        with psycopg.connect(postgres, autocommit=True) as db:
            db.execute("CHECKPOINT")
            files = (
                "SELECT pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class"
                " WHERE relname ~ '^(palace_|pg_toast_)' AND relkind IN ('r', 'i', 't') AND oid >= %s"
            )
            data = b"".join(row[0] for row in db.execute(files, [first_new]))
        traces = (drawer.id.encode(), b"quendelby", b"marzipan", b"marmoset", vector.tobytes())
        return [trace in data for trace in traces]

    with psycopg.connect(postgres) as db:
        (first_new,) = db.execute("SELECT max(oid)::int + 1 FROM pg_class").fetchone()
    palace = make_palace(store="pgvector", scan_limit=0)
    palace.mine(shop(30))
    drawer, vector = secret_in(palace, what)
    assert held() == [True, what == "wing", what == "wing", False, True]
    forget(palace, drawer, what)

    assert held() == [False] * 5
    assert (faults(palace), palace.search(QUERY)[0].source) == ([], "7.txt")


@pytest.mark.parametrize("down", [False, True])
@pytest.mark.parametrize("what", ["drawer", "wing"])
def test_forgetting_leaves_nothing_on_a_chroma_server(make_palace, shop, chroma_server, caplog, what, down):
    palace = make_palace(store="chroma-server", settings={"chroma-server": {"url": chroma_server.url}})
    palace.mine(shop(30))
    drawer, vector = secret_in(palace, what)

    def held():
        records = [record for record in chroma_server.records() if len(record[2]) == len(vector)]
        nearest = max(vector @ record[2] for record in records)
        return [drawer.id in str(records), "marzipan" in str(records), bool(nearest > 0.99)]

    assert held() == [True, what == "wing", True]
    if down:
        chroma_server.stop()
    forget(palace, drawer, what)
    if down:
        assert "its vectors are still there" in caplog.text
        chroma_server.start()
        assert "forgetting" in [check.name for check in faults(palace)]
        palace.mine(shop(30))

    assert (held(), faults(palace)) == ([False] * 3, [])
    assert not chroma_server.files_holding(b"marmoset")
