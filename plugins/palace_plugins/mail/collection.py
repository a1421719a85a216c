"""The mail in some files, read in two passes: all the headers, and then a thread at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, KeysView, Sequence
from zipfile import BadZipFile
from zlib import error as InflateError

from palace_core import Document, Entry, Failure, PalaceError, Parsed, Skip
from palace_plugins.mail.attachments import WING, Attachments
from palace_plugins.mail.body import TOO_DEEP, Body
from palace_plugins.mail.conversation import Mail, Spoken, conversation, read_mail, title_of
from palace_plugins.mail.headers import Headers, parse
from palace_plugins.mail.stock import Place, Stock
from palace_plugins.mail.threads import Envelope, Thread, envelope_of, threads_of
from palace_plugins.mail.wording import ENCRYPTED

_FAULTS = (PalaceError, OSError, EOFError, ValueError, RecursionError, BadZipFile, InflateError)
_QUOTED = "a quotation of mail that is stored"
_DELETED = "a deleted mail"


class Collection:
    def __init__(self, files: Iterable[Entry], host: Entry, lasting: bool) -> None:
        """`host` is the entry being parsed. `lasting` gives documents ids, to outlive their files."""
        self._lasting, self._stock = lasting, Stock()
        self._notes: dict[str, list[Skip | Failure]] = {}
        self._attachments = Attachments(lasting)
        self._threads = threads_of([envelope for file in files for envelope in self._scan(file, host)])
        self._positions: dict[str, dict[int, None]] = defaultdict(dict)
        for position, thread in enumerate(self._threads):
            for envelope in thread.envelopes:
                self._positions[envelope.place.file.path][position] = None
        self._read: dict[Thread, list[Spoken]] = {}
        """Threads of which some files have yet to ask for their share."""

    @property
    def unread(self) -> KeysView[str]:
        return self._notes.keys()

    def parse(self, paths: Sequence[str], host: Entry) -> Iterator[Parsed]:
        """What these files hold. The others only complete threads, and vouch for quotations."""
        asked = set(paths)
        notes = [self._notes.pop(path) for path in paths]
        for position in sorted({position for path in paths for position in self._positions[path]}):
            thread = self._threads[position]
            faults: list[Failure] = []
            spoken = self._read.pop(thread, None) or conversation(
                thread, list(self._mails(thread, host, faults))
            )
            if any(envelope.place.file.path in self._notes for envelope in thread.envelopes):
                self._read[thread] = spoken
            for fault in faults:
                self._notes.get(fault.path, notes[0]).append(fault)
            share = [each for each in spoken if any(copy.path in asked for copy in each.copies)]
            yield from self._documents(thread, share, host)
        yield from (note for each in notes for note in each)

    def _scan(self, file: Entry, host: Entry) -> Iterator[Envelope]:
        notes = self._notes[file.path] = []
        deleted = 0
        try:
            for place, head in self._stock.scan(file) if file.size else ():
                try:
                    headers = Headers(parse(head, headers_only=True), host)
                    if _is_deleted(headers) and place.number:
                        deleted += 1
                    else:
                        yield envelope_of(place, headers, self._stock)
                except _FAULTS as error:
                    notes.append(_failure(place, error))
        except _FAULTS as error:
            notes.append(Failure(path=file.path, reason=_reason(error)))
        notes += [Skip(path=file.path, reason=_DELETED, count=deleted)] if deleted else []
        notes += [] if file.size else [Skip(path=file.path, reason="empty")]

    def _mails(self, thread: Thread, host: Entry, faults: list[Failure]) -> Iterator[Mail]:
        for envelope in thread.envelopes:
            try:
                yield read_mail(envelope, self._stock.fetch(envelope.place), host)
            except _FAULTS as error:
                faults.append(_failure(envelope.place, error))

    def _documents(self, thread: Thread, spoken: Sequence[Spoken], host: Entry) -> Iterator[Parsed]:
        if not spoken:
            return
        title, turns = title_of(thread), [each.turn for each in spoken]
        date = min((turn.time for turn in turns if turn.time), default=None)
        document = Document(title=title, date=date, turns=tuple(turns))
        if self._lasting:
            # Shared, since a mailbox that lacks a message's parent may put it in another thread.
            shared = tuple(turn.model_copy(update={"shared": True}) for turn in turns)
            named = {"id": f"mail:{thread.root}", "source": f"mail/{title or thread.root}", "wing": WING}
            document = document.model_copy(update={**named, "turns": shared})
        yield document
        for each in spoken:
            mail = each.copies[0]
            for reason, count in (mail.left_out + Counter({_QUOTED: each.is_trimmed})).items():
                yield Skip(path=mail.path, reason=reason, count=count, part=reason != ENCRYPTED)
            for copy in {
                copy.attached: copy for copy in reversed(each.copies) if copy.has_attachments
            }.values():
                for attachment in Body(parse(self._stock.fetch(copy.envelope.place)), host).attachments:
                    yield from self._attachments.parse(attachment, copy, title, host)


def _is_deleted(headers: Headers) -> bool:
    """Thunderbird sets the bit 8, and keeps the message in the file until it compacts the folder."""
    status = headers.text("x-mozilla-status")
    return len(status) == 4 and status[3] in "89abcdefABCDEF"


def _failure(place: Place, error: Exception) -> Failure:
    which = f"message {place.number}: " if place.number else ""
    return Failure(path=place.file.path, reason=which + _reason(error))


def _reason(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return TOO_DEEP
    return str(error) if isinstance(error, PalaceError) else f"it cannot be read ({error}); export it again"
