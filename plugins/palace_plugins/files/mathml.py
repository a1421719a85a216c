"""MathML as one line of text."""

from xml.etree.ElementTree import Element

from palace_plugins.files import notation

_UNSEEN = {"annotation", "annotation-xml", "mphantom", "none", "mprescripts"}
_INVISIBLE = str.maketrans({"\u2061": " ", "\u2062": None, "\u2063": " ", "\u2064": " "})


def linear(element: Element) -> str:
    if element.tag in _UNSEEN:
        return ""
    parts = [linear(child) for child in element]
    first, second, third, *_ = *parts, "", "", ""
    match element.tag:
        case "mfrac" if element.get("linethickness", "").rstrip("pxtem") == "0":
            return f"{first}; {second}"
        case "mfrac":
            return notation.fraction(first, second)
        case "msqrt":
            return notation.root("".join(parts))
        case "mroot":
            return notation.root(first, second)
        case "mover" if len(second) == 1 and not second.isalnum():
            return notation.accented(first, second)
        case "msup" | "mover":
            return notation.scripted(first, "", second)
        case "msub" | "munder" | "msubsup" | "munderover":
            return notation.scripted(first, second, third)
        case "mmultiscripts":
            return _with_prescripts(element, parts)
        case "mfenced":
            return element.get("open", "(") + ", ".join(parts) + element.get("close", ")")
        case "mtable":
            return "; ".join(parts)
        case "mtr" | "mlabeledtr":
            return ", ".join(filter(None, parts))
        case "mspace":
            return " "
    own = (element.text or "").translate(_INVISIBLE)
    is_word = element.tag == "mtext" or (element.tag in ("mi", "mo") and own.isalpha() and len(own) > 1)
    return notation.apart(own) if is_word else notation.in_a_row([own.strip(), *parts])


def _with_prescripts(element: Element, parts: list[str]) -> str:
    tags = [child.tag for child in element]
    split = tags.index("mprescripts") if "mprescripts" in tags else len(tags)
    after, before = parts[1:split], parts[split + 1 :]
    lead = notation.raised("".join(before[1::2])) + notation.lowered("".join(before[::2]))
    return lead + notation.scripted("".join(parts[:1]), "".join(after[::2]), "".join(after[1::2]))
