"""Hands attachments to the other parsers, and says in their documents which mail they came with."""

import hashlib
from collections.abc import Iterator
from pathlib import PurePosixPath

from palace_core import Document, Entry, Failure, Parsed, Skip
from palace_plugins.mail.body import Attachment
from palace_plugins.mail.conversation import Mail

WING = "mail"


class Attachments:
    """Each is known by its bytes, and parsed once however often it was sent."""

    def __init__(self, lasting: bool) -> None:
        self._lasting = lasting
        self._seen: set[str] = set()

    def parse(self, attachment: Attachment, mail: Mail, title: str, host: Entry) -> Iterator[Parsed]:
        data, name = attachment.data(host), attachment.name
        filetype = PurePosixPath(name).suffix[1:].lower()
        content = f"{hashlib.sha256(data).hexdigest()[:32]}.{filetype}"
        if content in self._seen:
            return
        self._seen.add(content)
        path = "/".join(filter(None, [mail.path, title if mail.envelope.place.number else "", name]))
        labels = {"filetype": [filetype], "attachment": [name], **mail.labels}
        count = 0
        for item in host.parse_attached(name, data) if data else [Skip(path=path, reason="empty")]:
            if isinstance(item, Skip | Failure):
                yield item.model_copy(update={"path": path})
            elif not isinstance(item, Document) or (item.id and self._lasting):
                yield item  # a mail or a chat merges with its other copies
            else:
                count += 1
                own = {
                    "id": f"mail:attachment:{content}:{count}" if self._lasting else None,
                    "source": "/".join(filter(None, ["mail", title, name])) if self._lasting else path,
                    "title": item.title or name,
                    "date": mail.envelope.time or item.date,
                    "wing": WING if self._lasting else "",
                    "extracted": True,
                }
                yield item.model_copy(update=own).with_labels(labels)
