"""Parsers for the files of a project or a folder of notes, with what labels them."""

from palace_core import Registry, hookimpl


@hookimpl
def palace_register(registry: Registry) -> None:
    registry.add_parser("text", f"{__name__}.text:TextParser")
    registry.add_parser("markdown", f"{__name__}.markdown:MarkdownParser")
    registry.add_parser("rst", f"{__name__}.rst:RstParser")
    registry.add_parser("unreadable", f"{__name__}.unreadable:UnreadableParser")
    registry.add_parser("code", f"{__name__}.code:CodeParser")
    registry.add_parser("html", f"{__name__}.web.html:HtmlParser")
    registry.add_parser("pdf", f"{__name__}.pdf:PdfParser")
    registry.add_parser("notebook", f"{__name__}.notebook:NotebookParser")
    registry.add_parser("rtf", f"{__name__}.rtf:RtfParser")
    registry.add_parser("csv", f"{__name__}.delimited:CsvParser")
    registry.add_parser("docx", f"{__name__}.office.docx:DocxParser")
    registry.add_parser("pptx", f"{__name__}.office.pptx:PptxParser")
    registry.add_parser("xlsx", f"{__name__}.office.xlsx:XlsxParser")
    registry.add_parser("opendocument", f"{__name__}.office.opendocument:OpenDocumentParser")
    registry.add_parser("epub", f"{__name__}.office.epub:EpubParser")
    registry.add_hooks("front-matter", f"{__name__}.front_matter:FrontMatter")
