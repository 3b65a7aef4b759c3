import jax
import numpy as np
import pytest

import jaxgames
from jaxgames.learners.search import Search
from jaxgames.runs.config import read_config
from tests.support import KEY, TINY, assert_same

EVERYTHING = {
    "weight_averaging": 0.75,
    "network.kind": "pooled",
    "search": {"first_simulations": 2, "doubling_every": 2, "fast_simulations": 1},
    "selfplay": {"fast_moves": 3, "td_lambda": 0.9, "final_board_weight": 1.0},
    "optimizer.updates": 1,
    "evaluation": {"every": 0, "final_games": 0},
}


def test_the_simulations_double_up_to_their_limit():
    search = Search(simulations=20, first_simulations=4, doubling_every=3)
    assert [search.after(n).simulations for n in (0, 2, 3, 6, 9, 999)] == [4, 4, 8, 16, 20, 20]
    assert Search(simulations=20).after(50).simulations == 20


def test_the_model_is_the_running_mean_of_the_weights():
    config = read_config(TINY, EVERYTHING)
    before = config.learner.init(config.game, KEY)
    after, _ = config.learner.step(config.game, KEY, before)
    pairs = before.fit.weights, after.fit.weights
    expected = jax.tree.map(lambda old, new: 0.75 * old + 0.25 * new, *pairs)
    jax.tree.map(
        lambda found, mean: np.testing.assert_allclose(found, mean, atol=1e-7),
        config.learner.model(after).weights,
        expected,
    )


def test_a_run_with_every_setting_counts_its_evaluations_and_resumes_exactly(tmp_path):
    def train(name, iterations):
        overrides = EVERYTHING | {"iterations": iterations}
        return jaxgames.train(TINY, overrides, out=tmp_path / name, progress=False)

    whole, _, resumed = train("whole", 3), train("parts", 1), train("parts", 3)
    assert_same(whole.model, resumed.model)
    spent = np.diff([0, *(row["evaluations"] for row in whole.metrics)])
    assert spent.tolist() == [8 * (7 * (count + 1) + 3 * 2) for count in (2, 2, 4)]
    last = whole.metrics[-1]
    assert last["board_loss"] > 0
    assert last["loss"] == pytest.approx(
        sum(last[f"{p}_loss"] for p in ("policy", "value", "board"))
    )


def test_a_network_that_cannot_predict_the_board_is_refused(tmp_path):
    with pytest.raises(jaxgames.UsageError, match="predicts the board"):
        jaxgames.train(TINY, EVERYTHING | {"network.kind": "paper"}, out=tmp_path)
