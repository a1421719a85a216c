"""DrawingML, which Word, Excel and PowerPoint share: text in shapes, tables, SmartArt and charts."""

import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from palace_core import Document
from palace_plugins.files.numerals import numeral
from palace_plugins.files.office import runs
from palace_plugins.files.office.cell_formats import shown
from palace_plugins.files.office.equations import equation
from palace_plugins.files.office.package import Package, number
from palace_plugins.files.symbol_fonts import as_drawn

_COUNTING = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I", "circleNum": "①", "ea1": "一"}
_PUNCTUATION = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}
_PRIVATE = re.compile("[\uf020-\uf0ff]+")
_MACHINE_ALT = re.compile(
    r"(?is)(?:picture|image|图片) ?\d*$"
    r"|.*(?:automatically generated|AI-generated|自动生成|\.(?:png|jpe?g|gif|emf|svg)$)"
)
_READABLE_INSIDE = re.compile(r".*\.(?:(?:doc|xls|ppt)[xm]|x?html?|mht(?:ml)?|txt|rtf)", re.I)
_BY_TYPE = {"text/html": ".html", "text/plain": ".txt", "message/rfc822": ".mht", "application/rtf": ".rtf"}
_OBJECT = "an embedded object, such as an Equation Editor 3 formula"


def chosen(alternatives: Element) -> Element:
    """Of `AlternateContent`: the rendering for today's programs, unless only the older one has text."""
    with_text = (each for each in alternatives if each.find(".//t") is not None)
    return next(with_text, alternatives[0] if len(alternatives) else Element(""))


def body_text(body: Element | None) -> str:
    """The paragraphs of a shape or a cell, with the numbers that the program would work out."""
    lines, counts = [], dict[int, int]()
    for paragraph in () if body is None else body.findall("p"):
        if not (text := runs.joined(_pieces(paragraph))).strip():
            continue
        settings, counter = paragraph.find("pPr"), paragraph.find("pPr/buAutoNum")
        level = 0 if settings is None else number(settings.get("lvl"))
        counts = {above: n for above, n in counts.items() if above < level + (counter is not None)}
        if counter is not None:
            counts[level] = counts.get(level, number(counter.get("startAt"), 1) - 1) + 1
            text = f"{_label(counts[level], counter.get('type', ''))} {text}"
        lines.append(text)
    return "\n".join(lines)


def _label(count: int, style: str) -> str:
    first = next((first for name, first in _COUNTING.items() if style.startswith(name)), "1")
    around = next((around for name, around in _PUNCTUATION.items() if style.endswith(name)), "{}.")
    return around.format(numeral(count, first))


def _pieces(holder: Element) -> Iterator[runs.Piece]:
    for child in holder:
        if child.tag in ("r", "fld"):
            look = child.find("rPr")
            settings, text = {} if look is None else look.attrib, child.findtext("t", "")
            latin, symbols = (_typeface(child, kind) for kind in ("latin", "sym"))
            text = _PRIVATE.sub(lambda found, font=symbols: as_drawn(found[0], font), as_drawn(text, latin))  # type: ignore[misc]
            lift = number(settings.get("baseline", "").rstrip("%"))
            yield text, runs.Look((lift > 0) - (lift < 0), settings.get("strike", "noStrike") != "noStrike")
        elif child.tag == "br":
            yield "\n", runs.PLAIN
        elif child.tag in ("oMath", "oMathPara"):
            yield equation(child), runs.PLAIN
        elif child.tag in ("m", "AlternateContent"):
            yield from _pieces(child if child.tag == "m" else chosen(child))


def _typeface(run: Element, kind: str) -> str:
    font = run.find(f"rPr/{kind}")
    return "" if font is None else font.get("typeface", "")


def texts(element: Element, package: Package, part: str) -> Iterator[str]:
    """Every block of text in a drawing, in order."""
    match element.tag:
        case "txBody" | "rich":
            yield body_text(element)
        case "tbl":
            yield runs.table(map(_cell, row.findall("tc")) for row in element.findall("tr"))
        case "relIds":
            yield _diagram(package.xml(package.target(part, element.get("dm"))))
        case "chart":
            yield _chart(package.xml(package.target(part, element.get("id"))))
        case "oleObj" | "OLEObject":
            yield embedded(package, package.target(part, element.get("id")))
        case "pic":
            yield alt_text(element.find("*/cNvPr"))
        case "AlternateContent":
            yield from texts(chosen(element), package, part)
        case _:
            for child in element:
                yield from texts(child, package, part)


def _cell(cell: Element) -> str | None:
    return body_text(cell.find("txBody")) or (None if cell.get("vMerge") in ("1", "true") else "")


def alt_text(properties: Element | None) -> str:
    """What the author wrote to describe a picture."""
    text = "" if properties is None else properties.get("descr", "")[:2000]
    return "" if _MACHINE_ALT.match(text) else text


def embedded(package: Package, part: str, reason: str = _OBJECT) -> str:
    """The text of a file inside the package, which the program shows in place."""
    name = part + _BY_TYPE.get(package.content_type(part), "")
    if part not in package or not _READABLE_INSIDE.fullmatch(name):
        package.extract.left_out[reason] += 1
        return ""
    found = []
    for item in package.entry.parse_attached(name, package.read(part)):
        if isinstance(item, Document):
            found.append(item.text.strip())
        elif cause := getattr(item, "reason", ""):
            package.extract.left_out[f"inside a document: {cause}"] += getattr(item, "count", 1)
    return "\n\n".join(found)


def _diagram(model: Element) -> str:
    """SmartArt, from its data. Its drawing holds the same words again."""
    points = {point.get("modelId"): body_text(point.find("t")) for point in model.iter("pt")}
    below = defaultdict(list)
    for link in sorted(model.iter("cxn"), key=lambda link: number(link.get("srcOrd"))):
        if link.get("type", "parOf") == "parOf":
            below[link.get("srcId")].append(link.get("destId"))
    roots = [point.get("modelId") for point in model.iter("pt") if point.get("type") == "doc"]
    pending, lines = [*roots, *points][::-1], []
    while pending:
        if (key := pending.pop()) in points:
            lines.append(points.pop(key))
            pending += reversed(below[key])
    return "\n".join(filter(None, lines))


def _chart(space: Element) -> str:
    """Its titles, and each series with the values that were cached for it."""
    lines = [body_text(title.find("tx/rich")) or title.findtext(".//v", "") for title in space.iter("title")]
    for series in space.iter("ser"):
        names, values = (_points(series, *tags) for tags in (("cat", "xVal"), ("val", "yVal")))
        pairs = (f"{names[key]}: {value}" if key in names else value for key, value in values.items())
        lines.append(" | ".join(filter(None, [series.findtext("tx//v", ""), *pairs])))
    return "\n".join(filter(None, lines))


def _points(series: Element, *tags: str) -> dict[str | None, str]:
    found: dict[str | None, str] = {}
    for holder in (child for child in series if child.tag in tags):
        code = holder.findtext(".//formatCode")
        for point in holder.iter("pt"):
            value = point.findtext("v", "")
            found.setdefault(point.get("idx"), shown(value, code) if code else value)
    return found
