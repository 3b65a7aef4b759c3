import jax
import numpy as np
import pytest

import jaxgames
from jaxgames import agent, make, training
from jaxgames.base.frozen import take
from jaxgames.core.sampling import choose_any
from jaxgames.training import sparse
from tests.support import KEY, TINY


def test_only_a_game_that_vouches_for_few_legal_moves_is_packed():
    class Wide(jaxgames.Rules):
        num_actions = 5000

    assert sparse.is_sparse(make("chess"))
    assert not sparse.is_sparse(make("go")) and not sparse.is_sparse(Wide())


def test_a_packed_policy_is_unpacked_to_what_it_was():
    game = make("backgammon")
    _, moves = training.self_play(game, agent("random"), KEY, training.start(game, 8), 6)
    moves = moves.replace(policy=moves.policy * jax.random.uniform(KEY, moves.policy.shape))
    stored = training.examples(jax.jit(sparse.packed)(game, moves))
    assert stored.policy.shape == (6, 8, game.max_legal)
    np.testing.assert_array_equal(sparse.unpacked(game, take(stored, 5)).policy, moves.policy[5])


@pytest.mark.slow
def test_an_export_of_packed_policies_has_them_on_the_legal_moves(tmp_path):
    few = {"game": "gardner:max_moves=8", "iterations": 1, "targets": {"kind": "lambda"}}
    few["evaluation"] = {"every": 0, "final_games": 0}
    arrays = jaxgames.export(jaxgames.train(TINY | few, out=tmp_path, progress=False))
    assert arrays["policy"].shape == (56, 1225)
    np.testing.assert_allclose((arrays["policy"] * arrays["legal"]).sum(axis=1), 1, rtol=1e-5)


def test_a_random_move_among_thousands_of_actions_is_uniform():
    allowed = np.zeros((3000, 4672), bool)
    allowed[1:, [3, 2048, 4671]] = True
    actions, counts = np.unique(
        choose_any(jax.random.split(KEY, 3000), allowed), return_counts=True
    )
    assert actions.tolist() == [0, 3, 2048, 4671] and counts[1:].min() > 900
