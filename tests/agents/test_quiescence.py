import chess
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxgames import UsageError, agent, make
from jaxgames.base.frozen import repeat, take
from jaxgames.evaluators import Hashed
from jaxgames.games import TicTacToe
from tests.support import KEY, mixed_positions


class Cornered(TicTacToe):
    """Counts a move onto a corner as a capture."""

    def captures(self, state):
        return self.legal(state) & jnp.isin(jnp.arange(9), jnp.array([0, 2, 6, 8]))


@pytest.mark.parametrize("depth", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_its_values_are_those_of_a_plain_recursion(depth):
    game = Cornered()
    judge = jax.jit(
        lambda state: (
            jnp.where(state.over, game.final_value(state), Hashed()(game, KEY, state)[1]),
            game.legal(state),
            game.captures(state),
        )
    )

    def worth(state, plies, further):
        value, legal, captures = jax.device_get(judge(state))
        moves = np.flatnonzero(legal if plies > 0 else captures & (plies + further > 0))
        found = [-worth(game.step(state, move), plies - 1, further) for move in moves]
        return max(found if found and plies > 0 else [*found, value])

    states = take(mixed_positions(game, 16), slice(2, 10))
    values, _ = agent("alphabeta", depth=depth, quiescence=3, model=Hashed()).search(
        game, KEY, states
    )
    quiet, plain = ([worth(take(states, n), depth, q) for n in range(8)] for q in (3, 0))
    going = ~states.over
    np.testing.assert_allclose(values.max(axis=1)[going], np.array(quiet)[going], atol=1e-6)
    assert quiet != plain


@pytest.mark.slow
def test_the_captures_of_chess_are_python_chesss():
    text = "r3k2r/pP1pqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/P1PBBPPP/R3K2R w KQkq - 0 1"
    game, board = make("chess"), chess.Board(text)
    state = game.parse_position(text)
    ours = {game.move_name(a, state) for a in np.flatnonzero(jax.jit(game.captures)(state))}
    assert ours == {move.uci() for move in board.legal_moves if board.is_capture(move)}


def test_a_game_without_captures_is_refused():
    game = make("tictactoe")
    with pytest.raises(UsageError, match="quiescence needs captures"):
        agent("alphabeta:quiescence=2").act(game, KEY, repeat(game.init(), 1))
