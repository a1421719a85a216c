import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from palace_core import PalaceError

pytest_plugins = ["palace_core.testing"]

ROOMS = {"Money": "invoices and payments", "doors": "logins"}


def by_keyword(texts):
    return json.dumps({number: "Money" if "invoice" in text else None for number, text in texts.items()})


class Completions(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        question = json.loads(request["messages"][-1]["content"])
        self.server.asked.append({**question, "key": self.headers["Authorization"]})
        status = self.server.status if self.path == "/v1/chat/completions" else 404
        reply = {"choices": [{"message": {"content": self.server.answer(question["texts"])}}]}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply if status == 200 else {"error": "no"}).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Completions) as server:
        server.asked, server.status, server.answer = [], 200, by_keyword
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def asking(make_palace, server):
    url = f"http://127.0.0.1:{server.server_port}/v1"
    return lambda **more: make_palace(settings={"llm": {"url": url, "model": "tiny", "rooms": ROOMS, **more}})


@pytest.fixture
def notes(tmp_path):
    for number in range(4):
        (tmp_path / f"note{number}.md").write_text(f"The invoice number {number} is paid.", "utf-8")
    (tmp_path / "lunch.md").write_text("Noodles at noon.", "utf-8")
    return tmp_path


def test_the_model_is_asked_in_batches_and_only_once(asking, server, notes):
    palace = asking(batch_size=2)
    palace.mine(notes)
    palace.mine(notes)

    assert [len(question["texts"]) for question in server.asked] == [2, 2, 1]
    assert len(drawers := palace.drawers(room="Money")) == 4
    assert palace.explain(drawers[0].id).room_by == "llm: chosen by tiny"


def test_the_rooms_default_to_the_projects(asking, server, notes):
    (notes / "palace.json").write_text('{"rooms": [{"name": "Money", "description": "bills"}]}')
    asking(rooms={}).mine(notes)

    assert server.asked[0]["rooms"] == {"Money": "bills"}


@pytest.mark.parametrize(
    "reply", ['{"1": "attic"}', '{"1": ["Money"]}', '{"2": "Money"}', "Money, I think", None]
)
def test_an_answer_outside_the_rooms_is_dropped_with_a_warning(asking, server, caplog, reply):
    server.answer = lambda texts: reply

    assert asking().add("Xyzzy.", wing="shop").room == "general"
    assert "no allowed room" in caplog.text


def test_thoughts_fences_and_letter_case_are_forgiven(asking, server):
    server.answer = lambda texts: '<think>{hm}</think>\n```json\n{"1": " money"}\n```'

    assert asking().add("发票已付。", wing="shop").room == "Money"


def test_what_was_mined_while_the_server_was_down_is_filed_later(asking, server, notes):
    palace, server.status = asking(), 503
    report = palace.mine(notes)
    assert (report.added, report.failed) == (5, 0)
    assert "is down" in report.warnings[0]

    server.status = 200
    assert palace.mine(notes).updated == 4


def test_a_refusal_names_the_settings(asking, server, notes, monkeypatch):
    monkeypatch.setenv("PALACE_LLM_KEY", "wrong")
    server.status = 401

    with pytest.raises(PalaceError, match=r"401.*settings\.llm"):
        asking().mine(notes)
    assert server.asked[0]["key"] == "Bearer wrong"


def test_without_a_url_it_passes(asking, server, notes):
    assert asking(url=None).mine(notes).added == 5
    assert server.asked == []
