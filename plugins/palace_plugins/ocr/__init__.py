"""Text in images and scanned pages, recognised on this machine. Needs the extra `ocr`."""

from palace_core import Registry, hookimpl


@hookimpl
def palace_register(registry: Registry) -> None:
    registry.add_parser("ocr", f"{__name__}.parser:OcrParser")
