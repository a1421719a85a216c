from email.message import EmailMessage

import pytest


@pytest.mark.parametrize("more", ["", " Thanks." * 60])
@pytest.mark.parametrize(
    ("html", "seen"),
    [
        ("It costs <s>40</s> 30.", "It costs ~~40~~ 30."),
        ('It costs <b style="text-decoration: line-through">40</b> 30.', "It costs ~~40~~ 30."),
        ("<del><blockquote>It costs 40.</blockquote></del>30.", "> ~~It costs 40.~~\n\n30."),
        ("<style>.old{text-decoration:line-through}</style>It is 40 30.", "It costs 40 30."),
    ],
)
def test_the_html_body_is_kept_if_it_strikes_something_out(palace, project, html, seen, more):
    mail = EmailMessage()
    mail["From"], mail["Subject"], mail["Message-ID"] = "ann@example.org", "Price", "<1@example.org>"
    mail.set_content(f"It costs 40 30.{more}")
    mail.add_alternative(html + more, subtype="html")

    palace.mine(project({"a.eml": mail.as_bytes()}), "convos")

    assert any(seen in hit.text for hit in palace.search("costs"))
