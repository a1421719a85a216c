import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from palace_core import Document, Failure
from palace_core.testing import ParserConformance
from palace_plugins.mail import stock
from palace_plugins.mail.parser import MailFileParser, MailParser
from palace_plugins.sources.disk import DiskEntry, Walk

PATCH = f"From {'a' * 40} Mon Sep 17 00:00:00 2001\nFrom: Ann <ann@example.org>\nSubject: [PATCH] Sum\n\n+x\n"


@pytest.mark.parametrize("kind", [MailParser, MailFileParser])
class TestConformance(ParserConformance):
    @pytest.fixture
    def parser(self, kind):
        return kind()

    @pytest.fixture
    def samples(self, kind, save, folder, mail):
        first, second = (
            mail(1, "发票什么时候寄出？", Message_ID=None),
            mail(2, "> 发票什么时候寄出？\nMondays."),
        )
        save("Maildir/cur/1.host", second)
        files = [save("a.eml", first), save("Inbox", [first, second])]
        return [*files, folder / "Maildir"] if kind is MailParser else files


def test_mailboxes_merge_in_either_order(make_palace, save, mail, stored):
    mails = [mail(1, "When?"), mail(2, "> When?\nMondays."), mail(3, "Good.", References="<1@example.org>")]
    files = [save("Sent", mails[:2]), save("all.mbox", mails[1:])]
    for order in (files, files[::-1]):
        palace = make_palace()
        for file in order:
            palace.mine(file, mode="convos")

        assert [(d.id, d.text) for d in stored(palace)] == [
            ("mail:1@example.org", "Ann: When?\nAnn: Mondays.\nAnn: Good.\n")
        ]


def test_replies_that_name_each_other_make_one_thread(said, mail):
    assert said(mail(1, "One.", In_Reply_To="<2@example.org>"), mail(2, "Two.")) == ["One.", "Two."]


@pytest.mark.parametrize("headers", [{}, {"Subject": "Invoices", "X_GM_THRID": "17"}])
def test_a_reply_that_names_no_parent_finds_its_thread(said, mail, headers):
    orphan = mail(2, "Two.", In_Reply_To=None, Message_ID=None, **headers)

    assert said(mail(1, "One.", X_GM_THRID="17"), orphan, b"Status: RO\n" + orphan) == ["One.", "Two."]


def test_two_messages_with_one_id_are_both_kept(said, mail):
    assert said(mail(1, "Three."), mail(1, "One."), mail(1, "Three.\n-- \nThe list")) == [
        "Three.\n-- \nThe list",
        "One.",
    ]


def test_a_subject_that_changes_is_kept(said, mail):
    assert said(mail(1, "One."), mail(2, "Two.", Subject="Receipts")) == ["One.", "Receipts\n\nTwo."]


def test_a_line_that_starts_with_from_stays_in_its_message(said, mail):
    body = f"From 9:00 we are open.\nNote: early.\n\n{PATCH.strip()}"

    assert said(mail(1, f">From now on.\n{body}")) == [f"From now on.\n{body}"]


def test_what_thunderbird_deleted_is_reported(palace, save, mail, stored):
    inbox = save(
        "Inbox", [mail(1, "One.", X_Mozilla_Status="0001"), mail(2, "Two.", X_Mozilla_Status="0009")]
    )

    assert palace.mine(inbox, mode="convos").skips_by_reason == {"a deleted mail": 1}
    assert stored()[0].text == "Ann: One.\n"


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    ("names", "folders"),
    [
        (["Maildir/cur/1.host,S=9", "Maildir/.Work.&U9F5aA-/new/2.host"], ["Inbox", "Work/发票"]),
        (["Inbox.mbox/mbox", "Sent.mbox/mbox"], ["Inbox", "Sent"]),
        (["Inbox", "Sent"], ["Inbox", "Sent"]),
    ],
)
def test_a_thread_spans_folders(palace, save, folder, mail, stored, names, folders, zipped):
    for name, message in zip(names, [mail(1, "When?"), mail(2, "> When?\nMondays.")], strict=True):
        save(name, message if "Maildir" in name else [message])
    save("Maildir/dovecot-uidlist", "3 V1 N2")
    save("Maildir/tmp/3.host", "From: half")
    source = shutil.make_archive(str(folder), "zip", folder) if zipped else folder

    assert not palace.mine(source, mode="convos").failures
    assert [(turn.text, *turn.labels["folder"]) for turn in stored()[0].turns] == [
        ("When?", folders[0]),
        ("Mondays.", folders[1]),
    ]


def test_gmails_labels_are_folders(said, mail, stored):
    said(mail(1, "One.", X_Gmail_Labels='Inbox,"Tax, 2025",=?UTF-8?B?5Y+R56Wo?='))

    assert stored()[0].turns[0].labels["folder"] == ("Inbox", "Tax, 2025", "发票")


def test_apples_own_notes_are_no_part_of_a_message(palace, save, mail, stored):
    message = mail(1, "One.")
    palace.mine(save("7.emlx", b"%d   \n%b<?xml?><plist/>" % (len(message), message)), mode="convos")

    assert stored()[0].text == "Ann: One.\n"


def test_patches_and_memos_stay_text(palace, save, folder, stored):
    for name in ("0001-sum.patch", "fix"):
        save(name, PATCH + name)
    for name in ("memo.txt", "new/memo.txt"):
        save(name, f"From: Ann\nTo: all\nDate: today\n\n{name}")
    palace.mine(folder, mode="general")

    assert [document.format.startswith("mail") for document in stored()] == [False] * 4


def test_a_message_past_a_limit_fails_alone(palace, save, mail, stored, monkeypatch):
    monkeypatch.setattr(stock, "MAX_MESSAGE_BYTES", 2**20)
    nested = mail(2, "Content-Type: message/rfc822\n\n" * 2000, Content_Type="message/rfc822")
    inbox = save("Inbox", [mail(1, "One."), nested, mail(3, "x" * 2**20)])

    reasons = [failure.reason for failure in palace.mine(inbox, mode="convos").failures]

    assert [reason.partition(";")[0] for reason in reasons] == [
        "message 2: its parts are nested over 30 deep",
        "message 3: it is over the limit of 1 MB",
    ]
    assert stored()[0].text == "Ann: One.\n"


SCRAPS = [b"\n", b"\xff", b"\0", b"=?", b"?=", b'"', b";", b"*", b"'", b"<", b">", b"--b", b"=", b": ", b"\r"]


@settings(derandomize=True, max_examples=150, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(st.integers(0, 600), st.integers(0, 9), st.sampled_from(SCRAPS)), max_size=8))
def test_a_damaged_message_does_not_cost_the_others(save, folder, mail, edits):
    parts = (
        "--b\nContent-Type: text/plain; charset=gbk; format=flowed\n\nAnn wrote:\n> a \n> b\n--b\n"
        "Content-Disposition: attachment; filename*0*=utf-8''%E5; filename*1=.txt\n"
        "Content-Transfer-Encoding: base64\n\n5Y+R56Wo\n--b--"
    )
    data = mail(2, parts, Subject="=?gbk?B?t6LGsQ==?=", Content_Type="multipart/mixed; boundary=b")
    for at, length, scrap in edits:
        data = data[:at] + scrap + data[at + length :]
    inbox = save("Inbox", [mail(1, "Whole."), data, mail(3, "Sound.")])

    parsed = list(MailParser().parse(DiskEntry(inbox, Walk(folder, None))))

    text = " ".join(turn.text for item in parsed if isinstance(item, Document) for turn in item.turns)
    assert "Whole." in text and "Sound." in text
    assert all(item.reason.startswith("message 2") for item in parsed if isinstance(item, Failure))


@pytest.mark.parametrize("name", ["b.eml", "b.mbox"])
def test_a_file_that_is_mail_in_name_only_fails_alone(palace, save, folder, mail, stored, name):
    save("a.mbox", [mail(1, "Mondays.")])
    save(name, bytes(range(256)))
    (failure,) = palace.mine(folder, mode="convos").failures

    assert failure.path == name and "export it again" in failure.reason
    assert [each.text for each in stored()] == ["Ann: Mondays.\n"]


def test_a_mailbox_that_ends_inside_a_header_is_reported(palace, save, mail):
    whole = save("Inbox", [mail(1, "Mondays."), mail(2, "Agreed.")]).read_bytes()
    report = palace.mine(save("Inbox", whole[: whole.rindex(b"Date:") + 8]), mode="convos")

    assert report.left_out == {"the end of a mail that was cut short": 1}
