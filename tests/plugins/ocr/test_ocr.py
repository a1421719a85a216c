import io
import socket
import zipfile
from email.message import EmailMessage
from importlib.metadata import PackageNotFoundError
from pathlib import Path

import pytest
from PIL import Image, ImageDraw, ImageFont
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from palace_core import Palace
from palace_plugins.ocr import parser
from palace_plugins.ocr.engine import Engine

INVOICES = "Invoices go out on Mondays."
REFUNDS = "Refunds need a second approval."


@pytest.fixture(scope="module")
def engine():
    return Engine()


@pytest.fixture(autouse=True)
def offline(engine, monkeypatch):
    """The models are loaded once, and nothing may reach for the network."""
    monkeypatch.setattr(parser.OcrParser, "_engine", engine)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: pytest.fail(f"looked up {address}"))


def drawn(*columns, size=(400, 70)):
    page = Image.new("L", size, "white")
    for index, text in enumerate(columns):
        place = (16 + index * size[0] // len(columns), 16)
        ImageDraw.Draw(page).multiline_text(place, text, font=ImageFont.load_default(22), spacing=8)
    return page


def encoded(image, kind="PNG", **options):
    image.save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


def text_scan_text():
    """A PDF whose second page is a scan."""
    writer = PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    for text in (REFUNDS, "Sessions expire after an hour."):
        page = writer.add_blank_page(400, 70)
        page[NameObject("/Resources")][NameObject("/Font")] = DictionaryObject({NameObject("/F"): font})
        content = ContentStream(None, writer)
        content.set_data(f"BT /F 12 Tf 20 30 Td ({text}) Tj ET".encode())
        page.replace_contents(content)
    writer.merge(1, io.BytesIO(encoded(drawn(INVOICES), "PDF", resolution=200)))
    writer.write(stream := io.BytesIO())
    return stream.getvalue()


def best(palace, query):
    hit = palace.search(query)[0]
    return hit.text.strip(), hit.heading, hit.page


def test_a_hit_in_an_image_says_that_it_was_recognised(palace, project, cli):
    chinese = Path(__file__).with_name("chinese.png").read_bytes()
    folder = project({"en.jpg": encoded(drawn(INVOICES), "JPEG"), "zh.png": chinese})

    assert palace.mine(folder).added == 2

    assert best(palace, "invoices") == (INVOICES, "recognised by OCR", None)
    assert best(palace, "退款")[0].split() == ["发票每周一寄出。", "退款需要第二个人审批。"]
    assert "(recognised by OCR)" in cli("search", "退款")[1]
    assert palace.mine(folder).unchanged == 2


@pytest.mark.parametrize("mode", ["projects", "general"])
def test_only_the_scanned_pages_of_a_pdf_are_marked(palace, project, mode):
    palace.mine(project({"mixed.pdf": text_scan_text()}), mode)

    assert best(palace, "invoices") == (INVOICES, "recognised by OCR", 2)
    assert best(palace, "refunds") == (REFUNDS, "", 1)
    assert best(palace, "sessions") == ("Sessions expire after an hour.", "", 3)


def test_an_attached_image_is_marked_too(palace, project):
    mail = EmailMessage()
    mail["From"], mail["Subject"], mail["Message-ID"] = "ann@example.org", "Scan", "<1@example.org>"
    mail.set_content("See the picture.")
    mail.add_attachment(encoded(drawn(INVOICES)), "image", "png", filename="scan.png")

    palace.mine(project({"scan.eml": mail.as_bytes()}), "convos")

    assert best(palace, "invoices")[:2] == (INVOICES, "recognised by OCR")


@pytest.mark.parametrize("degrees", [90, 180, 270, 4])
def test_a_turned_page_is_read_from_its_top(palace, project, degrees):
    page = drawn(f"{INVOICES}\n{REFUNDS}", size=(400, 100))
    page = page.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")

    palace.mine(project({"turned.png": encoded(page)}))

    assert best(palace, "invoices")[0].split() == f"{INVOICES} {REFUNDS}".split()


def test_two_columns_are_read_one_after_the_other(palace, project):
    left = "Invoices go out, as before,\non Mondays. Orders are\nkept, for now, in Postgres."
    right = "Refunds, large or small,\nneed approval. Sessions\nexpire, at last, in an hour."

    palace.mine(project({"columns.png": encoded(drawn(left, right, size=(640, 130)))}))

    assert best(palace, "invoices")[0].split() == f"{left} {right}".split()


def test_a_picture_without_text_is_counted_and_not_stored(palace, project):
    logo = Image.new("RGB", (200, 200), "white")
    ImageDraw.Draw(logo).ellipse((30, 30, 170, 170), outline="red", width=20)

    report = palace.mine(project({"logo.png": encoded(logo), "a.md": REFUNDS}))

    assert (report.added, report.skips_by_reason) == (1, {"an image without legible text": 1})


def test_a_damaged_or_huge_image_is_named_and_the_rest_is_mined(palace, project):
    huge = encoded(Image.new("1", (13_000, 13_000)))
    files = {
        "cut.png": encoded(drawn(INVOICES))[:300],
        "page.jpg": "<html><body>Not found</body></html>",
        "huge.png": huge,
    }

    report = palace.mine(project({**files, "a.md": REFUNDS}))

    reasons = {failure.path: failure.reason for failure in report.failures}
    assert report.added == 1
    assert "damaged" in reasons["cut.png"] and "save it again" in reasons["page.jpg"]
    assert "150 million pixels; scale it down" in reasons["huge.png"]


@pytest.fixture
def install(monkeypatch, tmp_path):
    """Leaves the trace that installing a package does."""
    monkeypatch.setattr("site.getsitepackages", lambda: [str(tmp_path / "site")])
    return lambda: (tmp_path / "site/rapidocr").mkdir(parents=True)


def test_the_report_names_the_extra_and_the_mine_after_installing_it_catches_up(
    palace, project, monkeypatch, install
):
    def absent(package):
        raise PackageNotFoundError(package)

    scan = encoded(drawn(INVOICES), "PDF", resolution=200)
    folder = project({"a.png": encoded(drawn(REFUNDS)), "scan.pdf": scan, "mixed.pdf": text_scan_text()})
    with monkeypatch.context() as without:
        without.setattr(parser, "version", absent)
        report = palace.mine(folder)
    reasons = [*(skip.reason for skip in report.skips), *report.left_out]

    install()
    with Palace(palace.path) as later:
        report = later.mine(folder)

    assert ['pip install "palace-core[ocr]"' in reason for reason in reasons] == [True] * 3
    assert (report.added, report.updated, report.skips) == (2, 1, [])


def test_image_files_can_be_left_alone_while_scans_are_read(make_palace, project):
    palace, page = make_palace(settings={"ocr": {"images": False}}), drawn(INVOICES)

    report = palace.mine(project({"a.png": encoded(page), "scan.pdf": encoded(page, "PDF", resolution=200)}))

    assert [skip.path for skip in report.skips] == ["a.png"]
    assert best(palace, "invoices") == (INVOICES, "recognised by OCR", 1)


@pytest.mark.parametrize("words", ["Case 1:24-cv-01234 Document 12-3 Filed 03/05/24 Page 1 of 1", INVOICES])
def test_a_scan_with_a_stamp_or_a_text_layer_is_stored_once_with_it(palace, project, words):
    writer = PdfWriter(clone_from=io.BytesIO(text_scan_text()))
    typed, scan, _ = writer.pages
    content = ContentStream(None, writer)
    content.set_data(f"BT /F 4 Tf 4 3 Td ({words}) Tj ET".encode())
    typed.replace_contents(content)
    scan.merge_page(typed, over=words != INVOICES)
    del writer.pages[2], writer.pages[0]
    writer.write(stream := io.BytesIO())

    palace.mine(project({"scan.pdf": stream.getvalue()}))

    assert sorted(hit.text.strip() for hit in palace.search("invoices filed")) == sorted({words, INVOICES})


def test_a_word_file_of_pictures_is_recognised_or_says_what_it_holds(palace, project, monkeypatch, install):
    def word(body):
        with zipfile.ZipFile(stream := io.BytesIO(), "w") as package:
            package.writestr("[Content_Types].xml", "<Types/>")
            package.writestr("word/document.xml", f"<document>{body}</document>")
            package.writestr("word/media/image1.png", encoded(drawn(INVOICES)))
        return stream.getvalue()

    folder = project({"scan.docx": word(""), "typed.docx": word(f"<p><t>{REFUNDS}</t></p>")})
    with monkeypatch.context() as without:
        without.setattr(parser.OcrParser, "fingerprint", "")
        report = palace.mine(folder)
    assert "only pictures" in report.skips[0].reason and "palace-core[ocr]" in report.skips[0].reason
    assert ["a picture in a Word document" in reason for reason in report.left_out] == [True]

    install()
    with Palace(palace.path) as later:
        later.mine(folder)
        assert best(later, "invoices") == (INVOICES, "recognised by OCR", None)
