import pytest
from hypothesis import given
from hypothesis import strategies as st

from palace_core import PalaceError

from .samples import docx, odf, paragraph


def test_a_word_document_is_read_in_order_with_its_tables_and_notes(read):
    box = paragraph("Boxed")
    body = [
        paragraph("计划", '<w:pPr><w:pStyle w:val="1"/><w:tabs><w:tab/></w:tabs></w:pPr>'),
        paragraph(" kept", '<w:del><w:t>struck</w:t></w:del><w:t>Rent</w:t><w:footnoteReference w:id="2"/>'),
        f"<w:tbl><w:tr><w:tc>{paragraph('a')}</w:tc><w:tc>{paragraph('b')}</w:tc></w:tr></w:tbl>",
        f"<w:p><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
        "</mc:AlternateContent></w:p>",
        paragraph("Costs", '<w:pPr><w:pStyle w:val="Heading2"/></w:pPr>'),
    ]
    data = docx(
        document="".join(body),
        styles='<w:style w:styleId="1"><w:name w:val="heading 1"/></w:style>',
        footnotes=f'<w:footnote w:id="2">{paragraph(" Monthly.", "<w:footnoteRef/>")}</w:footnote>',
    )
    [document] = read("a.docx", data)
    assert document.text == "计划\n\nRent[1] kept\n\na | b\n\nBoxed\n\nCosts\n\n[1] Monthly.\n"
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
        [found] = read("a.docx", whole[:offset] + noise + whole[offset + len(noise) :])
        assert found.text == "Words.\n" if hasattr(found, "text") else "encrypted" in found.reason
    except PalaceError as error:
        assert "Word document" in str(error)


def level(depth, style, label):
    settings = f'<w:start w:val="1"/><w:numFmt w:val="{style}"/><w:lvlText w:val="{label}"/>'
    return f'<w:lvl w:ilvl="{depth}">{settings}</w:lvl>'


def test_lists_are_numbered_as_word_numbers_them(read):
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="11"/></w:lvlOverride>'
    numbering = (
        f'<w:abstractNum w:abstractNumId="0">{level(0, "chineseCounting", "第%1条")}'
        f"{level(1, 'lowerRoman', '(%2)')}</w:abstractNum>"
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
        f'<w:num w:numId="2"><w:abstractNumId w:val="0"/>{restart}</w:num>'
    )
    items = "".join(
        paragraph("x", f'<w:pPr><w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{n}"/></w:numPr></w:pPr>')
        for n, depth in [(1, 0), (1, 1), (1, 1), (1, 0), (1, 1), (2, 0)]
    )
    labels = read("a.docx", docx(document=items, numbering=numbering))[0].text.replace("x", "").split()
    assert labels == ["第一条", "(i)", "(ii)", "第二条", "(i)", "第十一条"]


def test_a_superscript_that_comes_from_a_style_is_raised(read):
    style = '<w:style w:styleId="up"><w:rPr><w:vertAlign w:val="superscript"/></w:rPr></w:style>'
    raised = "".join(f'<w:r><w:rPr><w:rStyle w:val="up"/></w:rPr><w:t>{c}</w:t></w:r>' for c in "12")
    body = f"<w:p><w:r><w:t>10</w:t></w:r>{raised}</w:p>"
    assert read("a.docx", docx(document=body, styles=style))[0].text == "10¹²\n"


def test_rich_text_keeps_its_powers_its_code_page_and_its_notes(read):
    source = r"{\rtf1\ansi\ansicpg936 10{\super 6} \'b7\'a2\'c6\'b1{\footnote Monthly.}\par}"
    assert read("a.rtf", source)[0].text.split() == ["10⁶", "发票", "Monthly."]


def test_code_in_an_odt_keeps_its_indentation(read):
    text = read("a.odt", odf('<p>\n def f():</p><p><s c="4"/>return 1</p>'))[0].text
    assert text == "def f():\n\n    return 1\n"


def test_hidden_text_is_kept_and_set_apart(read):
    body = "<p><r><t>a</t></r><r><rPr><vanish/></rPr><t>b</t></r><r><t>c</t></r></p>"
    body += paragraph("d", '<pPr><pStyle val="Note"/></pPr>')
    word = docx(document=body, styles='<style styleId="Note"><rPr><vanish/></rPr></style>')
    style = '<style name="T"><text-properties display="none"/></style>'
    odt = odf('<p>a<span style-name="T">b</span>c</p><p style-name="T">d</p>', style)
    for parsed in (read("a.docx", word), read("a.odt", odt)):
        assert " ".join(parsed[0].text.split()) == "a [hidden: b] c [hidden: d]"
