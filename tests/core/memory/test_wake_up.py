import pytest

from repositories import commit_by, git
from talk import chatgpt

README = """# Shop

[![build](https://example.org/b.svg)](https://example.org)

Shop is a small web store for paint. It has a cart.

## Developing

```sh
$ uv sync
$ uv run pytest -q  # about a minute
```
"""


def lines(woken):
    return [line.rpartition(" [")[0][2:] for line in woken.text.splitlines() if line.startswith("- ")]


def test_a_repository_wakes_up_with_what_it_is_its_commands_and_its_latest_decisions(palace, project):
    git(root := project({}), "init", "-q")
    commit_by(
        root,
        "Ann",
        "2024-01-01",
        "Add a cart",
        {"README.md": README, "vendor/README.md": "Lib is a lib of things."},
    )
    commit_by(root, "Ann", "2024-02-01", "Drop support for Python 3.9", {"cart.py": "1"})
    commit_by(root, "Ann", "2024-03-01", "Fix a typo", {"cart.py": "2"})
    palace.mine(root)
    palace.mine(root, "history")
    woken = palace.wake_up("shop")

    assert lines(woken) == [
        "Shop is a small web store for paint.",
        "Build: uv sync",
        "Test: uv run pytest -q",
        "Drop support for Python 3.9",
    ]
    for quote in woken.quotes:
        assert quote.text in palace.show(quote.drawer).drawer.text and f"[{quote.drawer[:6]}]" in woken.text


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "package.json",
            '{\n "description": "A store for paint",\n "scripts": {\n  "test": "mocha"\n }\n}',
            "mocha",
        ),
        ("Makefile", "test: build\n\tgo vet ./...\n", "Test in Makefile: test: build go vet ./..."),
        (".github/workflows/ci.yml", "steps:\n  - run: cargo test --all\n", "Test: cargo test --all"),
        ("CONTRIBUTING.md", "Please make sure to run `./gradlew check` first.\n", "Test: ./gradlew check"),
        ("README.md", "A tool for [paint][1] shops.\n\n[Install the tool now](INSTALL.md).\n", "A tool for"),
        ("README.md", "# 商店\n\n商店是一个卖油漆的小网站。\n", "商店是一个卖油漆的小网站。"),
    ],
)
def test_each_usual_place_tells_of_the_project(palace, project, name, text, expected):
    palace.mine(project({name: text}))

    assert expected in palace.wake_up("shop").text


def test_transcripts_wake_up_with_standing_instructions_and_the_last_conversation(palace, project):
    first = [
        "From now on, always write the tests before the code.",
        "Understood.",
        "Rename this variable.",
        "Done.",
    ]
    last = [
        "Add a retry loop to the invoice uploader.",
        "I've added the retry loop to the invoice uploader.",
        "ok",
    ]
    palace.mine(project(chatgpt(first, ["以后提交信息都用中文写。", "好的。"], last)), "convos")

    assert [quote.text for quote in palace.wake_up().quotes] == [
        "以后提交信息都用中文写。",
        first[0],
        *last[:2],
    ]


def test_a_teams_chat_gives_decisions_and_no_filler(palace, slack):
    chatter = [
        "morning all",
        "I really love the new coffee machine in the kitchen.",
        "ok, let's go with that",
        "lol",
    ]
    joined = {"user": "ana", "ts": "1714564000.000100", "subtype": "channel_join", "text": "<@ana>"}
    palace.mine(slack([joined, *(("ana", day, text) for day, text in enumerate(chatter))]), "convos")
    assert palace.facts.stats().facts and palace.wake_up("slack").text == ""

    palace.mine(slack([("ben", 9, "We decided to keep sessions in Redis.")]), "convos")
    assert lines(palace.wake_up("slack")) == ["We decided to keep sessions in Redis."]


def test_a_wing_holds_nothing_of_another(palace, project, slack):
    palace.mine(project({"README.md": README}))
    palace.mine(slack([("ben", 0, "We decided to keep sessions in Redis.")]), "convos")
    palace.mine(project(chatgpt(["Always answer in short plain sentences.", "I will."]), "chats"), "convos")
    note = palace.add("The pond needs a new pump.", "garden")
    palace.facts.add("pond", "holds", "carp", drawer=note.id)
    palace.facts.add("garden", "faces", "south")
    palace.facts.add("shop", "sells", "paint")

    for wing, own in {
        "shop": "paint",
        "slack": "Redis",
        "chatgpt": "plain",
        "garden": "pump carp south",
    }.items():
        told = {
            word
            for word in ("paint", "Redis", "plain", "pump", "carp", "south")
            if word in palace.wake_up(wing).text
        }
        assert told == set(own.split())
