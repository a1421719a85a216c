import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfWriter

from palace_core import PalaceError
from palace_plugins.files.pdf import PdfParser
from palace_plugins.files.pdf.hyphens import mended

from .samples import SCAN, WORDS, pdf


def test_a_pdf_has_a_section_a_page_and_reports_its_scanned_pages(read):
    document, skip = read("a.pdf", pdf(WORDS, SCAN, b"", WORDS))
    assert [(s.page, document.text[s.start :][:10]) for s in document.sections] == [
        (1, "High tide."),
        (4, "High tide."),
    ]
    assert ("scanned" in skip.reason, skip.count, skip.part) == (True, 1, True)


def test_a_scanned_pdf_is_reported_as_such(read):
    [skip] = read("a.pdf", pdf(SCAN))
    assert skip.reason.startswith("a scanned PDF, which has no text")


def test_without_the_extra_a_scanned_pdf_names_it(read, monkeypatch):
    monkeypatch.setattr(PdfParser, "fingerprint", "")
    assert "palace-core[ocr]" in read("a.pdf", pdf(SCAN))[0].reason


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


def test_the_next_pdf_is_read_after_one_that_was_cut_off(read):
    parser = PdfParser(PdfParser.Settings(page_seconds=0.5))
    with pytest.raises(PalaceError):
        read("a.pdf", pdf(b"/X Do " * 4000, form=WORDS * 20_000), parser)
    assert read("b.pdf", pdf(WORDS), parser)[0].text == "High tide.\n"
    parser.shutdown()


@pytest.mark.parametrize(
    ("drawn", "seen"),
    [
        (b"/F 12 Tf (10) Tj 5 Ts /F 8 Tf (6) Tj 0 Ts /F 12 Tf ( cells) Tj", "10⁶ cells"),
        (b"/F 12 Tf (CO) Tj -3 Ts /F 8 Tf (2) Tj", "CO₂"),
        (b"/F 12 Tf 0 50 Td (12) Tj 0 -14 Td (34) Tj", "12\n34"),
        (b"/F 12 Tf [(High) -300 (ti) 15 (de)] TJ", "High tide"),
        (b"/F 12 Tf (Bold) Tj 0.3 0 Td (Bold) Tj", "Bold"),
    ],
    ids=["raised", "lowered", "two lines", "kerned", "printed twice"],
)
def test_characters_are_read_by_where_they_stand(read, drawn, seen):
    assert read("a.pdf", pdf(b"BT " + drawn + b" ET"))[0].text == seen + "\n"


@pytest.mark.parametrize(
    ("pages", "whole"),
    [
        (["the infor-\nmation"], ["the information"]),
        (["a well-\nknown fault"], ["a well-known fault"]),
        (["pre-\nand post-war"], ["pre-\nand post-war"]),
        (["a re-mine, and a re-\nmine"], ["a re-mine, and a re-mine"]),
        (["Rhine-\nWestphalia, COVID-\n19"], ["Rhine-Westphalia, COVID-19"]),
        (["the infor-", "mation age"], ["the information", "age"]),
    ],
)
def test_the_typesetters_hyphens_go_and_the_authors_stay(pages, whole):
    assert mended(pages) == whole


@pytest.mark.parametrize(
    ("rule", "seen"),
    [
        (b"100 103 m 111 103 l", "~~40~~ 30"),
        (b"100 99 m 111 99 l", "40 30"),
        (b"50 103 m 300 103 l", "40 30"),
    ],
    ids=["strike", "underline", "grid"],
)
def test_only_a_rule_through_words_and_of_their_length_strikes_them_out(read, rule, seen):
    assert read("a.pdf", pdf(b"BT /F 10 Tf 100 100 Td (40 30) Tj ET %s S" % rule))[0].text == f"{seen}\n"


def test_without_the_extra_a_stamped_scan_is_reported_unless_it_has_a_text_layer(read, monkeypatch):
    monkeypatch.setattr(PdfParser, "fingerprint", "")
    scan = b"q 9 0 0 9 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID 0 EI Q BT /F 9 Tf %d Tr (%s) Tj ET"
    document, skip = read("a.pdf", pdf(scan % (0, b"Filed in March. " * 5)))
    assert "Filed" in document.text and "large picture" in skip.reason and "palace-core[ocr]" in skip.reason
    assert len(read("a.pdf", pdf(scan % (3, b"The lease ends. " * 5)))) == 1
