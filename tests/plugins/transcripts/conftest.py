import json

import pytest


@pytest.fixture
def write(tmp_path):
    """Writes text, bytes, or records as JSON lines, under one source folder."""

    def write(name, content):
        file = tmp_path / "source" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    return write


@pytest.fixture(scope="session")
def parse():
    """What one parser yields for a file on disk."""
    from palace_core import Scope
    from palace_plugins.sources.folder import FolderSource

    def parse(parser, file, sure=0.9, **settings):
        reader = parser(parser.Settings(**settings)) if hasattr(parser, "Settings") else parser()
        with FolderSource().open(str(file), Scope()) as tree:
            assert reader.sniff(tree.start) >= sure
            return list(reader.parse(tree.start))

    return parse
