"""Seeded random games beside OpenSpiel's C++ engines."""

import numpy as np
import pytest

from jaxgames import make
from jaxgames.core.words import as_stored
from tests.support import random_games

pyspiel = pytest.importorskip("pyspiel")


def compare(game, peer, count):
    """Returns how many games OpenSpiel ended because a position came back."""
    start = pyspiel.load_game(peer).new_initial_state()
    theirs = {place: start.clone() for place in range(count)}
    boards, repetitions = [set() for _ in range(count)], 0
    for states, actions, legal, outcomes in random_games(game, count):
        words = np.column_stack(
            as_stored([word for side in states.by_colour() for word in side.words])
        )
        for place, state in list(theirs.items()):
            board = words[place].tobytes()
            is_repetition = board in boards[place] and states.last[place] != game.num_points
            boards[place].add(board)
            if is_repetition:  # it calls that a draw, where simple ko plays on
                assert state.is_terminal() and state.returns()[0] == 0
                repetitions += 1
            else:
                assert np.flatnonzero(legal[place]).tolist() == state.legal_actions()
                assert outcomes[place] == state.returns()[0]
            if state.is_terminal():
                del theirs[place]
            else:
                state.apply_action(actions[place])
    assert not theirs
    return repetitions


@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("tictactoe", "tic_tac_toe"),
        ("othello", "othello"),
        ("connect4", "connect_four"),
        ("connect4:size=8x9,connect=5", "connect_four(rows=8,columns=9,x_in_row=5)"),
        ("hex:size=9,swap=true", "hex(board_size=9,swap=true)"),
        ("hex:size=4x6", "hex(num_rows=4,num_cols=6)"),
    ],
)
@pytest.mark.slow
def test_games_without_cycles(name, peer):
    assert compare(make(name), peer, 2000) == 0


@pytest.mark.parametrize(
    ("size", "komi", "count"), [(5, 2.0, 2000), (9, 7.5, 2000), (13, 6.5, 100), (19, 7.5, 40)]
)
@pytest.mark.slow
def test_go(size, komi, count):
    limit = 3 * size * size
    peer = f"go(board_size={size},komi={komi},max_game_length={limit})"
    assert compare(make("go", size=size, komi=komi, ko="simple"), peer, count) < count / 4
