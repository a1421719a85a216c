"""Documents that are zips of XML: those of Microsoft Office and OpenDocument, and EPUB."""
