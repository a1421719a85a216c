"""Mail as a record that outlives its files, and mail as one file among a project's others."""

from collections.abc import Iterator
from weakref import WeakSet

from palace_core import Entry, Parsed, Skip
from palace_plugins.mail.collection import Collection
from palace_plugins.mail.folders import holds_only_messages, home_of, mail_beside, messages_in
from palace_plugins.mail.recognition import MAILBOX_SUFFIXES, MESSAGE_SUFFIXES, is_mail

_BY_NAME_ALONE = 0.05
"""Below plain text, so that only a mode which reads nothing else reports the file as damaged."""


class MailParser:
    kind = "chats"
    defers = True

    def __init__(self) -> None:
        # A folder is offered only if it is being mined. A file that is mined alone has siblings too, but
        # what they say is not stored.
        self._offered: WeakSet[Entry] = WeakSet()
        self._beside: dict[Entry, Collection] = {}

    def sniff(self, entry: Entry) -> float:
        """Below 0.9, so that a mode which reads only files leaves them to `mail-file`."""
        if not (entry.is_dir or entry.is_archive):
            is_named = entry.suffix in MESSAGE_SUFFIXES | MAILBOX_SUFFIXES
            return 0.85 if is_mail(entry) else _BY_NAME_ALONE if is_named else 0.0
        self._offered.add(entry)
        return 0.85 if holds_only_messages(entry) else 0.0

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        if not (entry.is_dir or entry.is_archive):
            yield from self._collection_with(entry).parse([entry.path], entry)
            return
        listed = list(messages_in(entry))
        yield from (Skip(path=file.path, reason=reason) for file, reason in listed if reason)
        files = [file for file, reason in listed if not reason]
        yield from Collection(files, entry, lasting=True).parse([file.path for file in files], entry)

    def _collection_with(self, file: Entry) -> Collection:
        """A reply in one file may quote another, so the mail of a mixed folder is indexed together."""
        home = home_of(file)
        if home is None or home not in self._offered:
            return Collection([file], file, lasting=True)
        around = list(_folders_up_from(home))
        self._beside = {folder: held for folder, held in self._beside.items() if folder in around}
        if home not in self._beside:
            self._beside[home] = Collection(mail_beside(home), file, lasting=True)
        shared = self._beside[home]
        if len(shared.unread) <= 1:
            del self._beside[home]
        return shared if file.path in shared.unread else Collection([file], file, lasting=True)


class MailFileParser:
    """Each file stands alone, since any other may leave the project."""

    kind = "files"
    defers = True

    def sniff(self, entry: Entry) -> float:
        return 0.6 if is_mail(entry) else 0.0

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        yield from Collection([entry], entry, lasting=False).parse([entry.path], entry)


def _folders_up_from(folder: Entry | None) -> Iterator[Entry]:
    while folder:
        yield folder
        folder = folder.parent
