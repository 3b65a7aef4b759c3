"""Counts that others published. docs/games.md names the sources."""

import collections

import jax
import numpy as np
import pytest

from jaxgames import make
from jaxgames.base.frozen import repeat, take
from jaxgames.core.symmetry import permutations
from jaxgames.games.chains import without_liberties

CHUNK = 2**14


@jax.jit
def _legal(game, states):
    return jax.vmap(game.legal)(states)


@jax.jit
def _step(game, states, actions):
    return jax.vmap(game.step)(states, actions)


def in_chunks(function, game, *batches):
    """Calls with one batch size only, so that it compiles once."""
    count = len(jax.tree.leaves(batches)[0])
    chunks = (np.arange(start, start + CHUNK) % count for start in range(0, count, CHUNK))
    results = [jax.device_get(function(game, *take(batches, chunk))) for chunk in chunks]
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *results)


def levels(game):
    """Yields every line of play of each length in turn, with its legal mask."""
    states = jax.device_get(repeat(game.init(), 1))
    while True:
        legal = in_chunks(_legal, game, states)
        yield states, legal
        places, actions = np.nonzero(legal)
        if not len(places):
            return
        states = in_chunks(_step, game, take(states, places), actions)


@pytest.mark.optimised
def test_othello_perft():
    finished, counts = 0, []
    for _, (states, legal) in zip(range(10), levels(make("othello")), strict=False):
        finished += states.over.sum()
        counts.append(legal.sum() + finished)
    assert counts == [4, 12, 56, 244, 1396, 8200, 55092, 390216, 3005288, 24571284]


@pytest.mark.slow
def test_tictactoe_games_and_positions():
    game = make("tictactoe")
    outcomes, boards = collections.Counter(), []
    for states, _ in levels(game):
        outcomes.update(np.asarray(jax.vmap(game.outcome)(states))[states.over].tolist())
        black, white = (np.asarray(side.to_grid()).reshape(-1, 9) for side in states.by_colour())
        boards.append(black + 2 * white)
    assert outcomes == {1: 131_184, -1: 77_904, 0: 46_080}
    images = np.concatenate(boards)[:, permutations(game.symmetries, (3, 3), 9)] @ 3 ** np.arange(9)
    assert len(np.unique(images[:, 0])) == 5478
    assert len(np.unique(images.min(axis=1))) == 765


@pytest.mark.parametrize(
    ("size", "count"), [("2", 57), ("2x3", 489), ("3", 12_675), ("3x4", 321_689)]
)
def test_legal_go_positions(size, count):
    game = make("go", size=size, ko="simple")
    cells = np.arange(3**game.num_points)[:, None] // 3 ** np.arange(game.num_points) % 3
    is_legal = jax.jit(jax.vmap(lambda c: ~without_liberties(game.setup(c == 1, c == 2)).any()))
    assert is_legal(cells.reshape(-1, *game.shape)).sum() == count


@pytest.mark.optimised
def test_connect_four_positions_by_ply():
    game = make("connect4")
    states, counts = jax.device_get(repeat(game.init(), 1)), [1]
    for _ in range(8):
        places, actions = np.nonzero(in_chunks(_legal, game, states))
        states = in_chunks(_step, game, take(states, places), actions)
        boards = np.column_stack(jax.tree.leaves((states.mover, states.opponent)))
        states = take(states, np.unique(boards, axis=0, return_index=True)[1])
        counts.append(len(states.turn))
    assert counts == [1, 7, 49, 238, 1120, 4263, 16422, 54859, 184275]
