"""E-mail: `.eml` files, mbox files and Maildirs, a conversation for each thread."""

from palace_core import Registry, hookimpl


@hookimpl
def palace_register(registry: Registry) -> None:
    registry.add_parser("mail", f"{__name__}.parser:MailParser")
    registry.add_parser("mail-file", f"{__name__}.parser:MailFileParser")
