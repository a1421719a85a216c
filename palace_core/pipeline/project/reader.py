"""Lists a tree, finds each entry's parser, and runs it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from palace_core.api.entry import Entry
from palace_core.api.errors import PalaceError, PluginError, describe
from palace_core.api.model import Document, Failure, Parsed, Skip
from palace_core.api.protocols import Miner, Parser
from palace_core.host.blame import blamed
from palace_core.host.plugins import Plugins, Registration
from palace_core.pipeline.project.exclusions import KEY_FILE, Exclusions
from palace_core.secrets import is_key_file

_SURE = 0.9
_MAX_DEPTH = 100
_MAX_ATTACHED_DEPTH = 5


@dataclass
class Reader:
    plugins: Plugins
    miner: Miner
    forced: str | None
    masks_secrets: bool
    fitting_modes: set[str] = field(default_factory=set)
    """The modes that would read what this one passed over."""
    left_to_other_modes: set[str] = field(default_factory=set)
    """The paths of all that."""

    def __post_init__(self) -> None:
        self.chain = (
            [self.plugins.find("parser", self.forced)] if self.forced else self.plugins.added("parser")
        )
        self._parsers: list[tuple[Registration, Parser]] = []

    def listing(self, entry: Entry, rules: Exclusions, depth: int = 0) -> Iterator[Entry | Skip | Failure]:
        """The files to read and the folders that a parser claims whole, and what is left out."""
        path = entry.path or "."
        if reason := entry.skip or rules.reason(entry):
            yield Skip(path=path, reason=reason)
        elif not (entry.is_dir or (entry.is_archive and (self.miner.archives or not depth))):
            yield entry
        elif depth > _MAX_DEPTH:
            yield Failure(
                path=path, reason=f"folders are nested over {_MAX_DEPTH} deep; mine this one itself"
            )
        else:
            try:
                children, claim = entry.children(), self.parser_for(entry)
                if isinstance(claim, Registration):
                    rules.hide_in(entry, _MAX_DEPTH - depth)
                elif not claim:
                    rules = rules.inside(entry)
            except (PalaceError, OSError) as error:
                yield Failure(path=path, reason=describe(error))
                return
            if claim:
                yield claim if isinstance(claim, Skip) else entry
            for child in () if claim else children:
                yield from self.listing(child, rules, depth + 1)

    def best_kind(self, entry: Entry) -> str:
        """The kind of the surest parser for an entry, whatever the mode."""
        return max(((sure, kind) for sure, kind, _ in self._sniffed(entry)), default=(0, ""))[1]

    def _sniffed(self, entry: Entry) -> Iterator[tuple[float, str, Registration]]:
        for added in self.plugins.added("parser"):
            with suppress(PalaceError), blamed(added.plugin, f"to sniff {entry.path}"):
                parser = self.plugins.make("parser", added.name)
                yield float(parser.sniff(entry)), str(parser.kind), added

    def parser_for(self, entry: Entry) -> Registration | Skip | None:
        """The surest parser of this mode; a skip if the entry is for another mode; else None."""
        if not self._parsers:
            self._parsers = [(added, self.plugins.make("parser", added.name)) for added in self.chain]
        if self.forced and not (entry.is_dir or entry.is_archive):
            return self.chain[0]
        ours: list[tuple[float, Registration]] = []
        others: list[tuple[float, Registration]] = []
        for added, parser in self._parsers:
            with blamed(added.plugin, f"to sniff {entry.path}"):
                if (confidence := float(parser.sniff(entry))) > 0:
                    (ours if self.forced or parser.kind in self.miner.reads else others).append(
                        (confidence, added)
                    )
        best, other = (max(found, key=lambda pair: pair[0], default=None) for found in (ours, others))
        if other and (
            other[0] >= _SURE and other[0] > best[0] if best else other[0] >= _SURE or not entry.is_dir
        ):
            mode = self._mode_for(other[1])
            self.fitting_modes.add(mode)
            self.left_to_other_modes.add(entry.path or ".")
            what = f'the format "{other[1].name}"' if other[0] >= _SURE else "not a format of this mode"
            return Skip(path=entry.path or ".", reason=f"{what}; --mode {mode} reads it")
        return best[1] if best else None

    def _mode_for(self, parser: Registration) -> str:
        kind = self.plugins.make("parser", parser.name).kind
        miners = [
            (added.name, self.plugins.make("miner", added.name)) for added in self.plugins.added("miner")
        ]
        return min(((len(m.reads), name) for name, m in miners if kind in m.reads), default=(0, kind))[1]

    def parse(self, entry: Entry, added: Registration, depth: int = 0) -> Iterator[Parsed]:
        """Whatever the parser raises becomes a failure of this entry alone."""
        path = entry.path or "."
        entry._parse_inner = partial(self._parse_attached, depth + 1)
        try:
            for item in self.plugins.make("parser", added.name).parse(entry):
                if not isinstance(item, Parsed):
                    raise PluginError(f"{added.plugin.label} yielded {type(item).__name__}, not a Document")
                named = (
                    {"format": added.name, "source": item.source or path}
                    if isinstance(item, Document)
                    else {}
                )
                yield item.model_copy(update=named)
        except (PalaceError, OSError) as error:
            yield Failure(path=path, reason=describe(error))
        except (Exception, SystemExit) as error:
            reason = f'the parser "{added.name}" of {added.plugin.label} failed: {describe(error)}'
            yield Failure(path=path, reason=f"{reason}; check the file, or exclude it")

    def _parse_attached(self, depth: int, entry: Entry) -> Iterator[Parsed]:
        sure, _, added = max(self._sniffed(entry), key=lambda found: found[0], default=(0, "", None))
        if depth > _MAX_ATTACHED_DEPTH:
            reason = f"attachments are nested over {_MAX_ATTACHED_DEPTH} deep; save this one as a file"
            yield Failure(path=entry.path, reason=reason)
        elif self.masks_secrets and is_key_file(entry.name):
            yield Skip(path=entry.path, reason=KEY_FILE)
        elif sure and added:
            yield from self.parse(entry, added, depth)
        else:
            yield Skip(path=entry.path, reason="no parser reads this format")
