"""What Sabaki, Lizzie and GoGui ask, by KataGo's and GoGui's descriptions of those commands."""

import io
import re
import time

import jax
import pytest

from jaxgames import agent, make, serve_gtp
from jaxgames.evaluators import Hashed
from tests.gtp.test_server import talk

INFO = re.compile(
    r"info move (\w+) visits (\d+) winrate (\d+) prior (\d+) lcb (\d+) order (\d+) pv \1( \w\d)*"
)


def analyse(player, command, is_enough):
    """The lines of an analysis after a1 b1 a2 b2, which a further command stops."""
    output = io.StringIO()

    def controller():
        yield from ("play b a1", "play w b1", "play b a2", "play w b2", f"7 {command}")
        deadline = time.monotonic() + 120
        while not is_enough(output.getvalue()) and time.monotonic() < deadline:
            time.sleep(0.01)
        yield "name"

    serve_gtp(make("tictactoe"), player, controller(), output)
    *_, analysis, name, end = output.getvalue().split("\n\n")
    head, *lines = analysis.split("\n")
    assert (head, name, end) == ("=7", "= jaxgames", "")
    return [[INFO.fullmatch(each).groups() for each in re.split(" (?=info)", x)] for x in lines]


@pytest.mark.slow
def test_lz_analyze_shows_the_search_as_it_grows():
    player = agent("puct", model=Hashed())
    lines = analyse(player, "lz-analyze b 0", lambda text: text.count("order 0") > 8)
    totals = [sum(int(move[1]) for move in line) for line in lines]
    assert totals == sorted(totals) and totals[0] < totals[-1]
    assert (lines[-1][0][0], lines[-1][0][2]) == ("a3", "10000")
    assert [int(move[5]) for move in lines[-1]] == list(range(len(lines[-1])))
    command = "lz-analyze interval 0 minmoves 9 avoid b a3,c1 1"
    line, *_ = analyse(player, command, lambda text: "info" in text)
    assert {move[0] for move in line} == {"c2", "b3", "c3"}


def test_lz_analyze_shows_the_move_of_an_agent_with_no_tree():
    ((move,),) = analyse(agent("greedy"), "lz-analyze 50", lambda text: "info" in text)
    assert move[:3] == ("a3", "1", "10000")
    assert talk("lz-analyze b soon;name", "tictactoe") == ["? syntax error", "= jaxgames"]


def test_gogui_gets_the_rules_in_its_own_coordinates():
    asked = ["game_id", "board_size", "side_to_move", "legal_moves", "board", "final_result"]
    script = ";".join(f"gogui-rules_{name}" for name in asked)
    *_, name, size, side, legal, board, result = talk(f"play b b1;{script}", "othello:size=4")
    assert (name, size, side, legal) == ("= Othello", "= 4", "= white", "= A1 C1 A3")
    assert board == "= . . . .\n. X O .\n. X X .\n. X . ." and "not over" in result
    assert talk("gogui-rules_board_size;play b J1", "gomoku:size=5x9") == ["= 9 5", "="]
    ended = talk("play b A1;gogui-rules_legal_moves;gogui-rules_final_result", "nogo:size=1x2")
    assert ended[1:] == ["=", "= Black wins."]


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["gumbel:simulations=2", "puct:simulations=2,reuse=true"])
def test_nothing_compiles_once_the_clock_runs(spec):
    compiled = []

    def listen(event, seconds, **details):
        compiled.extend([details] * event.endswith("backend_compile_duration"))

    def controller():
        yield from ("boardsize 4", "clear_board", "komi 6.5", "time_settings 0 10 1")
        assert compiled
        compiled.clear()
        yield from ("genmove b", "play w pass", "genmove b", "kgs-genmove_cleanup w")

    jax.clear_caches()
    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        serve_gtp(make("go"), agent(spec, model=Hashed()), controller(), output := io.StringIO())
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert not compiled and "?" not in output.getvalue()
