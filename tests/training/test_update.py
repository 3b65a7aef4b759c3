import jax
import numpy as np
import pytest

from jaxgames import make
from jaxgames.base.frozen import repeat, stack
from jaxgames.networks.architecture import Architecture
from jaxgames.training.optimizer import Optimizer
from jaxgames.training.targets import Examples
from tests.support import KEY

ttt, network = make("tictactoe"), Architecture(channels=4, blocks=1)
update = jax.jit(Optimizer.update)


def batch_of(games, value=1.0, has_value=True):
    states = stack([ttt.replay(moves) for moves in games])
    legal = np.asarray(jax.vmap(ttt.legal)(states), np.float32)
    examples = Examples(
        states=states,
        policy=legal / np.maximum(legal.sum(axis=1, keepdims=True), 1),
        value=np.full(len(games), value, np.float32),
        has_value=np.full(len(games), has_value),
    )
    return Optimizer().unpack(ttt, network, KEY, examples)


@pytest.fixture(scope="module")
def fit():
    return Optimizer().init(network.init(ttt, KEY))


@pytest.mark.parametrize(("size", "images"), [(4, 8), ("3x5", 4)])
def test_a_symmetry_moves_the_policy_with_the_board_and_leaves_the_pass(size, images):
    game = make("go", size=size, ko="simple")
    policy = np.zeros(game.num_actions, np.float32)
    policy[[1, -1]] = 0.75, 0.25
    example = Examples(
        states=game.replay([1]), policy=policy, value=np.float32(0), has_value=np.True_
    )
    batch = Optimizer().unpack(game, network, KEY, repeat(example, 200))
    stones = batch.planes[..., 1].reshape(200, -1)
    np.testing.assert_array_equal(batch.policy[:, :-1], 0.75 * stones)
    np.testing.assert_array_equal(batch.legal[:, :-1], stones == 0)
    assert (batch.policy[:, -1] == 0.25).all()
    assert len(np.unique(stones, axis=0)) == images


def test_a_forced_move_and_a_finished_game_leave_everything_finite(fit):
    batch = batch_of([[0, 1, 2, 4, 3, 5, 7, 6], [0, 3, 1, 4, 2]])
    assert all(
        np.isfinite(x).all() for x in jax.tree.leaves(update(Optimizer(), ttt, network, fit, batch))
    )


def test_the_losses_are_cross_entropy_and_squared_error(fit):
    silent = fit._replace(weights=jax.tree.map(np.zeros_like, fit.weights))
    _, losses = update(
        Optimizer(value_weight=2), ttt, network, silent, batch_of([[], [4]], value=0.5)
    )
    assert losses["policy_loss"] == losses["entropy"] == pytest.approx(np.log(9 * 8) / 2)
    assert losses["loss"] == pytest.approx(np.log(9 * 8) / 2 + 2 * 0.25)


def test_an_unfinished_game_gives_no_value_target(fit):
    batches = (batch_of([[], [4]], value, has_value=False) for value in (-1, 1))
    first, second = (update(Optimizer(), ttt, network, fit, batch) for batch in batches)
    jax.tree.map(np.testing.assert_array_equal, first, second)


def test_weight_decay_shrinks_kernels_and_not_biases(fit):
    fit, batch = (
        fit._replace(weights=jax.tree.map(lambda w: w + 0.1, fit.weights)),
        batch_of([[], [4]]),
    )
    plain, decayed = (
        update(Optimizer(weight_decay=decay), ttt, network, fit, batch)[0].weights["Conv_0"]
        for decay in (0, 100)
    )
    shrinkage = 100 * Optimizer().rate(0) * fit.weights["Conv_0"]["kernel"]
    np.testing.assert_allclose(plain["kernel"] - decayed["kernel"], shrinkage, atol=1e-6)
    np.testing.assert_array_equal(plain["bias"], decayed["bias"])


def test_the_rate_warms_up_falls_and_then_holds():
    optimizer = Optimizer(learning_rate=1, updates=10, horizon=100, final_fraction=0.2)
    rates = [optimizer.rate(step) for step in (0, 9, 500, 1000, 9999)]
    np.testing.assert_allclose(rates, [0.1, 1, 0.6, 0.2, 0.2], rtol=1e-3)
