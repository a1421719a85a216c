import pytest

from palace_core import PalaceError

from .samples import PAGE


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


@pytest.mark.parametrize(
    ("markup", "seen"),
    [
        ("10<sup>-3</sup> g of H<sub>2</sub>O", "10⁻³ g of H₂O"),
        ("2<sup>n+1</sup> on the 1<sup>st</sup>", "2^(n+1) on the 1st"),
        ('10<span style="vertical-align: super">6</span>', "10⁶"),
        ("<style>.c3{vertical-align:super}</style>10<span class=c3>6</span>", "10⁶"),
        ("<del>40</del> 30", "~~40~~ 30"),
        ('5 <font face="Symbol">m</font>m', "5 μm"),
        ("<ruby>東<rt>とう</rt>京<rp>(<rt>きょう<rp>)</ruby>", "東京"),
        ("<math><mn>2</mn><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "2 1/2"),
        ("<table><tr><td><p>One</p><p>Two</p><td>Three</table>", "One Two | Three"),
        ("<ol start=9 type=a><li>Nine<li>Ten</ol>", "i. Nine\nj. Ten"),
    ],
)
def test_a_page_is_stored_as_it_is_seen(read, markup, seen):
    assert read("a.html", markup)[0].text == seen + "\n"


@pytest.mark.parametrize(
    ("label", "codec", "words"),
    [("gb2312", "gbk", "朱镕基"), ("ISO-8859-2", "iso8859_2", "Łódź"), ("koi8-r", "koi8_r", "да"),
     ("big5", "big5", "臺"), ("gbk", "utf-8", "另存为"), ("gbk", "utf-16", "另存为")],
)  # fmt: skip
def test_a_stated_charset_holds_unless_the_page_was_saved_again_as_unicode(read, label, codec, words):
    assert read("a.html", f'<meta charset="{label}"><p>{words}'.encode(codec))[0].text == words + "\n"


def test_a_page_saved_as_one_file_is_unpacked(read):
    saved = (
        'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n--b\nContent-Type: text/html; '
        "charset=utf-8\nContent-Transfer-Encoding: quoted-printable\n\n<p>Caf=C3=A9 o=\npen</p>\n--b--\n"
    )
    assert read("a.mht", saved)[0].text == "Café open\n"


@pytest.mark.parametrize(
    ("markup", "seen"),
    [
        ("<input type=checkbox checked>Paid <input type=checkbox>Sent", "☒ Paid ☐ Sent"),
        ("<input type=checkbox id=menu-toggle>Words", "Words"),
        ("<select><option>Red<option selected>Blue</select>paint", "☐ Red\n☒ Blue paint"),
        ("<select><option>Red<option>Blue</select>", "☒ Red\n☐ Blue"),
        ("<select><option><option>Red</select>", "☐ Red"),
        ("<select multiple><option>Red<option>Blue</select>", "☐ Red\n☐ Blue"),
    ],
)
def test_a_form_shows_what_is_chosen_and_what_is_not(read, markup, seen):
    assert read("a.html", markup)[0].text == f"{seen}\n"


@pytest.mark.parametrize(
    ("markup", "seen"),
    [
        ("a<span hidden>b</span>c", "a [hidden: b] c"),
        ('<div style="display: none"><p>a<p hidden>b</div>c', "[hidden: a]\n\n[hidden: b]\n\nc"),
        ("<style>.h{display:none}</style>a<b class=h>b</b>", "a [hidden: b]"),
        ("<style>@media print{p{top:0}.h{display:none}}</style><p class=h>a", "a"),
        ("<style>.t{display:none}.t.on{display:block}</style><p class='t on'>a", "a"),
        ("<table><tr hidden><td>a<td>b</table>", "[hidden: a] | [hidden: b]"),
        ("<table hidden><tr><td>a<td>b</table>", "[hidden: a | b]"),
        ("<body hidden>a<i hidden>&zwnj;</i>", "a"),
    ],
)
def test_hidden_text_is_kept_and_set_apart(read, markup, seen):
    assert read("a.html", markup)[0].text == f"{seen}\n"
