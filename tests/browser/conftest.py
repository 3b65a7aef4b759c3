import contextlib
import queue
import shutil
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=120_000)


def post(address, body, **headers):
    headers = {"Content-Type": "application/json"} | headers
    return urllib.request.urlopen(urllib.request.Request(f"{address}command", body, headers))


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Starts `serve_play` or `serve_analysis` in a thread, and returns the page's address."""
    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor(1) as threads, contextlib.ExitStack() as stack:

        def start(function, *arguments, **settings):
            addresses = queue.Queue()
            served = threads.submit(function, *arguments, opens=addresses.put, **settings)
            served.add_done_callback(lambda _: addresses.put(None))
            address = addresses.get() or served.result()
            stack.callback(served.result)
            stack.callback(lambda: served.done() or post(address, b'{"name": "stop"}'))
            return address

        yield start


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs Debian's chromium package")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(serve, browser):
    """The same, but returns the open page, which may raise no error and ask no other host."""
    page, faults, asked = browser.new_page(viewport={"width": 1000, "height": 720}), [], []
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: asked.append(request.url))

    def start(*arguments, **settings):
        page.goto(serve(*arguments, **settings))
        return page

    yield start
    page.close()
    assert not faults and all(url.startswith(("http://127.0.0.1:", "data:")) for url in asked)
