from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from palace_core import Chunk, Document, Section, Turn
from palace_plugins.classifiers.kinds import Halls, Kinds
from palace_plugins.classifiers.reading import read
from palace_plugins.embedders.minilm import MiniLM

TRAINING = Path(__file__).parents[3] / "training"


def passages(*files):
    for line in (line for file in files for line in file.read_text("utf-8").splitlines()):
        if line.startswith("["):
            label = tuple(line.strip("[]").split())
        elif line and not line.startswith("#"):
            yield line, label


def filed(texts, speaker="", embedder=None, **fields):
    chunks = []
    for text in texts:
        turns = (Turn(id="1", speaker=speaker, text=text),) if speaker else ()
        text = f"{speaker}: {text}\n" if speaker else text
        document = Document(text=text, turns=turns, sections=(Section(start=0),), **fields)
        chunks.append(
            Chunk(text=text, document=document, turns=turns, vector=embedder and embedder.embed([text])[0])
        )
    halls, kinds = Halls(), Kinds()
    halls.palace_prepare(chunks, embedder)
    return [(halls.palace_classify_hall(c), kinds.palace_classify_room(c)) for c in chunks]


@pytest.fixture(scope="module")
def minilm():
    return MiniLM(MiniLM.Settings())


@pytest.mark.parametrize("speaker", ["", "Noor"])
@pytest.mark.parametrize(
    ("language", "with_vectors", "target"), [("en", True, 0.80), ("zh", True, 0.80), ("en", False, 0.70)]
)
def test_accuracy_on_held_out_text(minilm, language, with_vectors, target, speaker):
    texts, labels = zip(*passages(TRAINING / "held_out" / f"{language}.txt"), strict=True)
    answers = filed(texts, speaker, minilm if with_vectors else None)
    right = np.array([[placed.name for placed in answer] for answer in answers]) == np.array(labels)
    halls, rooms = right.mean(axis=0)
    print(f"{language}, vectors {with_vectors}, {speaker!r}: halls {halls:.3f}, rooms {rooms:.3f}")
    assert min(halls, rooms) >= target


def test_another_embedders_vectors_are_not_read():
    texts = ["We decided to move to Leeds.", "You should back up first."]
    another = SimpleNamespace(fingerprint="another", embed=lambda _: np.eye(1, 384, dtype=np.float32))
    assert filed(texts, embedder=another) == filed(texts)


def test_no_held_out_passage_was_trained_on():
    trained = dict(passages(*(TRAINING / "passages").glob("*.txt")))
    talk = (line for file in (TRAINING / "talk").iterdir() for line in file.read_text("utf-8").splitlines())
    trained |= dict.fromkeys(line.rpartition("|")[2] for line in talk)
    held_out = dict(passages(TRAINING / "held_out/en.txt", TRAINING / "held_out/zh.txt"))
    assert trained and not trained.keys() & held_out.keys()


def test_a_chunk_that_was_not_prepared_is_still_classified():
    chunk = Chunk(text="建议先备份数据库。", document=Document())
    assert Halls().palace_classify_hall(chunk).name == "advice"


def test_code_is_not_scattered_by_its_comments():
    [(hall, room)] = filed(["# I prefer tabs, and I love them."], language="python")
    assert (hall.name, room.name) == ("facts", "general")


@pytest.mark.parametrize("text", ["", "\n\n", "---", "# Notes\n", "👍", "| a | b |\n|---|---|", "12345"])
def test_text_that_says_nothing_is_plain(text):
    [(hall, room)] = filed([text])
    assert (hall.name, room.name) == ("facts", "general")


SCRAPS = st.sampled_from(["We decided ", "I love", "建议", "İ", "’", "\0", "\1", "\ud83d", "\n", "x" * 400])


@given(st.lists(st.lists(SCRAPS | st.text(max_size=9), max_size=5).map("".join), min_size=1, max_size=6))
def test_an_answer_does_not_depend_on_its_batch(texts):
    documents = [Document.model_construct(text=text) for text in texts]
    together = [sentence for _, sentence in read(documents)]

    assert together == [sentence for document in documents for _, sentence in read([document])]


def test_a_long_document_is_judged_the_same_wherever_its_batches_end():
    long = Document(text="".join(f"Shall we move step {n}? Agreed. It failed twice.\n\n" for n in range(300)))
    shifted = [sentence for number, sentence in read([Document(text="One. Two."), long]) if number]

    assert shifted == [sentence for _, sentence in read([long])]


def test_general_mode_files_each_paragraph_by_its_kind(palace, tmp_path):
    notes = {
        "We decided to go with the smaller venue.": "decisions",
        "I really prefer working in the mornings.": "preferences",
        "新版本今天终于正式上线了。": "milestones",
        "The upload keeps failing with a timeout error.": "problems",
        "The office is on the third floor.": "general",
    }
    (tmp_path / "notes.md").write_text("\n\n".join(notes), "utf-8")
    palace.mine(tmp_path, mode="general")
    assert {drawer.text.strip(): drawer.room for drawer in palace.drawers()} == notes
