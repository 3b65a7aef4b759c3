import json
import urllib.error
import urllib.request
from urllib.parse import urlsplit

import psutil
import pytest

from jaxgames import agent, make, serve_play
from jaxgames.cli.main import main
from tests.browser.conftest import post


def shown(address, is_ready):
    state = {"serial": 0}
    while not (state["serial"] and is_ready(state)):
        state = json.load(urllib.request.urlopen(f"{address}state?after={state['serial']}"))
    return state


def command(name, value=None, version=0):
    return json.dumps({"name": name, "value": value, "version": version}).encode()


@pytest.fixture
def address(serve):
    return serve(serve_play, make("tictactoe"), agent("random"), seed=0)


def test_it_listens_on_the_loopback_address_alone(address):
    sockets, port = psutil.Process().net_connections(), urlsplit(address).port
    assert {s.laddr.ip for s in sockets if s.status == "LISTEN" and s.laddr.port == port} == {
        "127.0.0.1"
    }


def test_what_another_site_could_send_is_refused(address):
    refused = {
        "Origin": ("http://other.example", 403),
        "Sec-Fetch-Site": ("cross-site", 403),
        "Host": ("other.example", 400),
        "Content-Type": ("text/plain", 415),
    }
    for header, (value, status) in refused.items():
        with pytest.raises(urllib.error.HTTPError, match=str(status)):
            post(address, command("resign"), **{header: value})
    with pytest.raises(urllib.error.HTTPError, match="404"):
        post(address.replace(urlsplit(address).path, "/guess/"), command("resign"))
    post(address, command("move", "b2"))
    assert shown(address, lambda state: state["history"])["can_resign"]


def test_a_stale_click_and_a_bad_command_change_nothing(address):
    for body in command("move", "a1"), command("move", "c3"), command("__init__"), b"{}":
        post(address, body)
    state = shown(address, lambda state: len(state["history"]) > 1)
    post(address, command("move", {"no": "move"}, state["version"]))
    after = shown(address, lambda state: "is not a point" in state["message"])
    assert after["history"] == state["history"] and len(after["history"]) == 2


def test_the_command_line_refuses_what_the_page_cannot_do(capsys):
    assert main(["play", "tictactoe", "greedy", "--browser", "--learn"]) == 2
    assert main(["play", "tictactoe", "random", "--browser", "--port", "70000"]) == 2
    assert "port should be" in capsys.readouterr().err
