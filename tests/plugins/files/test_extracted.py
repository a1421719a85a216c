import io
import json
import zipfile
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfWriter

from palace_core import PalaceError
from palace_core.testing import ParserConformance
from palace_plugins.files.pdf import PdfParser

PAGE = """<!doctype html><title>Harbour café</title><style>p {color: red}</style>
<meta property="article:published_time" content="2024-03-05">
<nav>Home | About</nav><div class="site-menu"><a href="/">Start</a> <a href="/b">Blog</a></div>
<header><h1>Menu<a href="#m">¶</a></h1></header><script>track()</script><!-- hidden -->
<ul class="menu"><li>Fish <b>s</b>oup &amp; bread<li>Tea</ul>
<h2>Hours</h2><table><tr><th>Day<th>Open<tr><td>Monday<td>9</table>
<pre>  a
    b</pre><form><p>One<br>Two <img alt="a map"></form><footer>Closed in winter.</footer>
"""


def test_a_page_keeps_its_content_and_drops_scripts_and_menus(read):
    [page] = read("a.html", PAGE)
    assert page.text.split("\n\n") == [
        "Harbour café", "Menu", "Fish soup & bread\nTea", "Hours", "Day | Open\nMonday | 9", "  a\n    b",
        "One\nTwo a map", "Closed in winter.\n",
    ]  # fmt: skip
    assert [(s.heading, s.line) for s in page.sections[1:]] == [("Menu", 4), ("Menu > Hours", 6)]
    assert (page.title, f"{page.date:%F}", page.extracted) == ("Harbour café", "2024-03-05", True)


def test_a_menu_that_is_never_closed_does_not_swallow_the_page(read):
    assert "Words." in read("a.html", "<nav><a href=/>Home</a><main><p>Words.")[0].text


def test_omitted_end_tags_are_not_nesting_but_real_nesting_is_refused(read):
    assert read("a.html", "<table>" + "<tr><td>a<td>b" * 3000)[0].text.count("a | b") == 3000
    with pytest.raises(PalaceError, match="nested"):
        read("a.html", "<div>" * 6000)


def pdf(*pages, form=b""):
    def stream(content, keys=b""):
        packed = zlib.compress(content)
        return b"<<%s/Filter/FlateDecode/Length %d>>stream\n%s\nendstream" % (keys, len(packed), packed)

    resources = b"/Resources<</Font<</F 3 0 R>>/XObject<<%s>>>>"
    kids = b" ".join(b"%d 0 R" % (6 + 2 * number) for number in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[%s]/Count %d>>" % (kids, len(pages)),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        stream(b"\0", b"/Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8"),
        stream(form, b"/Subtype/Form/BBox[0 0 9 9]" + resources % b""),
    ]
    for content in pages:
        used = resources % (b"/I 4 0 R" if content == SCAN else b"/X 5 0 R")
        objects.append(
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]%s/Contents %d 0 R>>" % (used, len(objects) + 2)
        )
        objects.append(stream(content))
    data, table = b"%PDF-1.4\n", b"0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    size = len(objects) + 1
    trailer = b"trailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % (size, len(data))
    return data + b"xref\n0 %d\n" % size + table + trailer


SCAN = b"/I Do"
WORDS = b"BT /F 9 Tf (High tide.) Tj ET "


def test_a_pdf_has_a_section_a_page_and_reports_its_scanned_pages(read):
    document, skip = read("a.pdf", pdf(WORDS, SCAN, b"", WORDS))
    assert [(s.page, document.text[s.start :][:10]) for s in document.sections] == [
        (1, "High tide."),
        (4, "High tide."),
    ]
    assert ("scanned" in skip.reason, skip.count, skip.part) == (True, 1, True)


def test_a_scanned_pdf_is_reported_as_such(read):
    assert [skip.reason for skip in read("a.pdf", pdf(SCAN))] == [
        "a scanned PDF, which has no text; run OCR on it"
    ]


def test_an_encrypted_pdf_is_read_only_if_it_opens_without_a_password(read):
    def locked(password):
        writer, out = PdfWriter(clone_from=io.BytesIO(pdf(WORDS))), io.BytesIO()
        writer.encrypt(password, "owner", algorithm="AES-128")
        writer.write(out)
        return out.getvalue()

    assert "encrypted" in read("a.pdf", locked("word"))[0].reason
    assert read("a.pdf", locked(""))[0].text == "High tide.\n"


@pytest.mark.parametrize("limit", ["page_seconds", "file_seconds"])
def test_a_pdf_that_never_finishes_is_cut_off(read, limit):
    endless = pdf(b"/X Do " * 4000, form=WORDS * 20_000)
    with pytest.raises(PalaceError, match=r"time limit of 0\.5 s"):
        read("a.pdf", endless, PdfParser(PdfParser.Settings(**{limit: 0.5})))


@settings(max_examples=5)
@given(st.integers(0, 900), st.binary(min_size=1, max_size=40))
def test_a_damaged_pdf_gives_a_result_or_a_clear_refusal(read, offset, noise):
    whole = pdf(WORDS)
    try:
        assert read("a.pdf", whole[:offset] + noise + whole[offset + 80 :])
    except PalaceError as error:
        assert "not a readable PDF" in str(error)


def test_a_notebook_keeps_cells_and_short_outputs_but_no_blobs(read):
    blob = "iVBORw0K" * 100
    outputs = [
        {"output_type": "stream", "text": ["mean ", "4.2\n"]},
        {"data": {"image/png": blob, "text/plain": "<Figure size 640x480 with 1 Axes>"}},
        {"ename": "KeyError", "evalue": "'tide'", "traceback": ["\x1b[31m"]},
        {"text": "row 1\n" * 5000},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Tides\n", f"![](data:image/png;base64,{blob})\n", "## Plot"]},
        {"cell_type": "code", "source": "# no heading\nplot()", "outputs": outputs},
    ]
    document, *skips = read("a.ipynb", json.dumps({"cells": cells}))
    assert "plot()\n\nmean 4.2\n\nKeyError: 'tide'" in document.text
    assert "iVBOR" not in document.text and len(document.text) < 2500
    assert [section.heading for section in document.sections] == ["Tides", "Tides > Plot", "Tides > Plot"]
    assert [skip.count for skip in skips] == [2, 1]


KEYS = st.sampled_from(["cells", "source", "outputs", "data", "text", "ename", "worksheets", "attachments"])
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda v: st.lists(v, max_size=3) | st.dictionaries(KEYS, v, max_size=3),
    max_leaves=9,
)


@given(st.lists(JSON, max_size=3))
def test_a_malformed_notebook_gives_a_result_or_a_clear_refusal(read, cells):
    try:
        assert read("a.ipynb", json.dumps({"cells": cells}))
    except PalaceError as error:
        assert "not a readable notebook" in str(error)


def docx(prologue="", **parts):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as package:
        for name, xml in parts.items():
            package.writestr(f"word/{name}.xml", f'{prologue}<w:root xmlns:w="w">{xml}</w:root>')
    return out.getvalue()


def paragraph(words, more=""):
    return f"<w:p>{more}<w:r><w:t>{words}</w:t></w:r></w:p>"


def test_a_word_document_is_read_in_order_with_its_tables_and_notes(read):
    box = paragraph("Boxed")
    body = [
        paragraph("计划", '<w:pPr><w:pStyle w:val="1"/><w:tabs><w:tab/></w:tabs></w:pPr>'),
        paragraph(" kept", '<w:del><w:t>struck</w:t></w:del><w:t>Rent</w:t><w:footnoteReference w:id="2"/>'),
        f"<w:tbl><w:tr><w:tc>{paragraph('a')}</w:tc><w:tc>{paragraph('b')}</w:tc></w:tr></w:tbl>",
        f"<w:p><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></w:p>",
        paragraph("Costs", '<w:pPr><w:pStyle w:val="Heading2"/></w:pPr>'),
    ]
    data = docx(
        document="".join(body),
        styles='<w:style w:styleId="1"><w:name w:val="heading 1"/></w:style>',
        footnotes=f'<w:footnote w:id="2">{paragraph(" Monthly.", "<w:footnoteRef/>")}</w:footnote>',
    )
    [document] = read("a.docx", data)
    assert document.text == "计划\n\nRent[2] kept\n\na | b\n\nBoxed\n\nCosts\n\n[2] Monthly.\n"
    assert [section.heading for section in document.sections] == ["计划", "计划 > Costs", "Footnotes"]


@pytest.mark.parametrize(
    ("prologue", "body", "times", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY e "e">]>', "&e;", 1, "DTD"),
        ("", "<w:p/>", 2_000_000, "expands"),
        ("", "<w:p>" * 999 + "</w:p>" * 999, 1, "nested"),
    ],
    ids=["entities", "expansion", "nesting"],
)
def test_a_word_bomb_is_refused(read, prologue, body, times, message):
    with pytest.raises(PalaceError, match=message):
        read("a.docx", docx(prologue, document=body * times))


@given(st.integers(0, 200), st.binary(min_size=1, max_size=4))
def test_a_damaged_word_document_gives_its_text_or_a_clear_refusal(read, offset, noise):
    whole = docx(document=paragraph("Words."))
    try:
        assert read("a.docx", whole[:offset] + noise + whole[offset + len(noise) :])[0].text == "Words.\n"
    except PalaceError as error:
        assert "Word document" in str(error)


SAMPLES = {
    "text": ("a.txt", "Words.\n"),
    "markdown": ("a.md", "# Tides\nWords.\n"),
    "rst": ("a.rst", "Tides\n=====\nWords.\n"),
    "code": ("a.py", "def tide():\n    pass\n"),
    "html": ("a.html", PAGE),
    "notebook": ("a.ipynb", '{"cells": [{"source": "tide()"}]}'),
    "docx": ("a.docx", docx(document=paragraph("Words."))),
    "pdf": ("a.pdf", pdf(WORDS)),
}


@pytest.mark.parametrize("name", SAMPLES)
class TestFileParsers(ParserConformance):
    @pytest.fixture
    def parser(self, read, name):
        return read.parsers[name]

    @pytest.fixture
    def samples(self, name, tmp_path):
        path, content = SAMPLES[name]
        (tmp_path / path).write_bytes(content if isinstance(content, bytes) else content.encode())
        return [tmp_path / path]
