"""EPUB books: the chapters in reading order, each under its name in the table of contents."""

from xml.parsers.expat import ExpatError

from palace_plugins.files.office.package import EncryptedError, Package, PackageParser, beside
from palace_plugins.files.outline import Outline


class EpubParser(PackageParser):
    suffixes = (".epub",)
    what = "an EPUB book"

    def read(self, package: Package) -> str:
        from palace_plugins.files.web.page import Page
        from palace_plugins.files.web.soup import soup_of

        listed = (
            each.get("full-path", "") for each in package.xml("META-INF/container.xml").iter("rootfile")
        )
        opf = next(listed, "") or next(
            (name for name in package.names() if name.endswith(".opf")), "content.opf"
        )
        *_, book = package.stream(opf, ())
        items = {item.get("id"): item for item in book.iter("item")}
        parts = {key: beside(opf, item.get("href", "")) for key, item in items.items()}
        chapters = list(dict.fromkeys(parts.get(each.get("idref"), "") for each in book.iter("itemref")))
        # Fonts are often scrambled in a book whose text is not.
        locked = {
            beside("", each.get("URI", ""))
            for each in package.xml("META-INF/encryption.xml").iter("CipherReference")
        }
        if locked.intersection(chapters):
            raise EncryptedError
        names: dict[str, str] = {}
        for key, item in items.items():
            if "nav" in item.get("properties", "").split() or item.get("media-type", "").endswith(
                "dtbncx+xml"
            ):
                names = _chapter_names(package, parts[key]) | names
        styles = "\n".join(
            package.entry.decode(package.read(part))
            for part in set(parts.values())
            if part.endswith(".css") and part in package
        )
        outline = Outline()
        for part in chapters:
            if part not in package:
                package.extract.left_out["a chapter that is missing from its book"] += 1
                continue
            soup = soup_of(package.entry, package.read(part))
            Page(soup, package.extract, outline, styles).read_chapter(names.get(part, ""))
        return " ".join(book.findtext("metadata/title", "").split()) or outline.title


def _chapter_names(package: Package, contents: str) -> dict[str, str]:
    try:
        root = package.xml(contents)
    except ExpatError:  # the chapters' own headings will do
        return {}
    listed = next(root.iter("nav"), root)
    links = [(link.get("href"), "".join(link.itertext())) for link in listed.iter("a")] + [
        (target.get("src"), point.findtext("navLabel/text", ""))
        for point in root.iter("navPoint")
        for target in point.findall("content")
    ]
    return {beside(contents, address): name for address, name in reversed(links) if address}
