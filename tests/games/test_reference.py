"""Seeded random games, in which every board, legal mask and result must match the plain rules."""

import numpy as np
import pytest

from jaxgames import make
from tests.reference import rules_of
from tests.support import random_games, slow


def compare(game, count):
    references = [rules_of(game) for _ in range(count)]
    for states, actions, legal, outcomes in random_games(game, count, pass_logit=-2):
        black, white = (np.asarray(side.to_grid()) for side in states.by_colour())
        for place, reference in enumerate(references):
            expected = reference.legal()
            stones = {
                tuple(at): side
                for side in (0, 1)
                for at in np.argwhere((black, white)[side][place])
            }
            assert stones == reference.stones
            assert np.flatnonzero(legal[place]).tolist() == expected
            assert states.turn[place] == reference.turn
            assert states.over[place] == (not expected)
            assert outcomes[place] == (0 if expected else reference.outcome())
            if expected:
                reference.play(actions[place])
    return references


@pytest.mark.parametrize(
    ("spec", "count"),
    [
        ("tictactoe", 300),
        pytest.param("gomoku:size=6x11,connect=4", 60, marks=pytest.mark.slow),
        pytest.param("gomoku", 20, marks=pytest.mark.slow),
        *slow(("nogo:size=1x7", 30), ("othello:size=4", 200), ("go:size=1", 2), both_widths=True),
        ("nogo:size=4x5", 200),
        pytest.param("nogo", 40, marks=pytest.mark.slow),
        pytest.param("nogo:size=13x11", 8, marks=pytest.mark.slow),
        ("othello:size=6", 50),
        ("go:size=4,ko=simple,komi=0", 100),
        pytest.param("go:size=7x10,komi=-3", 10, marks=pytest.mark.slow),
        pytest.param("go:size=19,ko=simple,max_moves=600", 1, marks=pytest.mark.slow),
    ],
)
def test_random_games_match_the_plain_rules(spec, count):
    assert all(not reference.legal() for reference in compare(make(spec), count))


@pytest.mark.parametrize("size", ["2", "1x5", "3"])
@pytest.mark.slow
def test_superko_matches_the_plain_rules_where_cycles_abound(size):
    references = compare(make("go", size=size, komi=0.5, max_moves=80), 100)
    assert sum(reference.long_cycles for reference in references) > 20
