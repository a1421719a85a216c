"""How parsers share the work: files inside files, and formats that two of them claim."""

import pytest

from contents import all_text
from palace_core import Document, hookimpl


class Envelope:
    """Its first line names the file that the rest is."""

    kind = "files"
    fingerprint = "1"

    def sniff(self, entry):
        return 0.8 if entry.suffix == ".envelope" else 0

    def parse(self, entry):
        name, _, data = entry.read_bytes().partition(b"\n")
        for item in entry.parse_attached(name.decode(), data):
            yield Document(text=f"{self.fingerprint}: {item.text}") if isinstance(item, Document) else item


def plugin_of(parser):
    class Plugin:
        @hookimpl
        def palace_register(self, registry):
            registry.add_parser("own", parser)

    return Plugin()


def test_an_attachment_goes_to_the_parser_of_its_format(make_palace, project):
    palace = make_palace(plugins=[plugin_of(Envelope)])
    files = {
        "a.envelope": "a.html\n<p>10<sup>6</sup> cells",
        "b.envelope": "b.docx\nnot a zip",
        "c.envelope": "d.envelope\n" * 9,
        "e.envelope": "id_rsa\nnever stored",
    }
    report = palace.mine(project(files))

    assert all_text(palace).strip() == "1: 10⁶ cells"
    reasons = {failure.path.split("/")[1]: failure.reason for failure in report.failures}
    assert "Word document" in reasons["b.docx"] and "nested" in reasons["d.envelope"]


def test_a_new_fingerprint_has_the_files_read_again(make_palace, project, monkeypatch):
    root = project({"a.envelope": "a.txt\nWords."})
    palace = make_palace(plugins=[plugin_of(Envelope)])
    palace.mine(root)
    monkeypatch.setattr(Envelope, "fingerprint", "2")
    palace.mine(root)
    assert all_text(palace).strip() == "2: Words."


@pytest.mark.parametrize(
    ("name", "content", "sure", "mode"),
    [
        ("a.csv", "a,b\n1,2\n", 0.2, "projects"),
        ("a.xlsx", "a,b\n", 0.75, "projects"),
        ("a.png", "a", 0.72, "projects"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\nHello\n", 0.5, "convos"),
        ("a.eml", "From: a@example.org\nTo: b@example.org\nSubject: Hi\n\nHello\n", 0.7, "convos"),
    ],
)
def test_a_plugin_keeps_a_format_that_palace_has_since_learnt(
    make_palace, project, name, content, sure, mode
):
    class Own:
        kind = "chats" if mode == "convos" else "files"

        def sniff(self, entry):
            return sure if entry.name == name else 0

        def parse(self, entry):
            yield Document(text="Read by the plugin.")

    palace = make_palace(plugins=[plugin_of(Own)])
    palace.mine(project({name: content}), mode)
    assert all_text(palace).strip() == "Read by the plugin."
