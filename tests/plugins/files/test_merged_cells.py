import pytest

from .samples import docx, odf, paragraph, pptx

SEEN = ["Port | Q1 | Q2", "North | 1 | 2", "North | 3 | 4", "Total | | 6"]


def lines(parsed):
    return [" ".join(line.split()) for line in parsed[0].text.splitlines()]


def table(tags, cell, tall, below, wide):
    rows = [
        cell("Port") + cell("Q1") + cell("Q2"),
        tall + cell(1) + cell(2),
        below + cell(3) + cell(4),
        wide + cell(6),
    ]
    whole, row = tags
    return f"<{whole}>" + "".join(f"<{row}>{cells}</{row}>" for cells in rows) + f"</{whole}>"


def test_in_html(read):
    page = table(("table", "tr"), "<td>{}".format, "<td rowspan=2>North", "", "<td colspan=2>Total")
    assert lines(read("a.html", page)) == SEEN


def test_a_row_of_one_cell_gets_those_that_reach_into_it_from_both_sides(read):
    page = "<table><tr><td rowspan=2>a<td>1<td rowspan=0>z<tr><td><p>2</table>"
    assert lines(read("a.html", page)) == ["a | 1 | z", "a | 2 | z"]


def test_in_word(read):
    def cell(text, settings=""):
        return f"<tc><tcPr>{settings}</tcPr>{paragraph(text)}</tc>"

    merged = (
        cell("North", '<vMerge val="restart"/>'),
        cell("", "<vMerge/>"),
        cell("Total", '<gridSpan val="2"/>'),
    )
    assert lines(read("a.docx", docx(document=table(("tbl", "tr"), cell, *merged)))) == SEEN


def test_on_a_slide(read):
    def cell(text, settings=""):
        return f"<tc {settings}><txBody>{paragraph(text)}</txBody></tc>"

    merged = cell("North", 'rowSpan="2"'), cell("", 'vMerge="1"'), cell("Total") + cell("", 'hMerge="1"')
    assert lines(read("a.pptx", pptx(table(("tbl", "tr"), cell, *merged)))) == SEEN


@pytest.mark.parametrize("covered", ["<covered-table-cell/>", ""])
def test_in_opendocument(read, covered):
    def cell(text, settings=""):
        return f"<table-cell {settings}><p>{text}</p></table-cell>"

    tall, wide = cell("North", 'number-rows-spanned="2"'), cell("Total", 'number-columns-spanned="2"')
    assert (
        lines(read("a.odt", odf(table(("table", "table-row"), cell, tall, covered, wide + covered)))) == SEEN
    )
