"""The equations of Word and PowerPoint (OMML) as one line of text."""

from xml.etree.ElementTree import Element

from palace_plugins.files import notation
from palace_plugins.files.office.package import value_of


def equation(element: Element) -> str:
    if element.tag == "oMathPara":
        return "\n".join(equation(line) for line in element if line.tag == "oMath")
    return notation.finished(_linear(element))


def _linear(element: Element | None) -> str:
    if element is None or element.tag.endswith("Pr") or element.tag in ("del", "moveFrom"):
        return ""

    def part(tag: str) -> str:
        return _linear(element.find(tag))

    def setting(name: str, default: str = "") -> str:
        return value_of(element.find(f"{element.tag}Pr"), name, default)

    match element.tag:
        case "t":
            return element.text or ""
        case "f" if setting("type") == "noBar":
            return f"{part('num')}; {part('den')}"
        case "f":
            return notation.fraction(part("num"), part("den"))
        case "rad":
            return notation.root(part("e"), part("deg"))
        case "sSup" | "sSub" | "sSubSup":
            return notation.scripted(part("e"), part("sub"), part("sup"))
        case "sPre":
            return notation.apart(notation.raised(part("sup")) + notation.lowered(part("sub")) + part("e"))
        case "limLow":
            return notation.scripted(part("e"), part("lim"), "") + " "
        case "limUpp":
            return notation.scripted(part("e"), "", part("lim")) + " "
        case "nary":
            return f"{notation.scripted(setting('chr', '∫'), part('sub'), part('sup'))} {part('e')}"
        case "func":
            return notation.apart(part("fName")) + part("e")
        case "acc":
            return notation.accented(part("e"), setting("chr", "\u0302"))
        case "bar":
            return notation.accented(part("e"), "\u0304" if setting("pos") == "top" else "\u0332")
        case "d":
            inside = setting("sepChr", "|").join(map(_linear, element.findall("e")))
            return setting("begChr", "(") + inside + setting("endChr", ")")
        case "eqArr":
            return "; ".join(map(_linear, element.findall("e")))
        case "m":
            return "; ".join(", ".join(map(_linear, row.findall("e"))) for row in element.findall("mr"))
    return "".join(map(_linear, element))
