"""Finding a passage again after its document was edited, without keeping its words."""
