"""The mobility planes and the owners of points, against the plain rules."""

import copy

import jax
import numpy as np
import pytest

from jaxgames import make
from tests.reference import rules_of
from tests.support import grids, random_games


def choices(reference, colour):
    asked = copy.copy(reference)
    asked.turn = colour
    return set(asked.legal()) - {len(reference.points)}


def expected_planes(reference):
    planes = np.zeros((len(reference.points), 4, 2))
    for side, colour in enumerate((reference.turn, 1 - reference.turn)):
        for move in choices(reference, colour):
            after = copy.copy(reference)
            after.stones, after.turn = dict(reference.stones), colour
            after.play(move)
            for whose, each in enumerate((colour, 1 - colour)):
                old, new = choices(reference, each) - {move}, choices(after, each)
                planes[move, whose, side] = (len(new) - len(old)) / 2
                planes[list(old - new), 2 + whose, side] = 1
    return planes.reshape(reference.rows, reference.columns, 8)


@pytest.mark.parametrize("spec", ["nogo:size=4x5", "othello:size=6"])
@pytest.mark.slow
def test_the_planes_equal_those_found_by_trying_each_move(spec):
    game, seen = make(spec), []
    planes = jax.jit(jax.vmap(lambda state: game.features["mobility"].planes(game, state)))
    references = [rules_of(game) for _ in range(3)]
    for states, actions, *_ in random_games(game, 3):
        found = np.asarray(planes(states))
        for place in np.flatnonzero(~states.over):
            np.testing.assert_array_equal(found[place], expected_planes(references[place]))
            references[place].play(actions[place])
        seen.append(found.any(axis=(0, 1, 2)))
    assert np.any(seen, axis=0).all()


@pytest.mark.parametrize(
    ("spec", "board", "owners"),
    [
        ("go:size=2x6", ".X.O.O XX.OOO", "XX.OOO XX.OOO"),  # the middle reaches both
        ("nogo:size=1x6", "X.O.O.", "X.OOOO"),  # Black may play nowhere, and White at two points
    ],
)
def test_a_side_owns_its_territory(spec, board, owners):
    game = make(spec)
    found = [points.to_grid() for points in game.owned(game.setup(*grids(board)))]
    np.testing.assert_array_equal(found, grids(owners))
