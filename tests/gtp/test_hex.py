import io
import sys
from pathlib import Path

import pytest

from jaxgames import agent, make, match, serve_gtp


def answers(script):
    out, game = io.StringIO(), make("hex:size=2,swap=true")
    serve_gtp(game, agent("alphabeta:depth=4"), script.split(";"), out)
    return [answer.strip() for answer in out.getvalue().split("\n\n")[:-1]]


def test_hexguis_commands_are_understood():
    script = "boardsize 2 2;clear_board;play b b1;genmove w;play b resign;play b b1"
    assert answers(script) == ["=", "=", "=", "= swap-pieces", "=", "="]


@pytest.mark.parametrize("word", ["swap-sides", "swap-pieces"])
def test_if_white_moves_after_the_swap_the_stone_has_stayed(word):
    script = f"play b b1;play w {word};play w b1;reg_genmove w;undo;reg_genmove w"
    *_, occupied, move, _, again = answers(script)
    assert occupied == "? illegal move" and "swap" not in move and again == "= swap-pieces"


@pytest.mark.parametrize("swap", ["pieces", "sides"])
def test_an_engine_swaps_and_is_swapped_whichever_it_means_by_the_word(swap):
    engine = agent(f"gtp:{sys.executable} {Path(__file__).with_name('hex_engine.py')} {swap}")
    game = make("hex:size=5,swap=true")
    result = match(game, engine, engine, 4, opening_plies=1, progress=False)
    for played in result.played:
        assert played.moves[1] == 25 and game.replay(played.moves).over
