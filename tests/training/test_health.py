"""The share of dead units, the gradient's norm, and averaged weights."""

import warnings

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jaxgames
from jaxgames import networks, training
from tests.support import KEY, TINY
from tests.training.test_update import batch_of, model, ttt


class Stuck(nn.Module):
    """Of its ten units, so many have a bias that no position overcomes. The rest always fire."""

    dead: int = 3

    @nn.compact
    def __call__(self, planes):
        hidden = nn.Dense(10)(planes.reshape(len(planes), -1))
        hidden = nn.relu(hidden + jnp.where(np.arange(10) < self.dead, -50, 50)) / 50
        return nn.Dense(9)(hidden), jnp.tanh(nn.Dense(1)(hidden))[:, 0]


def test_the_dead_units_of_any_module_are_counted_and_the_norm_is_the_gradients():
    start = training.TrainState.create(networks.build(ttt, Stuck(), KEY), optax.sgd(1.0))
    after, metrics = training.gradient_step(start, KEY, batch_of([[], [4]]))
    steps = jax.tree.leaves(jax.tree.map(np.subtract, after.model.weights, start.model.weights))
    assert metrics["dead_units"] == pytest.approx(0.3)
    norm = np.sqrt(sum(np.sum(step**2) for step in steps))
    assert metrics["gradient_norm"] == pytest.approx(norm, rel=1e-4)


@pytest.mark.slow
def test_the_released_nogo9_has_the_dead_units_that_were_found_in_it():
    game, nogo9 = jaxgames.make("nogo"), jaxgames.load("nogo9")
    player = jaxgames.agent("policy:temperature=1", model=nogo9)
    _, moves = training.self_play(game, player, KEY, training.start(game, 4), 64)
    examples = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), training.examples(moves))
    state = training.TrainState.create(nogo9, optax.sgd(0.0))
    _, metrics = training.gradient_step(state, KEY, training.make_batch(game, nogo9, KEY, examples))
    assert 32 + 51 <= metrics["dead_units"] * (7 * 32 + 64) < 144


@pytest.mark.parametrize(("dead", "count"), [(3, 1), (1, 0)])
@pytest.mark.slow
def test_a_run_logs_them_and_warns_once_if_they_are_many(dead, count, tmp_path):
    overrides = {
        "network": Stuck(dead),
        "iterations": 7,
        "evaluation": {"every": 0, "final_games": 0},
    }
    with warnings.catch_warnings(record=True, action="always") as caught:
        run = jaxgames.train(TINY, overrides, out=tmp_path, progress=False)
    assert (
        sum("30% of the network's units no longer fire" in str(w.message) for w in caught) == count
    )
    assert [row["dead_units"] for row in run.metrics] == pytest.approx([dead / 10] * 7)
    assert all(row["gradient_norm"] > 0 for row in run.metrics)


def test_a_loss_without_targets_is_no_zero_in_the_mean():
    history = [{"a_loss": 0.0, "b_loss": 0.0, "dead_units": d} for d in (0.0, 0.5)]
    history[1]["a_loss"] = 3.0
    assert training.mean_metrics(history) == {"a_loss": 3, "b_loss": None, "dead_units": 0.25}


@pytest.mark.slow
def test_averaging_changes_the_model_that_plays_and_not_the_steps():
    def train(averaging):
        state = training.TrainState.create(model(), training.Optimizer(averaging=averaging))
        for _ in range(12):
            state, _ = training.gradient_step(state, KEY, batch_of([[], [4]]))
            yield np.asarray(state.model.weights["Conv_0"]["kernel"])

    mean = 0
    for number, (plain, averaged) in enumerate(zip(train(0), train(3), strict=True)):
        mean += max(1 / 3, 4 / (number + 4)) * (plain - mean)
        np.testing.assert_allclose(averaged, mean, atol=1e-6)
    assert np.abs(averaged - plain).max() > 1e-3


class Dying(nn.Module):
    """Its units all die at the first update, which takes their bias far below zero."""

    @nn.compact
    def __call__(self, planes):
        age = self.variable("batch_stats", "age", jnp.zeros, ())
        hidden = nn.relu(nn.Dense(10)(planes.reshape(len(planes), -1)) - 100 * age.value)
        if self.is_mutable_collection("batch_stats") and not self.is_initializing():
            age.value += 1
        return nn.Dense(9)(hidden), jnp.tanh(nn.Dense(1)(hidden))[:, 0]


@pytest.mark.slow
def test_a_run_stops_when_its_outputs_have_become_constant(tmp_path):
    with pytest.raises(
        jaxgames.UsageError, match=r"same policy and value since iteration 2, as 100%"
    ):
        jaxgames.train(TINY, {"network": Dying}, out=tmp_path, progress=False)
