"""A word is found however it is inflected, accented or typed, and a person by any form of their name."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from palace_core.catalog.terms import spaced_terms, terms
from palace_plugins.embedders.minilm import MiniLM

TEXTS = {
    "ru.md": "Мы долго обсуждали новые серверы и решили купить их в понедельник.",
    "de.md": "Die alten Häuser in der Stadt sind nicht mehr bewohnt, und das ist schade.",
    "fr.md": "Nous avons vu les chevaux dans la prairie, et ils sont très beaux.",
    "es.md": "Los niños están cantando en la escuela porque es un día de fiesta.",
    "en.md": "The ferries were running late.",
}


@pytest.mark.parametrize(
    ("query", "source"),
    [("сервером", "ru.md"), ("Haus", "de.md"), ("cheval", "fr.md"), ("cantar", "es.md"), ("ferry", "en.md")],
)
def test_each_drawer_is_stemmed_in_its_own_language(palace, project, query, source):
    palace.mine(project(TEXTS))
    (hit,) = palace.search(query)
    assert (hit.source, len(hit.highlights)) == (source, 1)


@given(st.text(st.characters(codec="utf-8", categories=("L", "Zs"), max_codepoint=0x4FF), max_size=30))
def test_composed_and_decomposed_text_have_the_same_terms(text):
    assert terms(unicodedata.normalize("NFD", text)) == terms(unicodedata.normalize("NFC", text))


@pytest.mark.parametrize(
    ("name", "speaker"),
    [
        ("émile zola", "Émile Zola"),
        ("EMILE", "Émile Zola"),
        ("ольга", "Ольга Петрова"),
        ("小明", "王小明"),
        ("ann", "Ann Lee"),
    ],
)
def test_a_speaker_is_named_in_full_or_part_in_any_case_and_script(palace, slack, name, speaker):
    people = ["Émile Zola", "Ольга Петрова", "王小明", "Ann Lee", "Joanna"]
    palace.mine(slack([(person, day, "The tide is out.") for day, person in enumerate(people)]), "convos")
    assert [hit.speakers for hit in palace.search("tide", speaker=name)] == [(speaker,)]


def test_a_russian_paragraph_is_one_drawer_and_its_end_reaches_the_vector(make_palace, project):
    paragraph = "Рыбаки возвращаются в гавань рано утром, когда море ещё спокойно. " * 10
    palace = make_palace(embedder="minilm")
    palace.mine(project({"a.md": paragraph + "Конец."}))
    model = MiniLM(MiniLM.Settings())

    (drawer,) = palace.drawers()
    assert model.count_tokens(drawer.text) > model.max_tokens
    assert (
        palace.similar(drawer.text)[0].similarity
        > palace.similar(paragraph + "Dog, dog, dog!", 0)[0].similarity
    )


def test_chinese_particles_make_no_match(palace, project):
    palace.mine(project({"a.md": "我最后买了耳机，我的朋友也买了。", "b.md": "今天量了体重，七十公斤。"}))
    assert [hit.source for hit in palace.search("我最新的体重") if not hit.weak] == ["b.md"]


def test_a_raised_digit_is_not_part_of_the_number_before_it(palace, project):
    palace.mine(project({"a.md": "Since 2019¹ there are 10⁶ cells.", "b.md": "Room 106 has H₂O."}))
    marked = {q: [hit.source for hit in palace.search(q) if hit.highlights] for q in ("106", "2019", "H2O")}
    assert marked == {"106": ["b.md"], "2019": ["a.md"], "H2O": ["b.md"]}
    assert [hit.source for hit in palace.search('"10^6"')] == ["a.md"]


@given(st.text("aZ9_+#-'’ßé\u0301\u00ad²й日本ｶﾞ \n\x1c\xa0", max_size=30), st.sampled_from(["", "de"]))
def test_the_quick_way_to_split_a_drawer_gives_the_terms_of_a_query(text, language):
    assert spaced_terms(text, language).split() == terms(text, language)


def test_a_name_in_chinese_quotes_binds_only_if_something_holds_it(palace, project):
    palace.mine(project({"a.md": "结账页面在周一上线。", "b.md": "结账页面改用了海港支付。"}))

    assert [hit.source for hit in palace.search("结账页面用的是“海港支付”吗")] == ["b.md"]
    assert len(palace.search("结账页面用的是“灯塔支付”吗")) == 2
    assert palace.search("“灯塔支付”") == palace.search('结账页面 "灯塔支付"') == []
