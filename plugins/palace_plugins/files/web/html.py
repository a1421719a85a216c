"""Web pages as a reader sees them: without scripts, styles and menus."""

from collections.abc import Iterator

from palace_core import Entry, Parsed, Skip
from palace_plugins.files.dates import date_in_path, stated_date
from palace_plugins.files.outline import Extract, Outline

_DATE_NAMES = {"article:published_time", "date", "dc.date", "dcterms.created"}


class HtmlParser:
    kind = "files"

    def sniff(self, entry: Entry) -> float:
        if entry.is_dir or entry.suffix not in (".html", ".htm", ".xhtml", ".mht", ".mhtml", ""):
            return 0.0
        is_page = entry.suffix or entry.head[:200].lstrip().lower().startswith(("<!doctype html", "<html"))
        return 0.65 if entry.suffix.startswith(".mht") else 0.5 if is_page else 0.0

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        from palace_plugins.files.web.page import Page
        from palace_plugins.files.web.soup import soup_of

        data, charset = entry.read_bytes(), None
        if entry.suffix.startswith(".mht"):
            data, charset = _page_in_archive(data)
        soup, extract, outline = soup_of(entry, data, charset), Extract(), Outline()
        title = " ".join(soup.title.get_text().split()) if soup.title else ""
        Page(soup, extract, outline).read_file(title)
        if not extract:
            yield Skip(path=entry.path, reason="a web page with no text outside scripts and menus")
            return
        stated = (
            stated_date(str(meta.get("content")))
            for meta in soup.find_all("meta")
            if str(meta.get("property") or meta.get("name")).lower() in _DATE_NAMES
        )
        date = next(filter(None, stated), None) or date_in_path(entry.path)
        yield extract.document(title or outline.title, date=date)
        yield from extract.skips(entry.path)


def _page_in_archive(data: bytes) -> tuple[bytes, str | None]:
    """A page saved as one file is a MIME message, with its pictures as further parts."""
    import email

    for part in email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip()).walk():
        if part.get_content_type() == "text/html" and isinstance(
            page := part.get_payload(decode=True), bytes
        ):
            return page, part.get_content_charset()
    return data, None
