import io
from importlib import import_module

import pytest

from palace_core import Entry
from palace_plugins import files


class Held(Entry):
    def __init__(self, path, content):
        self.content = content if isinstance(content, bytes) else content.encode()
        super().__init__(path, size=len(self.content))

    def open(self):
        return io.BytesIO(self.content)


class Reader:
    """Gives a file to the surest parser, as a mine does."""

    def __init__(self):
        self.parsers = {}
        files.palace_register(self)

    def add_parser(self, name, target):
        module, _, attribute = target.partition(":")
        parser = getattr(import_module(module), attribute)
        self.parsers[name] = parser(parser.Settings()) if hasattr(parser, "Settings") else parser()

    def add_hooks(self, name, target):
        pass

    def format(self, path, content):
        entry = Held(path, content)
        return max(self.parsers, key=lambda name: self.parsers[name].sniff(entry))

    def __call__(self, path, content, parser=None):
        return list((parser or self.parsers[self.format(path, content)]).parse(Held(path, content)))

    def sections(self, path, content):
        """Each section's heading and first line."""
        document = self(path, content)[0]
        return [(s.heading, document.text[s.start :].split("\n")[0].strip()) for s in document.sections]


@pytest.fixture(scope="session")
def read():
    yield (reader := Reader())
    reader.parsers["pdf"].shutdown()
