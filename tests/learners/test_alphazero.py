import jax
import numpy as np
import pytest

import jaxgames
from jaxgames.runs.config import read_config
from tests.support import KEY, LOADER, TINY, assert_same, mixed_positions, whole_and_resumed

ttt = jaxgames.make("tictactoe")
WITH_THE_BOARD = {
    "selfplay": {"ownership_weight": 1.0, "one_pass": True},
    "evaluation": {"every": 0, "final_games": 0},
}


def started_from(model, overrides):
    learner = read_config(TINY, overrides | {"initial_model": model}).learner
    learner = learner.prepare(ttt, KEY, LOADER)
    return learner.model(learner.init(ttt, KEY))


def outputs(model):
    return jax.jit(type(model).batch)(model, ttt, None, mixed_positions(ttt, 8))


@pytest.mark.slow
def test_the_board_adds_to_the_loss_and_such_a_run_resumes_exactly(tmp_path):
    whole, resumed = whole_and_resumed(WITH_THE_BOARD, tmp_path)
    assert_same(whole.model, resumed.model)
    last = whole.metrics[-1]
    assert last["ownership_loss"] > 0
    # The board counts in the total by the share of the examples whose game has ended.
    rest = last["loss"] - last["policy_loss"] - last["value_loss"]
    assert 0.1 < rest / last["ownership_loss"] <= 1.001


@pytest.mark.slow
def test_a_network_that_cannot_predict_the_board_trains_without_it():
    learner = read_config(TINY, WITH_THE_BOARD | {"network.kind": "alphago"}).learner
    with pytest.warns(UserWarning, match="has no such head"):
        learner = learner.prepare(ttt, KEY, LOADER)
    _, metrics = learner.step(ttt, KEY, learner.init(ttt, KEY))
    assert metrics["policy_loss"] > 0 and "ownership_loss" not in metrics


def test_a_deeper_network_starts_with_the_outputs_of_its_initial_model(tiny_run):
    grown = started_from(tiny_run, {"network.blocks": 3})
    assert grown.weights.keys() > tiny_run.model.weights.keys()
    for found, expected in zip(outputs(grown), outputs(tiny_run.model), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_another_value_head_keeps_the_policy(tmp_path):
    model = jaxgames.networks.build(ttt, "residual", KEY, **TINY["network"])
    model.save(tmp_path / "model.npz")
    logits, values = outputs(started_from(tmp_path / "model.npz", {"network.value_pooling": "sum"}))
    old_logits, old_values = outputs(model)
    np.testing.assert_allclose(logits, old_logits, atol=1e-6)
    assert not np.allclose(values, old_values)


@pytest.mark.parametrize(
    ("overrides", "advice"),
    [({"network.blocks": 0}, "network.blocks=1"), ({"network.channels": 8}, "network.channels=4")],
)
def test_a_network_can_neither_shrink_nor_widen(tiny_run, overrides, advice):
    with pytest.raises(jaxgames.UsageError, match=advice):
        started_from(tiny_run, overrides)
