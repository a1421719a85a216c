"""Small files, made in memory."""

import io
import zipfile
import zlib

PAGE = """<!doctype html><title>Harbour café</title><style>p {color: red}</style>
<meta property="article:published_time" content="2024-03-05">
<nav>Home | About</nav><div class="site-menu"><a href="/">Start</a> <a href="/b">Blog</a></div>
<header><h1>Menu<a href="#m">¶</a></h1></header><script>track()</script><!-- hidden -->
<ul class="menu"><li>Fish <b>s</b>oup &amp; bread<li>Tea</ul>
<h2>Hours</h2><table><tr><th>Day<th>Open<tr><td>Monday<td>9</table>
<pre>  a
    b</pre><form><p>One<br>Two <img alt="a map"></form><footer>Closed in winter.</footer>
"""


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


def zipped(parts):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as package:
        for name, content in parts.items():
            package.writestr(name, content)
    return out.getvalue()


def docx(prologue="", **parts):
    return zipped(
        {f"word/{n}.xml": f'{prologue}<w:root xmlns:w="w">{xml}</w:root>' for n, xml in parts.items()}
    )


def paragraph(words, more=""):
    return f"<w:p>{more}<w:r><w:t>{words}</w:t></w:r></w:p>"


def odf(body, styles="", kind="text"):
    return zipped({"content.xml": f"<root>{styles}<body><{kind}>{body}</{kind}></body></root>"})


def links(**parts):
    each = (f'<link Id="{kind}" Type="/{kind}" Target="{part}"/>' for kind, part in parts.items())
    return f"<links>{''.join(each)}</links>"


def pptx(shape):
    return zipped(
        {
            "ppt/presentation.xml": '<deck><sldIdLst><sldId id="slide"/></sldIdLst></deck>',
            "ppt/_rels/presentation.xml.rels": links(slide="1.xml"),
            "ppt/1.xml": f"<sld><cSld><spTree>{shape}</spTree></cSld></sld>",
        }
    )


def xlsx(*rows, before="", table="<table/>"):
    """A cell is its text, or its style (1 is bold, 2 struck out) and its markup."""

    def cell(content):
        style, markup = (0, f"<t>{content}</t>") if isinstance(content, str) else content
        return f'<c t="inlineStr" s="{style}"><is>{markup}</is></c>'

    data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
    fonts = "<fonts><font/><font><b/></font><font><strike/></font></fonts>"
    styles = "".join(f'<xf fontId="{font}"/>' for font in range(3))
    return zipped(
        {
            "xl/workbook.xml": '<book><sheet name="Sheet" id="sheet"/></book>',
            "xl/_rels/workbook.xml.rels": links(sheet="1.xml", styles="styles.xml"),
            "xl/styles.xml": f"<styles>{fonts}<cellXfs>{styles}</cellXfs></styles>",
            "xl/1.xml": f"<sheet>{before}<sheetData>{data}</sheetData></sheet>",
            "xl/_rels/1.xml.rels": links(table="table.xml"),
            "xl/table.xml": table,
        }
    )
