import pytest

FIRST = "Hi Bo,\n\nThe invoices go out on Mondays, and the limit is 1000 a week.\n\nAnn"
OUTLOOK = "From: Ann <ann@example.org>\nSent: Saturday, March 1, 2025 9:00 AM\nTo: Bo\nSubject: Invoices\n\n"
WROTE = "On Sat, Mar 1, 2025 at 9:00 AM Ann <ann@example.org>\nwrote:\n"
REWRAPPED = "> Hi Bo,\n>\n> The invoices go out on\n> Mondays, and the limit is\n> 1000 a week.\n>\n> Ann"


@pytest.mark.parametrize(
    "quotation",
    [
        WROTE + REWRAPPED,
        "> On 1 Mar 2025, at 09:00, Ann <ann@example.org> wrote:\n>\n" + REWRAPPED,
        "在 2025年3月1日 09:00，Ann <ann@example.org> 写道：\n" + REWRAPPED,
        "-----Original Message-----\n" + OUTLOOK + FIRST,
        "________________________________\n" + OUTLOOK + FIRST,
        "-------- 原始邮件 --------\n发件人: Ann\n发送时间: 2025年3月1日(星期六) 上午9:00\n" + FIRST,
    ],
)
def test_a_quotation_of_a_stored_message_is_left_out(said, mail, quotation):
    assert said(mail(1, FIRST), mail(2, f"Agreed.\n\n{quotation}")) == [FIRST, "Agreed."]


def test_a_quotation_in_html_is_left_out(said, mail):
    quoted = FIRST.replace("\n", "<br>")
    page = f'<div>Agreed.</div><div class="gmail_quote">Ann wrote:<blockquote>{quoted}</blockquote></div>'

    assert said(mail(1, FIRST), mail(2, page, Content_Type="text/html")) == [FIRST, "Agreed."]


def test_chinese_is_known_wherever_it_was_wrapped(said, mail):
    reply = "好的。\n\n> 发票在星\n> 期一寄出。"

    assert said(mail(1, "发票在星期一寄出。"), mail(2, reply))[1] == "好的。"


def test_the_only_copy_of_an_absent_message_is_kept_once(said, mail):
    second = f"Agreed.\n\n{WROTE}{REWRAPPED}"
    third = "Good.\n\n" + "\n".join(f"> {line}" for line in second.split("\n"))

    assert said(mail(2, second), mail(3, third)) == [second, "Good."]


@pytest.mark.parametrize(
    "changed", ["the limit is 100", "the limit is -1000 a week.", "The invoices go out on Fridays, and"]
)
def test_a_changed_quotation_is_kept_with_its_attribution(said, mail, changed):
    reply = f"{WROTE}> Hi Bo,\n>\n> {changed}\n\nReally?"

    assert said(mail(1, FIRST), mail(2, reply))[1] == f"{WROTE}\n> {changed}\n\nReally?"


def test_inline_replies_stay(said, mail):
    reply = f"{WROTE}> The invoices go out on Mondays,\nWhy?\n> and the limit is 1000 a week.\nToo low."

    assert said(mail(1, FIRST), mail(2, reply))[1] == "Why?\n\nToo low."


def test_a_short_answer_inside_an_unmarked_quotation_stays(said, mail):
    questions = ["Shall the invoices go out on Mondays from now on?", "Is the limit still a thousand a week?"]
    reply = f"See below.\n\n{OUTLOOK}{questions[0]}\n\nYes.\n\n{questions[1]}"
    first = "Yes. I have two questions.\n\n" + "\n\n".join(questions)

    assert said(mail(1, first), mail(2, reply))[1].endswith("Subject: Invoices\n\nYes.")


def test_a_sentence_that_ends_like_an_attribution_stays(said, mail):
    line = "No. On Sat at 9:00 Ann wrote:"

    assert said(mail(1, FIRST), mail(2, f"{line}\n{REWRAPPED}"))[1] == line


def test_a_reply_with_a_slow_clock_follows_what_it_answers(said, mail):
    early = mail(2, f"Agreed.\n{REWRAPPED}", Date="1 Mar 2025 08:00:00 +0800")

    assert said(early, mail(1, FIRST)) == [FIRST, "Agreed."]


@pytest.mark.parametrize("other", [None, "notes.md"])
@pytest.mark.parametrize("mode", ["convos", "general"])
def test_a_sibling_file_vouches_for_a_quotation(palace, save, folder, mail, stored, mode, other):
    save("a.eml", mail(3, "Good.\n\n> Agreed."))
    save("b.eml", mail(2, f"Agreed.\n\n{REWRAPPED}"))
    save("c.eml", mail(1, FIRST))
    if other:
        save(other, "Lunch is at noon.")
    palace.mine(folder, mode=mode)

    assert [turn.text for turn in stored()[0].turns] == [FIRST, "Agreed.", "Good."]
    assert not palace.mine(folder, mode=mode).changed


def test_a_sibling_that_is_not_mined_vouches_for_nothing(palace, save, folder, mail, stored):
    save("a.eml", mail(1, FIRST))
    reply = save("b.eml", mail(2, f"Agreed.\n\n{REWRAPPED}"))

    palace.mine(reply, mode="convos")
    assert "1000 a week" in stored()[0].text

    palace.mine(folder, mode="convos")
    palace.mine(reply, mode="convos")
    assert [turn.text for turn in stored()[0].turns] == [FIRST, "Agreed."]


def test_in_a_project_each_file_keeps_its_quotations_and_leaves_with_its_file(
    palace, save, folder, mail, stored
):
    first = save("a.eml", mail(1, FIRST))
    save("b.eml", mail(2, f"Agreed.\n\n{REWRAPPED}"))
    palace.mine(folder)
    first.unlink()

    assert palace.mine(folder).removed == 1
    assert [(d.source, d.format, d.text) for d in stored()] == [
        ("b.eml", "mail-file", f"Ann: Agreed.\n\n{REWRAPPED}\n")
    ]
