import pytest

SEPARATOR = b"From - Sat Mar 01 09:00:00 2025\n"


@pytest.fixture
def mail():
    def write(number, body, **headers):
        """One message. A header's name is written with `_`, and None leaves it out."""
        given = {
            "From": "Ann <ann@example.org>",
            "To": "Bo <bo@example.org>",
            "Subject": "Invoices" if number == 1 else "Re: Invoices",
            "Date": f"{number} Mar 2025 09:00:00 +0800",
            "Message_ID": f"<{number}@example.org>",
            "In_Reply_To": f"<{number - 1}@example.org>" if number > 1 else None,
            **headers,
        }
        fields = (name.replace("_", "-").encode() + b": " + _bytes(v) for name, v in given.items() if v)
        return b"\n".join([*fields, b"", _bytes(body), b""])

    return write


def _bytes(text):
    return text if isinstance(text, bytes) else text.encode()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "post").mkdir()
    return tmp_path / "post"


@pytest.fixture
def save(folder):
    def write(name, content):
        """A list of messages makes a mailbox."""
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        is_mailbox = isinstance(content, list)
        data = b"".join(SEPARATOR + each + b"\n" for each in content) if is_mailbox else _bytes(content)
        (folder / name).write_bytes(data)
        return folder / name

    return write


@pytest.fixture
def stored(palace):
    return lambda of=palace: sorted((each.content for each in of.documents()), key=lambda d: d.source)


@pytest.fixture
def said(palace, save, stored):
    def mine(*mails):
        """The text of each turn of the one thread that these make."""
        assert not palace.mine(save("Inbox", list(mails)), mode="convos").failures
        (thread,) = stored()
        return [turn.text for turn in thread.turns]

    return mine
