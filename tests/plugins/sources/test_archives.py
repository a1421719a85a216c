import gzip
import io
import json
import random
import shutil
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest

from palace_core import PalaceError, Scope
from palace_plugins.sources import limits
from palace_plugins.sources.folder import FolderSource

SLACK = Path(__file__).parents[3] / "examples/slack-export"
SHOP = {"shop/auth.md": "Sessions expire after an hour.", "shop/docs/billing.md": "Invoices go on Mondays."}


def tarred(files, compression="gz", **options):
    """A value is a file's content, or the fields of its header."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}", **options) as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            data = b"" if isinstance(content, dict) else content
            data = data.encode() if isinstance(data, str) else data
            for field, value in (content if isinstance(content, dict) else {"size": len(data)}).items():
                setattr(info, field, value)
            archive.addfile(info, io.BytesIO(data))
    return packed.getvalue()


def zipped(files, encoding="utf-8"):
    """With names in that encoding, and no flag that says which."""

    class Unflagged(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):
            return self.filename.encode(encoding), self.flag_bits

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(Unflagged(name), content)
    return packed.getvalue()


def saved(folder, name, data):
    (folder / name).write_bytes(data)
    return folder / name


def drawers(palace, *keys):
    palace.export("jsonl", file := palace.path.with_suffix(".jsonl"))
    lines = map(json.loads, file.read_text("utf-8").splitlines())
    return sorted(tuple(line[key] for key in keys) for line in lines if line["text"])


def sources(palace):
    return sorted({source for (source,) in drawers(palace, "source")})


@pytest.mark.parametrize(
    ("name", "compression"),
    [
        *[("a.tar", ""), ("a.tar.gz", "gz"), ("a.TGZ", "gz"), ("a.tar.bz2", "bz2"), ("a.tar.xz", "xz")],
        *[("unpacked-by-a-browser.tar.gz", ""), ("a.tar (1).gz", "gz"), ("download", "gz")],
    ],
)
def test_a_project_in_a_tar_equals_its_folder(palace, tmp_path, name, compression):
    file = saved(tmp_path, name, tarred({f"./{path}": text for path, text in SHOP.items()}, compression))

    palace.mine(file)

    assert drawers(palace, "wing", "source") == [("shop", "auth.md"), ("shop", "docs/billing.md")]
    assert palace.mine(file).unchanged == 2


def test_a_tar_without_a_wrapper_is_named_without_its_suffixes(palace, tmp_path):
    palace.mine(saved(tmp_path, "notes.tar.gz", tarred({"a.md": "Invoices go on Mondays."})))

    assert drawers(palace, "wing") == [("notes",)]


@pytest.mark.parametrize("mode", ["convos", "general"])
def test_a_slack_export_gives_the_same_palace_from_a_tar_as_from_a_zip(make_palace, tmp_path, mode):
    found = []
    for kind in ("zip", "gztar"):
        palace = make_palace()
        assert not palace.mine(shutil.make_archive(tmp_path / "export", kind, SLACK), mode).failed
        found.append(drawers(palace, "id", "wing", "room", "source", "text"))

    assert found[0] == found[1] != []


def test_zips_and_tars_nest_in_each_other_three_deep(palace, project):
    deepest = {"c.md": "Refunds need approval.", "d.tgz": tarred({"d.md": "Too deep."})}
    middle = zipped({"b.md": "Invoices go on Mondays.", "c.tar": tarred(deepest, "")})

    report = palace.mine(project({"a.tar.gz": tarred({"b.zip": middle})}), "general")

    assert sources(palace) == ["a.tar.gz/b.zip/b.md", "a.tar.gz/b.zip/c.tar/c.md"]
    assert ["nested more than 3" in failure.reason for failure in report.failures] == [True]


def test_a_plain_tar_that_ends_in_a_zip_is_still_a_tar(palace, tmp_path):
    files = {"a.md": "Invoices go on Mondays.", "b.zip": zipped({"b.md": "Refunds need approval."})}

    palace.mine(saved(tmp_path, "download", tarred(files, "")), "general")

    assert sources(palace) == ["a.md", "b.zip/b.md"]


@pytest.mark.parametrize("is_large", [False, True])
def test_a_mode_that_opens_no_archives_skips_a_tar_and_does_not_decompress_a_large_one(
    palace, project, monkeypatch, is_large
):
    if is_large:
        monkeypatch.setattr("palace_core.pipeline.project.reader._PEEKED_INTO", 1)
        monkeypatch.delattr(tempfile, "TemporaryFile")

    report = palace.mine(project({"a.md": "Invoices.", "data.tgz": tarred(SHOP), "cut.tgz": b"\x1f\x8b"}))

    assert (report.added, report.skipped, report.failed) == (1, 2, 0)


def test_links_and_devices_are_counted_and_no_name_leads_outside(palace, tmp_path):
    secret = saved(tmp_path, "secret.md", b"Outside the archive.")
    files = {
        "../../up.md": "Climbs.",
        "/root.md": "Absolute.",
        "soft.md": {"type": tarfile.SYMTYPE, "linkname": str(secret)},
        "hard.md": {"type": tarfile.LNKTYPE, "linkname": "/root.md"},
        "pipe.md": {"type": tarfile.FIFOTYPE},
        "disk.md": {"type": tarfile.BLKTYPE},
    }

    report = palace.mine(saved(tmp_path, "odd.tgz", tarred(files)))

    assert sources(palace) == ["root.md", "up.md"]
    assert {skip.path: skip.reason.split()[1] for skip in report.skips} == {
        "soft.md": "symbolic",
        "hard.md": "hard",
        "pipe.md": "pipe,",
        "disk.md": "pipe,",
    }


DAMAGE = {
    "cut gzip": lambda plain: gzip.compress(plain)[:-30],
    "wrong checksum": lambda plain: gzip.compress(plain)[:-8] + bytes(8),
    "cut in a file": lambda plain: plain[:520],
    "cut between files": lambda plain: plain[:1024],
    "cut in a header": lambda plain: plain[:1100],
    "garbled header": lambda plain: plain[:1024] + b"x" * 512 + plain[1536:],
    "blanked header": lambda plain: plain[:1024] + bytes(512) + plain[1536:],
    "an error page": lambda plain: b"<html>Not found</html>",
    "empty": lambda plain: b"",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_tar_is_named_and_removes_nothing(make_palace, project, damage):
    plain = tarred(SHOP, "", format=tarfile.GNU_FORMAT)
    folder = project({"shop.tgz": gzip.compress(plain)})
    alone, nested = make_palace(), make_palace()
    alone.mine(folder / "shop.tgz")
    nested.mine(folder, "general")
    saved(folder, "shop.tgz", DAMAGE[damage](plain))

    with pytest.raises(PalaceError, match=r"shop\.tgz: not a readable tar archive .* pack it again"):
        alone.mine(folder / "shop.tgz")
    [failure] = nested.mine(folder, "general").failures

    assert failure.path == "shop.tgz" and "pack it again" in failure.reason
    assert len(sources(alone)) == len(sources(nested)) == 2


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"zeros.txt": bytes(3 * 2**20)}, "expands past the limits"),
        ({f"{number}.md": "Text." for number in range(4)}, "holds over 3 files"),
    ],
)
def test_a_tar_has_the_limits_of_a_zip(palace, tmp_path, monkeypatch, files, message):
    monkeypatch.setattr(limits, "RATIO_APPLIES_FROM", 2**20)
    monkeypatch.setattr(limits, "MAX_MEMBERS", 3)

    with pytest.raises(PalaceError, match=message):
        palace.mine(saved(tmp_path, "big.tgz", tarred(files)))


def test_a_compressed_tar_is_read_once_in_whatever_order_its_files_are(tmp_path):
    files = {f"{number}.bin": random.Random(number).randbytes(20_000) for number in range(20)}
    file = saved(tmp_path, "many.tgz", tarred(files))

    with FolderSource().open(str(file), Scope()) as tree:
        streams = {child.name: child.open() for child in reversed(tree.start.children())}
        file.write_bytes(b"")
        heads = {name: stream.read(9000) for name, stream in streams.items()}

        assert {name: heads[name] + stream.read() for name, stream in streams.items()} == files


def legacy_tar(files, encoding):
    return tarred(files, format=tarfile.GNU_FORMAT, encoding=encoding)


@pytest.mark.parametrize("pack", [zipped, legacy_tar])
@pytest.mark.parametrize("place", ["inside", "beside", "around"])
@pytest.mark.parametrize(
    ("encoding", "folder", "name"),
    [("gbk", "资料", "发票.md"), ("shift_jis", "仕様", "表.md"), ("cp437", "Büro", "café.md")],
)
def test_the_encoding_setting_reaches_names(palace, project, pack, place, encoding, folder, name):
    config = json.dumps({"encoding": encoding})
    inside = {f"{folder}/palace.json": config} if place == "inside" else {}
    outside = {"beside": {"a.zip.palace.json": config}, "around": {"palace.json": config}}.get(place, {})
    root = project({"a.zip": pack({f"{folder}/{name}": "Invoices.", **inside}, encoding), **outside})

    report = palace.mine(root if place == "around" else root / "a.zip", "general")

    expected = ("shop", f"a.zip/{folder}/{name}") if place == "around" else (folder, name)
    assert drawers(palace, "wing", "source") == [expected]
    assert not report.warnings


@pytest.mark.parametrize(("name", "encoding"), [("会议.md", "gb18030"), ("café.md", "cp437")])
def test_without_the_setting_names_are_gbk_or_cp437_and_the_report_says_so(palace, tmp_path, name, encoding):
    report = palace.mine(saved(tmp_path, "a.zip", zipped({name: "Invoices."}, encoding)))

    assert sources(palace) == [name]
    assert f"the names in a.zip as {encoding}" in report.warnings[0]


@pytest.mark.parametrize("mode", ["projects", "convos"])
def test_correcting_the_encoding_renames_and_does_not_duplicate(palace, tmp_path, mode):
    talk = "> When do invoices go out?\nOn Mondays.\n\n> And refunds?\nOn Fridays.\n\n> Thanks\nWelcome.\n"
    file = saved(tmp_path, "a.zip", zipped({"議事録.txt": talk}, "cp932"))
    palace.mine(file, mode)
    [guessed] = sources(palace)
    saved(tmp_path, "a.zip.palace.json", b'{"encoding": "cp932"}')

    palace.mine(file, mode)

    [stated] = sources(palace)
    assert stated.endswith("議事録.txt") and stated != guessed
