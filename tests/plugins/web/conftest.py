import json
import os
import shutil
import socket
import threading
from contextlib import ExitStack

import pytest

from palace_plugins.web.command import server_on

NOON = 1717243200  # 2024-06-01 12:00 UTC


@pytest.fixture
def url(palace):
    """The address of the page, with `palace` behind it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address, server = server_on(listener, palace)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield address
        server.should_exit = True
        thread.join()


@pytest.fixture
def shop(palace, tmp_path):
    """A mined project, with a long code file and a file that is skipped."""
    folder = tmp_path / "shop"
    steps = [f"def step_{n}(order):\n    return order.total * {n} + order.shipping\n\n\n" for n in range(150)]
    steps[120] = "def refund(order):\n    return order.chargeback\n\n\n"
    files = {
        "billing/steps.py": "".join(steps),
        "billing/invoices.md": "# Invoices\n\nInvoices go out on the first Monday of each month.\n",
        "auth/sessions.md": "# Sessions\n\nSessions expire after one hour without activity.\n",
        "logo.png": "\0",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    palace.mine(folder)
    return folder


@pytest.fixture
def mine_chat(palace, tmp_path):
    """Mines one day of a Slack channel from (speaker, text) or (speaker, text, minute of its thread)."""

    def mine(*said):
        folder = tmp_path / "slack"
        (folder / "launch").mkdir(parents=True)
        files = {
            "users.json": [{"id": name, "name": name} for name in {each[0] for each in said}],
            "channels.json": [{"id": "C1", "name": "launch"}],
            "launch/2024-06-01.json": [
                {"type": "message", "user": name, "text": text, "ts": f"{NOON + 60 * minute}.000100"}
                | ({"thread_ts": f"{NOON + 60 * thread[0]}.000100"} if thread else {})
                for minute, (name, text, *thread) in enumerate(said)
            ],
        }
        for name, content in files.items():
            (folder / name).write_text(json.dumps(content), "utf-8")
        assert palace.mine(folder, "convos", "team").added == 1
        return next(palace.documents("team"))

    return mine


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with ExitStack() as closer:
        playwright = closer.enter_context(sync_playwright())
        yield closer.enter_context(playwright.chromium.launch(executable_path=program))


@pytest.fixture(scope="module")
def context(browser):
    return browser.new_context(locale="en-US", timezone_id="America/New_York")


@pytest.fixture
def page(context, url):
    """Fails its test on a script error, a breach of the policy, or a request to anywhere else."""
    faults, page = [], context.new_page()
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Failed to load" in line.text or faults.append(line.text))
    page.on("request", lambda sent: sent.url.startswith(url.partition("?")[0]) or faults.append(sent.url))
    yield page
    page.close()
    assert not faults
