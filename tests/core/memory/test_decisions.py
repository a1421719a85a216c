import pytest

from palace_core import NotFoundError, Point, hookimpl
from palace_core.memory.reversals import Choice
from repositories import commit_by, git
from talk import chatgpt, thread

RECORD = "# {0}. {1}\n\n## Status\n\n{2}\n\n## Context\n\n{3}\n\n## Decision\n\n{4}\n"


def texts(quotes):
    return [quote.text for quote in quotes]


@pytest.mark.parametrize(
    ("proposal", "reply"),
    [
        ("I propose that we keep the invoices in Postgres.", "Agreed!"),
        ("Shall we move the nightly build to 3am?", "yes, let's do that"),
        ("How about we drop the legacy importer next sprint?", "Sounds good, do it."),
        ("我建议把订单库迁到 Postgres。", "同意！"),
        ("要不我们把发版改到周四？", "行，就这么办"),
    ],
)
def test_an_accepted_proposal_is_a_decision_by_both(palace, slack, proposal, reply):
    palace.mine(slack([("ana", 0, proposal), ("ben", 0, reply)]), "convos")
    (decision,) = palace.decided()

    assert (decision.text, decision.accepted.text, decision.by) == (proposal, reply, ("ana", "ben"))
    assert decision.date.startswith("2024-05-01") and reply in palace.decisions()[0].text


@pytest.mark.parametrize(
    "said",
    [
        ["We have not decided on a database for the invoices yet."],
        ["Did we decide to keep the invoices in Postgres?"],
        ["We need to decide on the invoice format by Friday."],
        ["数据库用哪个我们还没决定。"],
        ["I propose that we keep the invoices in Postgres."],
        ["I propose that we keep the invoices in Postgres.", "Hmm, not sure. Let me think about it."],
        ["I propose that we keep the invoices in Postgres.", "No, that would be too slow."],
        ["The coffee on the third floor is much better.", "Agreed!"],
    ],
)
def test_what_is_not_settled_is_no_decision(palace, slack, said):
    palace.mine(slack([(name, 0, text) for name, text in zip(("ana", "ben"), said, strict=False)]), "convos")

    assert (palace.decided(), palace.decisions()) == ([], [])


@pytest.mark.parametrize(("reply", "count"), [("Yes, do that.", 1), ("What would that cost?", 0)])
def test_an_assistant_decides_nothing_until_the_user_accepts(palace, project, reply, count):
    offer = (
        "I recommend that we use Redis for the session store. We decided on a one-hour expiry for sessions."
    )
    palace.mine(project(chatgpt(["Where should sessions go?", offer, reply])), "convos")

    assert [decision.by[-1] for decision in palace.decided()] == ["User"] * count


@pytest.mark.parametrize(
    ("said", "why"),
    [
        ("We decided to keep orders in Postgres because two workers write at once.", "because two workers"),
        ("We decided to keep orders in Postgres. SQLite fails when two workers write.", "SQLite fails"),
        ("我们决定订单服务用 Postgres，因为需要跨表事务。", "因为需要跨表事务"),
    ],
)
def test_a_decision_has_its_reason(palace, slack, said, why):
    palace.mine(slack([("ana", 0, said)]), "convos")

    assert palace.decided()[0].why.text.startswith(why)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("We decided to keep sessions in Redis.", "We are moving sessions from Redis to Postgres."),
        ("Let's use Redis for the cache.", "We'll use Memcached instead of Redis."),
        ("We will use Kafka for billing events.", "We decided to use RabbitMQ for billing events."),
        ("We agreed that releases go out on Tuesdays.", "From now on releases go out on Thursdays."),
        ("We chose a timeout of 30 seconds for uploads.", "We changed the upload timeout to 90 seconds."),
        ("We decided to ship the beta to everyone.", "We decided not to ship the beta to everyone."),
        ("We went with Stripe for payments.", "We're dropping Stripe and going with Adyen."),
        ("We decided to use Redis for sessions.", "We will no longer use Redis for sessions."),
        ("我们决定会话存储用 Redis。", "会话存储不用 Redis 了，改用 Postgres。"),
        ("We deploy on Tuesdays only.", "Scrap the Tuesday rule, from now on we deploy any weekday."),
        ("定了，消息推送用极光，原因是接入最快。", "极光到达率太低，不用了，消息推送改用个推。"),
        ("我们决定每周二发布新版本。", "新版本发布改到每周四。"),
    ],
)
def test_a_later_choice_on_the_same_matter_replaces_the_earlier(old, new):
    assert Choice.of(new).replaces(Choice.of(old)) and not Choice.of(new).repeats(Choice.of(old))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("We use Postgres for billing.", "We use Postgres for analytics."),
        ("We use Postgres for billing.", "We use ClickHouse for analytics."),
        ("We use Redis for sessions.", "We are moving the rate limiter from Redis to Memcached."),
        ("Drop support for Python 3.7", "Drop support for Python 3.8"),
        ("Use Python 3.9 to run the linters", "Drop support for Python 3.8"),
        ("Use the app healthcheck for the balancer", "Remove app-postgresql"),
        ("We decided to support Linux.", "We decided to support Windows."),
        ("订单服务用 Postgres。", "日志平台用 ClickHouse。"),
    ],
)
def test_choices_on_different_matters_both_stand(old, new):
    assert not Choice.of(new).replaces(Choice.of(old)) and not Choice.of(new).repeats(Choice.of(old))


def test_a_reversed_decision_names_what_replaced_it_and_leaves_the_summaries(palace, slack):
    first, second = (
        "We decided to keep sessions in Redis.",
        "We decided to move sessions from Redis to Postgres.",
    )
    other = "We agreed that releases go out on Tuesdays only."
    palace.mine(
        slack([("ana", 0, first), ("ben", 1, first), ("ana", 2, other), ("ben", 3, second)]), "convos"
    )
    palace.add("We decided to move sessions from Postgres to Valkey.", "another wing")
    found = palace.decided(wing="slack")

    assert [(each.text, each.replaced_by and each.replaced_by.text) for each in found] == [
        (second, None),
        (other, None),
        (first, second),
    ]
    assert texts(palace.decided("Postgres", wing="slack")) == [second, first]
    assert texts(palace.decided(wing="slack", since="2024-05-02", until="2024-05-03")) == [other]
    assert texts(palace.wake_up("slack").quotes) == [second, other]
    assert [line.text for line in palace.closet("slack", "harbour").lines] == [
        f"ana: {other}",
        f"ben: {second}",
    ]
    assert f"reversed by {found[0].drawer[:8]}" in palace.recall("sessions in Redis", wing="slack").text
    with pytest.raises(NotFoundError, match="slack"):
        palace.decided(wing="slak")


def test_a_topic_finds_the_decision_that_ends_its_thread(palace, slack):
    chatter = [
        ("cy", f"Here is the comparison sheet, part {n}, with many long rows of figures.") for n in range(8)
    ]
    asked = ("ana", "Which payment provider should the checkout get?")
    said = thread(0, asked, *chatter, ("ben", "OK, we decided to go with Adyen."))
    palace.mine(slack([*said, ("ana", 1, "We agreed that releases go out on Tuesdays only.")]), "convos")

    assert texts(palace.decided("payment provider")) == ["OK, we decided to go with Adyen."]
    assert palace.decided("volcanoes") == []


def test_design_records_go_by_their_status(palace, project):
    records = {
        "adr/0001-queue.md": (
            1,
            "Queue",
            "Superseded by ADR 3",
            "Jobs are lost on a crash.",
            "Jobs go on Kafka.",
        ),
        "adr/0002-logs.md": (2, "Logs", "Proposed", "Logs are scattered.", "We will use Loki for logs."),
        "adr/0003-queue.md": (
            3,
            "Queue",
            "Accepted",
            "The cluster costs too much.",
            "A table holds the jobs.",
        ),
    }
    palace.mine(project({path: RECORD.format(*parts) for path, parts in records.items()}))
    found = {
        each.text: (each.why.text, each.replaced_by and each.replaced_by.text) for each in palace.decided()
    }

    assert found == {
        "Jobs go on Kafka.": ("Jobs are lost on a crash.", "A table holds the jobs."),
        "A table holds the jobs.": ("The cluster costs too much.", None),
    }


@pytest.mark.parametrize(("status", "count"), [("已接受", 1), ("已否决", 0), ("待评审", 0)])
def test_a_chinese_design_record_has_its_date(palace, project, status, count):
    record = f"# 配置中心\n\n日期：2026-08-01\n\n## 状态\n\n{status}\n\n## 决策\n\n配置中心使用Nacos。\n"
    palace.mine(project({"adr/1.md": record}))

    assert [(each.text, each.date[:10]) for each in palace.decided()] == [
        ("配置中心使用Nacos。", "2026-08-01")
    ] * count


def test_a_commit_decides_and_a_revert_reverses_until_it_is_reverted(palace, project):
    git(root := project({}), "init", "-q")
    subject, why = "Switch the job queue to RabbitMQ", "The old queue loses jobs when a worker crashes."
    commit_by(root, "Ann", "2024-01-01", f"{subject}\n\n{why}", {"queue/a.py": "1"})
    commit_by(root, "Ann", "2024-01-02", "Add a test for empty carts", {"cart/a.py": "1"})
    commit_by(root, "Ben", "2024-01-03", f'Revert "{subject}"', {"queue/a.py": "2"})
    palace.mine(root, "history")
    (found,) = palace.decided()
    assert (found.text, found.by, found.why.text, found.replaced_by.speaker) == (
        subject,
        ("Ann",),
        why,
        "Ben",
    )

    commit_by(root, "Ann", "2024-01-04", f'Revert "Revert "{subject}""', {"queue/a.py": "1"})
    palace.mine(root, "history")
    assert [each.replaced_by for each in palace.decided()] == [None]


def test_what_the_user_files_as_a_decision_is_one(palace, slack):
    palace.add("Blue tiles.", "home", "decisions", author="Kim")
    palace.mine(slack([("ana", 0, "Adyen then")]), "convos")
    palace.move(palace.drawers(wing="slack")[0].id, room="decisions")

    assert {(each.text, each.by) for each in palace.decided()} == {
        ("Blue tiles.", ("Kim",)),
        ("Adyen then", ("ana",)),
    }


def test_a_sentence_that_fills_two_drawers_is_quoted_whole_until_one_is_forgotten(make_palace, slack):
    class Halves:
        @hookimpl
        def palace_chunk(self, document):
            return [document.text.index("unless")]

    palace, said = (
        make_palace(plugins=[Halves()]),
        "We decided to keep the invoices in Postgres unless it fails.",
    )
    palace.mine(slack([("ana", 0, said)]), "convos")
    first, second = sorted(palace.drawers(), key=lambda drawer: drawer.position)
    assert texts(palace.decided()) == [said]

    palace.forget(second.id)
    assert texts(palace.decided()) == [first.text.removeprefix("ana: ").rstrip() + "…"]


def test_a_forgotten_acceptance_leaves_a_mere_proposal(palace, slack):
    palace.mine(
        slack([("ana", 0, "I propose that we keep the invoices in Postgres."), ("ben", 0, "Agreed!")]),
        "general",
    )
    palace.forget(palace.decided()[0].accepted.drawer)

    assert palace.decided() == []


def test_a_plugin_names_the_points_and_a_bad_one_fails_only_its_file(make_palace, project):
    class Marks:
        @hookimpl
        def palace_find_points(self, document):
            start = document.text.find("!!")
            return [Point(kind="decision", start=start + 3, end=start + 14)] if start >= 0 else []

    files = {"a.md": "Notes.\n\n!! Blue tiles.\n", "b.md": "We decided to sell the boat.", "c.md": "!!"}
    palace = make_palace(plugins=[Marks()])
    report = palace.mine(project(files))

    assert [failure.path for failure in report.failures] == ["c.md"]
    assert texts(palace.decided()) == ["Blue tiles."]
    assert {drawer.source: drawer.notable for drawer in palace.drawers()} == {"a.md": True, "b.md": False}
