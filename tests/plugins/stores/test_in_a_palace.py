import pytest

from palace_core import PalaceError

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
