import json
import random

import pytest

from talk import chatgpt, thread

ENGLISH = {
    "printer": ["The printer on floor {} jams again", "Is there toner for the printer in room {}?"],
    "vpn": ["My VPN drops every {} minutes", "How do I set up the VPN client, version {}?"],
    "invoices": ["Who approves the invoices over {} euros?", "One of the invoices, number {}, is overdue"],
}
CHINESE = {
    "打印机": ["{}楼的打印机又卡纸了", "打印机没墨了，在{}楼"],
    "报销": ["这个月的报销有{}笔", "报销的单子交给谁？一共{}张"],
    "数据库": ["数据库第{}次连不上了", "谁有数据库的权限？要加{}个人"],
}
REPLIES = ["Let me have a look at that. " * 8, "I will ask around and come back to you shortly. " * 5]


def threads(topics, days):
    chance = random.Random(days.start)
    for day in days:
        name = list(topics)[day % len(topics)]
        opening = chance.choice(topics[name]).format(day)
        stray = f"Unrelated, but also see the {chance.choice(list(topics))} thread."
        yield name, thread(day, ("ana", opening), ("ben", REPLIES[0]), ("ana", REPLIES[1]), ("cy", stray))


def export(slack, made):
    return slack([record for _, records in made for record in records])


def rooms_by_thread(palace):
    found = {}
    for drawer in palace.drawers(limit=10_000):
        found.setdefault(drawer.date[:10], set()).add(drawer.room)
    return [found[day] for day in sorted(found)]


@pytest.mark.parametrize("topics", [ENGLISH, CHINESE], ids=["English", "Chinese"])
def test_init_learns_topics_that_take_whole_threads_and_hold_as_more_is_mined(
    palace, make_palace, slack, cli, topics
):
    first, later = list(threads(topics, range(24))), list(threads(topics, range(24, 36)))
    folder = export(slack, first)
    assert cli("init", folder)[0] == 0
    rules = (folder / "palace.json").read_text("utf-8")
    assert {rule["name"] for rule in json.loads(rules)["rooms"] if rule.get("divides") == "harbour"} == set(
        topics
    )

    palace.mine(folder, "convos")
    (export(slack, first + later) / "palace.json").write_text(rules, "utf-8")
    palace.mine(folder, "convos")
    (fresh := make_palace()).mine(folder, "convos")

    assert rooms_by_thread(palace) == [{name} for name, _ in first + later]
    assert palace.drawers(limit=10_000) == fresh.drawers(limit=10_000)
    assert "a topic of harbour" in palace.explain(palace.drawers()[0].id).room_by


def test_a_topic_takes_only_from_its_room_and_whole_conversations(palace, project):
    rules = [
        {"name": "sourdough", "divides": "cooking", "keywords": ["starter"]},
        {"name": "never", "divides": "travel", "keywords": ["starter"]},
    ]
    bread = [
        "My recipe for baking bread needs a starter. How do I feed it?",
        "Daily. " * 80,
        "And the oven?",
        "Hot.",
    ]
    car = ["My car engine will not turn over. Is it the starter?", "Check the battery."]
    palace.mine(project(chatgpt(bread, car) | {"palace.json": json.dumps({"rooms": rules})}), "convos")

    assert rooms_by_thread(palace) == [{"sourdough"}, {"cars"}]


def test_a_quiet_channel_is_left_whole_and_a_crowded_one_is_pointed_out(palace, slack, cli):
    _, config = palace.propose(export(slack, threads(ENGLISH, range(6))))
    assert [rule.name for rule in config.rooms] == ["harbour"]

    assert "palace init" in cli("mine", "--mode", "convos", export(slack, threads(ENGLISH, range(210))))[1]
