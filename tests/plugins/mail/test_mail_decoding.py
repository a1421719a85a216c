import base64
from email.message import EmailMessage

import pytest


def word(text, encoding, label=None):
    return f"=?{label or encoding}?B?{base64.b64encode(text.encode(encoding)).decode()}?="


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (word("喆的发票", "gbk", "gb2312") + "\n =?utf-8?q?_caf=C3=A9?= 和 more", "喆的发票 café 和 more"),
        (word("谢谢", "gbk", "gb2312"), "谢谢"),
        (word("會議", "big5"), "會議"),
        (word("会議", "iso-2022-jp"), "会議"),
        ("=?utf-8?q?=E5=8F?=\n =?UTF-8?q?=91=E7=A5=A8?=", "发票"),
        ("明天的发票".encode("gbk"), "明天的发票"),
        ("回复：Re: [ops] RE: 发票", "[ops] 发票"),
    ],
)
def test_a_subject_is_decoded(said, mail, stored, written, meant):
    said(mail(1, "Hello.", Subject=written, Content_Type="text/plain; charset=gb2312"))

    assert stored()[0].title == meant


def test_people_become_the_speaker_and_labels(said, mail, stored):
    to = '"Li, Bo" <Bo@example.org>, cy@example.org (Cy)'
    sender = "=?iso-8859-1?Q?M=FCller=2C_Jo?= <jo@example.org>"
    said(mail(1, "Hello.", From=sender, To=to, Cc="di@example.org", List_Id="Ops <ops.example.org>"))

    (turn,) = stored()[0].turns
    assert (turn.speaker, turn.time.isoformat()) == ("Müller, Jo", "2025-03-01T01:00:00+00:00")
    assert turn.labels == {
        "from": ("jo@example.org",),
        "to": ("bo@example.org", "cy@example.org"),
        "cc": ("di@example.org",),
        "subject": ("Invoices",),
        "list": ("ops.example.org",),
        "folder": ("Inbox",),
    }


@pytest.mark.parametrize(
    ("label", "encoding"),
    [
        ("gb2312", "gbk"),
        ("iso-2022-jp", "iso-2022-jp"),
        ("hz-gb-2312", "hz"),
        ("us-ascii", "gbk"),
        ("x", "utf-8"),
    ],
)
def test_a_body_is_read_in_its_charset(said, mail, label, encoding):
    text = "我在北京的公司工作，明天下午三点到上海。"
    code = base64.encodebytes(text.encode(encoding))
    kind = f"text/plain; charset={label}"

    assert said(mail(1, code, Content_Type=kind, Content_Transfer_Encoding="Base64 ")) == [text]


def test_flowed_lines_are_joined(said, mail):
    body = "发票在星期一 \n寄出。\n> one  \n> two\n From me\n-- \nAnn"
    kind = "text/plain; format=flowed; delsp=yes"

    assert said(mail(1, body, Content_Type=kind)) == ["发票在星期一寄出。\n> one two\nFrom me\n-- \nAnn"]


@pytest.mark.parametrize(
    ("plain", "meant"),
    [
        ("Net thirty days, as agreed.", "Net thirty days, as agreed."),
        ("See HTML.", "Net 30 days, as agreed before."),
    ],
)
def test_one_alternative_is_kept(said, plain, meant):
    message = EmailMessage()
    message["From"] = "ann@example.org"
    message.set_content(plain, cte="quoted-printable")
    message.add_alternative("<p>Net <b>30</b> days, as agreed before.</p>", subtype="html")

    assert said(message.as_bytes()) == [meant]


def test_the_charset_of_the_part_outranks_that_of_its_html(said, mail):
    page = '<meta charset="iso-8859-1"><title>x</title><style>p {}</style><p>发票 &amp; 收据</p>'.encode(
        "gbk"
    )

    assert said(mail(1, page, Content_Type="text/html; charset=gbk")) == ["发票 & 收据"]


@pytest.mark.parametrize("encoding", ["8bit", "base64"])
def test_a_forwarded_message_is_part_of_the_turn(said, mail, encoding):
    inner = mail(1, "Thirty days net.", To=None, Date=None)
    inner = base64.encodebytes(inner) if encoding == "base64" else inner
    head = f"--b\n\nSee below.\n--b\nContent-Type: message/rfc822\nContent-Transfer-Encoding: {encoding}\n\n"

    assert said(mail(1, head.encode() + inner + b"\n--b--", Content_Type="multipart/mixed; boundary=b")) == [
        "See below.\n\nFrom: Ann <ann@example.org>\nSubject: Invoices\n\nThirty days net."
    ]


def test_signed_mail_loses_only_its_signature(said, mail):
    parts = "--b\n\nApproved.\n--b\nContent-Type: application/pgp-signature\n\niQEz\n--b--"
    inline = (
        "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n- - Paid.\n"
        "-----BEGIN PGP SIGNATURE-----\n\niQEz\n-----END PGP SIGNATURE-----"
    )
    signed = mail(1, parts, Content_Type="multipart/signed; boundary=b")

    assert said(signed, mail(2, inline)) == ["Approved.", "- Paid."]


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("multipart/encrypted; boundary=b", "--b\n\nhQEM\n--b--"),
        ("application/pkcs7-mime; smime-type=enveloped-data", "hQEM"),
        ("text/plain", "-----BEGIN PGP MESSAGE-----\n\nhQEM\n-----END PGP MESSAGE-----"),
    ],
)
def test_encrypted_mail_is_reported_and_keeps_its_subject(palace, save, mail, stored, kind, body):
    (skip,) = palace.mine(save("a.eml", mail(1, body, Content_Type=kind)), mode="convos").skips

    assert skip.reason.startswith("encrypted mail")
    assert stored()[0].text == "Ann: Invoices\n"
