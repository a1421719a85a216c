import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from palace_plugins.files.office.cell_formats import shown

from .samples import odf, xlsx


@pytest.mark.parametrize(
    "table",
    [
        'Item,Price\nRope,"1,50"\n',
        "Item;Price\r\nRope;1,50\r\n",
        "Item\tPrice\nRope\t1,50\n",
        "sep=;\nItem;Price\nRope;1,50\n",
        "Prices in March;\n;\nItem;Price\n\nRope;1,50\n;\n",
        "\ufeffItem;Price\nRope;1,50".encode("utf-16-le"),
    ],
)
def test_a_row_carries_its_column_names_however_it_was_saved(read, table):
    assert read("a.CSV", table)[0].text.splitlines()[-1] == "Item: Rope | Price: 1,50"


def test_a_first_row_of_numbers_is_not_taken_for_names(read):
    assert read("a.csv", "1,2.5\n3,4.5\n")[0].text == "1,2.5\n3,4.5\n"


def test_a_second_table_has_its_own_names(read):
    text = read("a.csv", "Item,Price\nRope,2\n\nBerth,Depth\nNorth,7\n")[0].text
    assert text.splitlines()[-1] == "Berth: North | Depth: 7"


def test_a_quotation_mark_that_never_closes_does_not_swallow_the_rows_after_it(read):
    text = read("a.csv", 'Item,Size\nRope,2\n"Pipe,3\nBuoy,4\n')[0].text
    assert text.splitlines()[-1] == "Item: Buoy | Size: 4"


def test_a_new_row_changes_few_sections(read):
    def sections(numbers):
        table = read("a.csv", "Item,Count\n" + "".join(f"crate {n},{n * 7}\n" for n in numbers))[0]
        return set(table.text.split("\n\n"))

    before, after = sections(range(900)), sections([5000, *range(900)])
    assert len(before) > 30 and len(after - before) <= 4


@given(st.lists(st.lists(st.text('ab 7,;"\n|北', max_size=6), min_size=1, max_size=4), max_size=6))
def test_no_letter_or_digit_of_a_table_is_lost(read, rows):
    out = io.StringIO()
    csv.writer(out).writerows(rows)
    text = read("a.csv", out.getvalue())[0].text
    assert [sign for sign in "ab7北" if text.count(sign) < out.getvalue().count(sign)] == []


@pytest.mark.parametrize(
    ("stored", "code", "seen"),
    [
        ("0.30000000000000004", "General", "0.3"),
        ("0.155", "0%", "16%"),
        ("-1234.5", '"¥"#,##0.00;[Red]"¥"#,##0.00', "-¥1,234.50"),
        ("-3", "0;(0)", "(3)"),
        ("45356.75", "m/d/yy h:mm", "2024-03-05 18:00"),
        ("45356", 'yyyy"年"m"月"d"日"', "2024-03-05"),
        ("1.5", "[h]:mm", "36:00"),
        ("45356", "[$-804]aaaa", "2024-03-05"),
        ("45356", '[$-411]ggge"年"', "2024-03-05"),
        ("0.00104", "mm:ss.0", "00:01:29.9"),
        ("0.0001", "[ss].00", "00:00:08.64"),
        ("45356.5", "yyyy-mm-dd hh:mm:ss.000", "2024-03-05 12:00:00.000"),
        ("5550123", "000-0000", "555-0123"),
        ("3", '0 "days"', "3 days"),
        ("110101199003071234", "General", "110101199003071234"),
    ],
)
def test_a_number_is_stored_as_its_cell_shows_it(stored, code, seen):
    assert shown(stored, code) == seen


def test_a_cell_whose_font_is_struck_out_says_so(read):
    book = xlsx([(2, "<t>Buyer</t>"), (2, "<r><t>40</t></r><r><rPr/><t> 30</t></r>")])
    assert read("a.xlsx", book)[0].text == "~~Buyer~~ | ~~40~~ 30\n"
    style = '<style name="c"><text-properties text-line-through-style="solid"/></style>'
    row = '<table><table-row><table-cell style-name="c"><p>Buyer</p></table-cell></table-row></table>'
    assert read("a.ods", odf(row, style, "spreadsheet"))[0].text == "~~Buyer~~\n"


@pytest.mark.parametrize(
    ("table", "has_names"),
    [
        ("Ann,Oslo,buyer\nBo,Lima,seller", False),
        ("Ann,Oslo\nBo,Lima\nCy,Oslo", False),
        ("Ann,ann@example.org\nBo,bo@example.org", False),
        ("INV-1,Rope\nINV-22,Buoy", False),
        ("Name,Ann Lee\nAge,42\nPhone,555", False),
        ("Name,City,role\nAnn,Oslo,buyer", True),
        ("Ship,Berth,Cargo\nAda,North,Salt", True),
        ("English,French\ndog,chien", True),
        ("Ship,berth\nAda,7", True),
        ("船名,泊位\n远洋,北区", True),
    ],
)
def test_a_first_row_that_is_like_the_others_gives_no_names(read, table, has_names):
    assert (": " in read("a.csv", table)[0].text) == has_names


@pytest.mark.parametrize(
    ("style", "marks", "last"),
    [
        (0, {}, "Ada | North"),
        (0, {"table": '<table ref="A1:B2" headerRowCount="0"/>'}, "Ada | North"),
        (1, {}, "Ship: Ada | Berth: North"),
        (0, {"before": '<pane ySplit="1" state="frozen"/>'}, "Ship: Ada | Berth: North"),
        (0, {"table": '<table ref="A1:B2"/>'}, "Ship: Ada | Berth: North"),
    ],
)
def test_two_columns_of_words_are_a_form_unless_the_sheet_marks_a_header(read, style, marks, last):
    book = xlsx([(style, "<t>Ship</t>"), (style, "<t>Berth</t>")], ["Ada", "North"], **marks)
    assert read("a.xlsx", book)[0].text.splitlines()[-1] == last
