import jax
import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError, learners, make, networks, testing
from jaxgames.base.frozen import repeat
from jaxgames.solver.every_line import worst_outcome
from tests.support import KEY, LOADER

ttt = make("tictactoe")


@pytest.mark.slow
def test_it_plays_the_papers_policy_and_values_a_position_by_its_mean_q():
    model = networks.build(ttt, "residual", KEY, channels=8, blocks=0)
    states = repeat(ttt.replay([4]), 4000)
    logits, _, extras = jax.device_get(model.apply(ttt, model.planes(ttt, states)[:1]))
    q = extras["q"][0]
    expected = np.exp((q + 0.2 * logits[0]) / (0.1 + 0.2)) * (np.arange(9) != 4)
    expected /= expected.sum()
    decision, _ = learners.Klent(alpha=0.1, beta=0.2)._agent(model).act(ttt, KEY, states)
    np.testing.assert_allclose(decision.policy[0], expected, atol=1e-5)
    np.testing.assert_allclose(
        np.bincount(decision.action, minlength=9) / 4000, expected, atol=0.03
    )
    assert decision.value[0] == pytest.approx(expected @ q, abs=1e-5) and np.ptp(q) > 0.01


@pytest.mark.optimised
@pytest.mark.slow
def test_with_no_search_it_learns_to_lose_to_no_line_of_tictactoe(tmp_path):
    run = jaxgames.train(
        "klent-tictactoe", {"evaluation.final_games": 0}, out=tmp_path, progress=False
    )
    plies = run.config["selfplay.moves"], run.config["selfplay.opening_plies"]
    assert run.metrics[-1]["evaluations"] * plies[0] == run.metrics[-1]["positions"] * sum(plies)
    assert [worst_outcome(ttt, jaxgames.agent("policy", model=run), seat) for seat in (0, 1)] == [
        0,
        0,
    ]
    wins_at_2 = repeat(ttt.replay([0, 3, 1, 4]), 1)
    assert run.model.apply(ttt, run.model.planes(ttt, wins_at_2)).extras["q"][0, 2] > 0.8


@pytest.mark.slow
def test_it_keeps_a_learners_contract():
    learner = learners.Klent(
        network=networks.Architecture(kind="tuples", channels=8, blocks=1),
        selfplay=learners.SelfPlay(games=4, moves=4, replay=1, one_pass=True),
        optimizer=jaxgames.training.Optimizer(batch_size=8, updates=2),
    )
    testing.check_learner(learner, ttt)


def test_what_it_cannot_use_is_refused():
    with pytest.raises(UsageError, match=r"head q .* network\.kind=paper lacks"):
        learners.Klent(network="paper").prepare(ttt, KEY, LOADER)
    with pytest.raises(UsageError, match="cannot both be 0"):
        learners.Klent(alpha=0.0, beta=0.0)
