import pytest

from palace_core import Miner, Model, hookimpl

KEY = "ghp_" + "aB3dE5fG7h" * 3 + "J9kL1m"


def filed(make_palace, project, *plugins, mode="projects"):
    palace = make_palace(plugins=plugins)
    assert palace.mine(project({"billing/terms.md": "Invoices go out on Mondays."}), mode).failures == []
    return palace.explain("billing/terms.md")


def test_specname_names_the_hook_so_that_one_file_can_have_two(make_palace, project):
    class Two:
        @hookimpl(specname="palace_classify_room", tryfirst=True)
        def palace_by_day(self, chunk):
            return "week" if "Fridays" in chunk.text else None

        @hookimpl(specname="palace_classify_room")
        def by_money(self, chunk):
            return "money" if "Invoices" in chunk.text else None

    assert filed(make_palace, project, Two()).drawer.room == "money"


def test_tryfirst_and_trylast_outrank_the_order_given(make_palace, project):
    class Last:
        @hookimpl(trylast=True)
        def palace_classify_room(self):
            return "last"

    class Plain:
        @hookimpl
        def palace_classify_room(self):
            return "plain"

    class First:
        @hookimpl(tryfirst=True)
        def palace_classify_room(self):
            return "first"

    assert filed(make_palace, project, Last(), Plain(), First()).drawer.room == "first"
    assert filed(make_palace, project, Last()).drawer.room == "billing"


def test_a_wrapper_changes_what_the_others_answered(make_palace, project):
    class Prefix:
        @hookimpl(wrapper=True)
        def palace_classify_room(self):
            answer = yield
            return f"old-{getattr(answer, 'name', answer)}"

    assert filed(make_palace, project, Prefix()).drawer.room == "old-billing"


def test_a_modes_own_hooks_run_in_that_mode_alone(make_palace, project):
    class Kitchen:
        @hookimpl
        def palace_classify_room(self):
            return "kitchen"

    class Recipes:
        @hookimpl
        def palace_register(self, registry):
            registry.add_miner("recipes", Miner(reads=("files",), hooks=("kitchen",)))
            registry.add_hooks("kitchen", Kitchen, everywhere=False)

    assert filed(make_palace, project, Recipes(), mode="recipes").drawer.room == "kitchen"
    assert filed(make_palace, project, Recipes()).drawer.room == "billing"


def test_configure_reaches_a_part_that_was_taken_before(palace):
    facts = palace.facts
    assert KEY not in facts.add("bot", "signs with", KEY).fact.object
    palace.configure("mask_secrets", False)
    assert facts.add("robot", "signs with", KEY).fact.object == KEY == palace.add(KEY, "keys").text


@pytest.mark.parametrize("name", ["llm", "ocr", "references"])
def test_a_plugin_s_settings_stay_its_own_where_palace_has_the_same_name(make_palace, project, name):
    class Reranker:
        class Settings(Model):
            url: str
            batch: int

    class Theirs:
        @hookimpl
        def palace_register(self, registry):
            registry.add_reranker(name, Reranker)

    palace = make_palace([Theirs()], settings={name: {"url": "http://127.0.0.1:9/v1", "batch": 2}})

    report = palace.mine(project({"a.md": "We decided to keep all the orders in Postgres."}))

    assert (report.added, report.warnings, palace.settings(name).batch) == (1, [], 2)
