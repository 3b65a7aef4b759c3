import functools

import jax
import numpy as np
import optax
import pytest
from flax import nnx

from jaxgames import Bitboard, UsageError, make, networks, training
from jaxgames.base.frozen import repeat, stack
from jaxgames.training.optimizer import Optimizer
from jaxgames.training.targets import Examples
from tests.own_parts import Normed, NormedNnx, WithHead
from tests.support import KEY

ttt = make("tictactoe")
model = functools.cache(lambda: networks.build(ttt, "residual", KEY, channels=4, blocks=1))


def update(batch, optimizer=None, start=None):
    state = training.TrainState.create(start or model(), optimizer or Optimizer())
    return training.gradient_step(state, KEY, batch)


def batch_of(games, value=1.0, has_value=True):
    states = stack([ttt.replay(moves) for moves in games])
    legal = np.asarray(jax.vmap(ttt.legal)(states), np.float32)
    examples = Examples(
        states=states,
        policy=legal / np.maximum(legal.sum(axis=1, keepdims=True), 1),
        value=np.full(len(games), value, np.float32),
        has_value=np.full(len(games), has_value),
    )
    return training.make_batch(ttt, model(), KEY, examples)


@pytest.mark.parametrize(("size", "images"), [(4, 8), ("3x5", 4)])
def test_a_symmetry_moves_the_policy_with_the_board_and_leaves_the_pass(size, images):
    game = make("go", size=size, ko="simple")
    policy = np.zeros(game.num_actions, np.float32)
    policy[[1, -1]] = 0.75, 0.25
    grid = policy[:-1].reshape(game.shape)
    extras = {
        "moves": policy,
        "grid": grid,
        "set": Bitboard.from_grid(grid > 0),
        "pair": policy[:2],
    }
    example = Examples(
        states=game.replay([1]),
        policy=policy,
        value=np.float32(0),
        has_value=np.True_,
        extras=extras,
    )
    batch = training.make_batch(game, model(), KEY, repeat(example, 200))
    stones = batch.planes[..., 1].reshape(200, -1)
    np.testing.assert_array_equal(batch.policy[:, :-1], 0.75 * stones)
    np.testing.assert_array_equal(batch.legal[:, :-1], stones == 0)
    assert (batch.policy[:, -1] == 0.25).all() and (batch.extras["pair"] == policy[:2]).all()
    np.testing.assert_array_equal(batch.extras["moves"], batch.policy)
    np.testing.assert_array_equal(batch.extras["grid"], 0.75 * batch.planes[..., 1])
    np.testing.assert_array_equal(batch.extras["set"], batch.planes[..., 1])
    assert len(np.unique(stones, axis=0)) == images


def test_a_forced_move_and_a_finished_game_leave_everything_finite():
    batch = batch_of([[0, 1, 2, 4, 3, 5, 7, 6], [0, 3, 1, 4, 2]])
    assert all(np.isfinite(x).all() for x in jax.tree.leaves(update(batch)))


def test_the_losses_are_cross_entropy_and_squared_error():
    # The illegal move's logit does not count, so the policy is a quarter and three quarters.
    outputs = networks.Outputs(np.log([[1.0, 3.0, 99.0]] * 2), np.array([0.25, 0.9]), {})
    legal, policy = np.array([[True, True, False]] * 2), np.array([[1.0, 0, 0], [0.5, 0.5, 0]])
    batch = training.Batch(None, legal, policy, np.array([-1.0, 0]), np.array([True, False]), {})
    total, losses = training.policy_value_loss(outputs, batch, value_weight=2)
    assert losses["policy_loss"] == pytest.approx(-(1.5 * np.log(0.25) + 0.5 * np.log(0.75)) / 2)
    assert losses["entropy"] == pytest.approx(-(0.25 * np.log(0.25) + 0.75 * np.log(0.75)))
    assert total == pytest.approx(losses["policy_loss"] + 2 * 1.25**2)


def test_an_unfinished_game_gives_no_value_target():
    batches = (batch_of([[], [4]], value, has_value=False) for value in (-1, 1))
    first, second = (update(batch) for batch in batches)
    jax.tree.map(np.testing.assert_array_equal, first, second)


def test_weight_decay_shrinks_kernels_and_not_biases():
    start, batch = jax.tree.map(lambda w: w + 0.1, model()), batch_of([[], [4]])
    plain, decayed = (
        update(batch, Optimizer(weight_decay=decay), start)[0].model.weights["Conv_0"]
        for decay in (0, 100)
    )
    shrinkage = 100 * Optimizer().rate(0) * start.weights["Conv_0"]["kernel"]
    np.testing.assert_allclose(plain["kernel"] - decayed["kernel"], shrinkage, atol=1e-6)
    np.testing.assert_array_equal(plain["bias"], decayed["bias"])


def test_the_rate_warms_up_falls_and_then_holds():
    optimizer = Optimizer(learning_rate=1, updates=10, horizon=100, final_fraction=0.2)
    rates = [optimizer.rate(step) for step in (0, 9, 500, 1000, 9999)]
    np.testing.assert_allclose(rates, [0.1, 1, 0.6, 0.2, 0.2], rtol=1e-3)
    assert Optimizer(learning_rate=1, updates=1).rate(0) == 1


@pytest.mark.parametrize(
    "optimizer",
    [
        optax.sgd(0.01, momentum=0.9),
        optax.lbfgs(),  # a line search, which evaluates the loss itself
        optax.MultiSteps(optax.lion(0.001), 2),
        optax.inject_hyperparams(optax.adam)(0.001),
        Optimizer(kind="optax.rmsprop", learning_rate=0.001),
    ],
    ids=["sgd", "lbfgs", "multi-steps", "injected", "by path"],
)
@pytest.mark.slow
def test_any_optimiser_lowers_the_loss_and_keeps_its_dtypes(optimizer):
    start = networks.build(ttt, "perceptron", KEY, centred=True)
    state = first = training.TrainState.create(start, optimizer)
    losses, batch = [], batch_of([[], [4]])
    for _ in range(4):
        state, metrics = training.gradient_step(state, KEY, batch)
        losses.append(metrics["loss"])
    assert losses[-1] < losses[0]
    assert [x.dtype for x in jax.tree.leaves(state)] == [x.dtype for x in jax.tree.leaves(first)]


class FlagInAField(Normed):
    train: bool = True

    def __call__(self, planes):
        return super().__call__(planes, self.train)


@pytest.mark.parametrize(
    "module",
    [FlagInAField(), Normed(), NormedNnx, NormedNnx(nnx.Rngs(0))],
    ids=["a field", "linen", "nnx class", "nnx"],
)
@pytest.mark.slow
def test_batch_statistics_and_dropout_are_on_in_training_and_off_in_play(module):
    start, batch = networks.build(ttt, module, KEY), batch_of([[], [4], [4, 0], [1]])
    state = training.TrainState.create(start, optax.sgd(0.0))
    (after, first), (_, second) = (
        training.gradient_step(state, jax.random.key(seed), batch) for seed in (0, 1)
    )
    assert first["loss"] != second["loss"]
    (kernel,) = (leaf for leaf in jax.tree.leaves(start.weights) if leaf.shape == (45, 8))
    hidden = batch.planes.reshape(4, -1) @ kernel
    mean, variance = jax.tree.leaves(after.model.variables["batch_stats"])
    np.testing.assert_allclose(mean, hidden.mean(axis=0) / 2, atol=1e-5)
    np.testing.assert_allclose(variance, (1 + hidden.var(axis=0)) / 2, atol=1e-5)
    assert {leaf.dtype.name for leaf in jax.tree.leaves(after.model.variables)} == {"float32"}

    whole, part = (after.model.apply(ttt, planes) for planes in (batch.planes, batch.planes[:1]))
    np.testing.assert_allclose(whole.logits[:1], part.logits, atol=1e-5)
    assert not np.allclose(whole.logits, start.apply(ttt, batch.planes).logits)


def only_reports(outputs, batch):
    return training.policy_value_loss(outputs, batch)[0], {
        "length": outputs.extras["length"].mean()
    }


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (training.policy_value_loss, "head 'length' that the loss does not train"),
        (only_reports, "head 'length' that the loss does not train"),
        (lambda outputs, batch: outputs.value.sum(), "its total and a dict of metrics"),
        (
            lambda outputs, batch: (outputs.value, {}),
            r"total should be one number, not of shape \(2,\)",
        ),
    ],
)
def test_a_faulty_loss_is_named(loss, message):
    state = training.TrainState.create(networks.build(ttt, WithHead(), KEY), optax.sgd(0.1))
    with pytest.raises(UsageError, match=message):
        training.gradient_step(state, KEY, batch_of([[], [4]]), loss)
