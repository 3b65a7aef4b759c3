from xml.etree import ElementTree

import jax
import numpy as np
import pytest

from jaxgames import UsageError, make
from jaxgames.games.registry import spec_of
from tests.support import KEY, assert_same, grids

ttt = make("tictactoe")


@pytest.mark.parametrize(
    "action", [4, 9, -1, 73, 2**32 + 1 if jax.config.jax_enable_x64 else 2**31 - 1]
)
def test_an_illegal_action_loses(action):
    for moves, winner in ([4], 1), ([4, 0], -1):
        state = ttt.step(ttt.replay(moves), action)
        assert ttt.done(state) and ttt.outcome(state) == winner and not ttt.legal(state).any()


@pytest.mark.parametrize(
    ("spec", "moves"), [("tictactoe", [0, 3, 1, 4, 2]), ("go:size=3", [4, 9, 9])]
)
def test_a_finished_game_does_not_change(spec, moves):
    game = make(spec)
    final = game.replay(moves)
    for action in 0, 8, 9:
        assert_same(game.step(final, action), final)
    assert_same(game.playout(KEY, final), final)
    played_out = game.playout(KEY, game.init())
    assert_same(game.step(played_out, 0), played_out)


def test_replay_names_a_bad_move():
    with pytest.raises(UsageError, match="move 2 is illegal: b2 is occupied"):
        ttt.replay("b2 B2")
    with pytest.raises(UsageError, match="move 6 is illegal: c3 comes after the end"):
        ttt.replay([0, 3, 1, 4, 2, 8])
    with pytest.raises(UsageError, match="'d1' is not a point of the 3x3 board"):
        ttt.replay("d1")


def test_each_game_names_moves_in_its_own_way():
    assert [make("go").move_name(a) for a in (0, 8, 72, 81)] == ["A9", "J9", "A1", "pass"]
    assert [make("othello").move_name(a) for a in (0, 19, 63)] == ["a1", "d3", "h8"]
    assert make("nogo", size="4x5").move_name(4) == "E4"


def test_a_state_prints_and_draws():
    state = ttt.replay("a1 c2")
    assert str(state) == "   a b c\n 1 X . .\n 2 . . O\n 3 . . .\nBlack (X) to move after c2"
    circles = ElementTree.fromstring(state._repr_svg_()).findall(".//{*}circle")
    assert [circle.get("fill") for circle in circles] == ["#111", "#fff", "#d33"]


def test_setup_stores_the_turn_and_sees_a_finished_game():
    state = ttt.setup(*grids("XX. ... ..."), 1)
    assert (ttt.turn(state), state.ply, ttt.done(state)) == (1, 0, False)
    for turn in 0, 1:
        assert ttt.outcome(ttt.setup(*grids("XXX OO. ..."), turn)) == 1


@pytest.mark.parametrize(
    ("spec", "black", "white", "turn", "message"),
    [
        ("tictactoe", *grids("XX .."), 0, r"shape \(3, 3\), not \(2, 2\)"),
        ("tictactoe", np.eye(3), np.eye(3), 0, "both sides have a stone on a1"),
        ("tictactoe", 2 * np.eye(3), 0 * np.eye(3), 0, "only True and False"),
        ("tictactoe", *grids("XXX OOO ..."), 0, "both sides have 3 in a row"),
        ("tictactoe", *grids("... ... ..."), 2, "turn should be 0"),
        ("go:size=3", *grids("OX. X.. ..."), 0, "chain on A3 has no liberty"),
        ("nogo:size=3", *grids("... ..O .OX"), 0, "chain on C1 has no liberty"),
    ],
)
def test_an_impossible_position_is_refused(spec, black, white, turn, message):
    with pytest.raises(UsageError, match=message):
        make(spec).setup(black, white, turn)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("nogoo", "did you mean 'nogo'"),
        ("go:komy=5", "did you mean 'komi'"),
        ("go:size=20", "from 1 to 19"),
        ("go:size=0", "from 1 to 19"),
        ("nogo:size=4x", "such as 4x5"),
        ("go:komi=nan", "komi should be a finite number"),
        ("go:komi=much", "komi should be a valid number"),
        ("go:ko=japanese", "'positional' or 'simple'"),
        ("go:max_moves=0", "max_moves should be greater"),
        ("othello:size=5", "4, 6 or 8"),
        ("gomoku:size=4", "no room for 5 in a row"),
        ("go:9", "expected KEY=VALUE"),
        ("no_such_module.Game", "cannot import"),
        ("pathlib.Path", "no subclass of Rules"),
    ],
)
def test_a_game_that_cannot_be_played_is_refused(spec, message):
    with pytest.raises(UsageError, match=message):
        make(spec)


def test_a_spec_round_trips():
    assert spec_of(make("go", size="9x9", komi=7)) == "go:size=9,komi=7.0,ko=positional"
    assert spec_of(make(spec_of(make("nogo", size="4x5")))) == "nogo:size=4x5"


def test_changing_komi_compiles_nothing():
    traces = []

    @jax.jit
    def outcome(game, state):
        traces.append(game)
        return game.outcome(state)

    final = make("go", size=3).replay([4, 9, 9])
    assert [outcome(make("go", size=3, komi=komi), final) for komi in (8.5, 9, 9.5)] == [1, 0, -1]
    assert len(traces) == 1


def test_earlier_boards_are_kept_only_on_request():
    assert ttt.replay([0, 1, 2]).earlier == ()
    earlier = make("tictactoe", history=2).replay([0, 1, 2]).earlier
    assert [[int(side.count()) for side in board] for board in earlier] == [[1, 1], [1, 0]]
