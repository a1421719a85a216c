import base64
from email.message import EmailMessage

import pytest
from palace_plugin_mbox.parser import MboxParser

from palace_core.testing import ParserConformance

pytest_plugins = ["palace_core.testing"]


def mail(number, body, **headers):
    """One message. A header's name is written with `_`, and None leaves it out."""
    given = {
        "From": "Ann <ann@example.org>",
        "Subject": "Re: Invoices",
        "Date": f"{number} Mar 2025 09:00:00 +0800",
        "Message_ID": f"<{number}@example.org>",
        **headers,
    }
    lines = [f"{name.replace('_', '-')}: {value}\n" for name, value in given.items() if value]
    return "".join(lines).encode() + b"\n" + (body if isinstance(body, bytes) else body.encode()) + b"\n"


QUESTION = mail(1, "When do they go out?", Subject="Invoices")
ANSWER = mail(2, "On Mondays. 星期一。", From="bo@example.org", In_Reply_To="<1@example.org>")
THANKS = mail(3, "Thank you.", In_Reply_To="<2@example.org>")
LATER = mail(4, "Now on Fridays.", References="<1@example.org>\n <2@example.org>")
LUNCH = mail(5, "Noodles at noon?", Subject="Lunch")


@pytest.fixture
def mailbox(tmp_path):
    def write(*mails, name="Inbox"):
        separator = b"From - Sat Mar 01 09:00:00 2025\n"
        (tmp_path / name).write_bytes(b"".join(separator + raw + b"\n" for raw in mails))
        return tmp_path / name

    return write


@pytest.fixture
def mined(palace, mailbox):
    def mine(*mails):
        palace.mine(mailbox(*mails), mode="convos")
        return [stored.content for stored in palace.documents()]

    return mine


class TestConformance(ParserConformance):
    @pytest.fixture
    def parser(self):
        return MboxParser()

    @pytest.fixture
    def samples(self, mailbox):
        return [mailbox(QUESTION, ANSWER, LUNCH)]


def test_a_thread_is_one_document_in_order_of_time(mined):
    invoices, lunch = mined(LATER, LUNCH, THANKS, ANSWER, QUESTION, ANSWER)

    assert (invoices.title, lunch.title) == ("Invoices", "Lunch")
    assert invoices.date.isoformat() == "2025-03-01T01:00:00+00:00"
    assert invoices.text == (
        "Ann: Invoices\n\nWhen do they go out?\nbo@example.org: On Mondays. 星期一。\n"
        "Ann: Thank you.\nAnn: Now on Fridays.\n"
    )


def test_mailboxes_merge_in_either_order(make_palace, mailbox):
    files = [mailbox(QUESTION, LATER, name="Sent"), mailbox(ANSWER, LATER, name="takeout.mbox")]
    results = []
    for order in (files, files[::-1]):
        palace = make_palace()
        for file in order:
            palace.mine(file, mode="convos")
        results.append([(stored.id, [d.id for d in stored.drawers]) for stored in palace.documents()])

    assert len(results[0]) == 1
    assert results[0] == results[1]


def test_a_message_without_an_id_is_known_again(palace, mailbox):
    bare = mail(1, "No id here.", Message_ID=None, Date="some day")
    palace.mine(mailbox(bare), mode="convos")
    report = palace.mine(mailbox(LUNCH, bare, name="Copy"), mode="convos")

    assert (report.added, report.unchanged) == (1, 1)


def test_replies_that_refer_to_each_other_end(mined):
    (thread,) = mined(mail(1, "One.", In_Reply_To="<2@example.org>"), ANSWER)

    assert len(thread.turns) == 2


def test_encoded_headers_are_decoded(mined):
    word = base64.b64encode("喆的发票".encode("gbk")).decode()  # 喆 is not in GB2312 proper
    subject = f"=?gb2312?B?{word}?=\n =?utf-8?q?_caf=C3=A9?= 和 more"
    (thread,) = mined(
        mail(1, "Hello.", Subject=subject, From="=?iso-8859-1?Q?M=FCller=2C_Jo?= <j@example.org>")
    )

    assert (thread.title, thread.turns[0].speaker) == ("喆的发票 café 和 more", "Müller, Jo")


@pytest.mark.parametrize(
    ("label", "encoding"),
    [("gb2312", "gbk"), ("iso-2022-jp", "iso-2022-jp"), ("utf-8", "gbk"), ("x-odd", "utf-8"), ("", "gbk")],
)
def test_each_part_has_its_own_charset(mined, label, encoding):
    text = "我在北京的公司工作，明天下午三点到上海。"
    odd = mail(1, text.encode(encoding), Content_Type=f"text/plain; charset={label}")
    (thread,) = mined(odd, ANSWER)

    assert [turn.text for turn in thread.turns] == [text, "On Mondays. 星期一。"]


def test_the_plain_body_and_a_forward_are_kept_and_attachments_counted(palace, mailbox):
    message, forwarded = EmailMessage(), EmailMessage()
    forwarded["From"], forwarded["Subject"] = "cy@example.org", "Terms"
    forwarded.set_content("Thirty days net.", cte="quoted-printable")
    message.set_content("Plain wörds.", cte="base64")
    message.add_alternative("<p>Marked up.</p>", subtype="html")
    message.add_attachment(b"%PDF", maintype="application", subtype="pdf", filename="a.pdf")
    message.add_attachment(forwarded)

    report = palace.mine(mailbox(message.as_bytes()), mode="convos")

    (stored,) = palace.documents()
    assert stored.content.text == "Plain wörds.\n\nFrom: cy@example.org\nSubject: Terms\n\nThirty days net.\n"
    assert report.left_out == {"an attachment": 1}


def test_html_alone_is_reduced_to_its_text(mined):
    html = "<style>p {color: red}</style><p>Fish &amp; <b>chips</b></p>then<br>tea"
    (thread,) = mined(mail(1, html, Content_Type="text/html"))

    assert thread.turns[0].text == "Fish & chips\nthen\ntea"


def test_a_line_that_starts_with_from_stays_in_its_message(mined):
    (thread,) = mined(mail(1, "Note:\n\n>From now on.\n\nFrom 9:00 we are open.\n>>From a quote."))

    assert thread.turns[0].text == "Note:\n\nFrom now on.\n\nFrom 9:00 we are open.\n>From a quote."


@pytest.mark.parametrize(
    "rest", [b"", b"17@xxx Mon Feb 19 10:01:02 +0000 2024", b"a at b.org  Tue Mar  4 09:00 2025"]
)
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_each_mailers_separator_is_known(palace, tmp_path, rest, line_end):
    raw = b"".join(b"From " + rest + b"\n" + message for message in (QUESTION, LUNCH))
    (tmp_path / "Inbox").write_bytes(raw.replace(b"\n", line_end))

    assert palace.mine(tmp_path / "Inbox", mode="convos").added == 2


def test_another_file_forced_on_it_is_refused(palace, tmp_path):
    (tmp_path / "notes.txt").write_text("Not mail.")

    (failure,) = palace.mine(tmp_path / "notes.txt", mode="convos", format="mbox").failures
    assert "not an mbox" in failure.reason
