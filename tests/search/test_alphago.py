import jax
import numpy as np
import pytest

from jaxgames import UsageError, agent, analyze, make, networks
from jaxgames.base.frozen import repeat, stack, take
from jaxgames.evaluators.bundle import ModelBundle
from jaxgames.evaluators.rollout import guided_playouts
from jaxgames.formats.record import Move, Record
from tests.support import KEY, Fixed

game = make("tictactoe")


class Ramp(Fixed):
    """Point n has the weight (n + 1) ** power."""

    power: float = 1.0

    def __call__(self, game, key, state):
        return self.power * np.log(np.arange(1, 10, dtype=np.float32)), self.value


# The rollout policy all but surely takes the lowest point, so that X wins from the start.
TEAM = ModelBundle(
    members={
        "supervised": Ramp(value=0.9),
        "rollout": Ramp(power=-500.0),
        "value": Fixed(value=-0.4),
        "linear": Fixed(value=0.2),
    }
)


def root(**settings):
    player = agent("alphago:simulations=1", model=TEAM, **settings)
    tree = player.search(game, KEY, repeat(game.init(), 1))
    return jax.nn.softmax(tree.children_prior_logits[0, 0]), tree.raw_values[0, 0]


@pytest.mark.parametrize(
    ("settings", "worth"),
    [
        ({}, 0.3),
        ({"mix": 0.25}, -0.05),
        ({"mix": 0.0}, -0.4),
        ({"mix": 0.25, "rollouts": False, "linear": True}, 0.2),
        ({"mix": 0.25, "value": False, "policy": False}, 1),
    ],
)
@pytest.mark.slow
def test_a_leaf_is_worth_a_mix_of_value_and_rollout(settings, worth):
    assert root(**settings)[1] == pytest.approx(worth, abs=1e-6)


@pytest.mark.slow
def test_priors_are_the_cooled_supervised_policy_or_else_the_rollout_policy():
    weights = np.arange(1, 10) ** (1 / 0.67)
    np.testing.assert_allclose(root()[0], weights / weights.sum(), rtol=1e-5)
    assert root(value=False, policy=False)[0][0] == pytest.approx(1)


def test_a_rollout_draws_its_moves_by_the_policy():
    one_move = make("gomoku", size=3, connect=1)
    keys, starts = jax.random.split(KEY, 20_000), repeat(one_move.init(), 20_000)
    moves = guided_playouts(one_move, Ramp(), keys, starts).last
    np.testing.assert_allclose(np.bincount(moves) / 20_000, np.arange(1, 10) / 45, atol=0.008)


def test_several_playouts_are_independent_and_each_position_gets_the_mean_of_its_own():
    # X threatens 2 and O threatens 5. Those are the only free points but 8, and X is to move.
    threats = game.init()
    for action in 0, 3, 1, 4, 7, 6:
        threats = game.step(threats, action)
    # Of the weights 3, 6 and 9: X wins at 2; after 5 O wins at 2 or else X does; after 8 O wins.
    worth = 3 / 18 + 6 / 18 * (9 - 3) / 12 - 9 / 18
    states = take(stack([threats, game.step(threats, 8)]), np.arange(4000) % 2)
    team = ModelBundle(members={"supervised": Ramp(), "rollout": Ramp()})
    leaves = agent("alphago:value=false,playouts=8", model=team).leaf_evaluator
    _, values = leaves.batch(game, jax.random.split(KEY, 4000), states)
    assert (values[1::2] == 1).all()
    assert values[::2].mean() == pytest.approx(worth, abs=0.03)
    assert values[::2].var() == pytest.approx((1 - worth**2) / 8, rel=0.1)


def test_a_missing_part_is_named_and_a_search_with_no_judge_is_refused():
    with pytest.warns(UserWarning, match="no value part"):
        agent("alphago:rollouts=false", model=ModelBundle(members={"supervised": Ramp()})).adapt(
            game
        )
    with pytest.raises(UsageError, match="cannot both be false"):
        agent("alphago:value=false,rollouts=false", model=TEAM)


@pytest.mark.slow
def test_analysis_has_the_six_views(tmp_path):
    record = Record("a.sgf", game, (Move(0, 0), Move(1, 3), Move(0, 1), Move(1, 4)))
    view = analyze(record, agent("alphago:simulations=100", model=TEAM), 4, out=tmp_path / "a.svg")
    free = [2, 5, 6, 7, 8]
    assert view.successor_values[free] == pytest.approx([1, 0.4, 0.4, 0.4, 0.4])
    assert view.policy[free] == pytest.approx(np.array([3, 6, 7, 8, 9]) / 33, rel=1e-4)
    assert view.network_values[2] == view.rollout_values[2] == 1 and view.variation == [2]
    assert view.network_values[8] != view.rollout_values[8]
    picture = (tmp_path / "a.svg").read_text()
    assert picture.count('id="axes_') == 6 and "Share of the visits" in picture


@pytest.mark.parametrize("features", ["mover+opponent+colour", "opponent+mover"])
def test_two_networks_share_their_planes_only_where_that_changes_nothing(features):
    policy, value = (
        networks.build(game, "residual", KEY, features=each, channels=4, blocks=0)
        for each in ("mover+opponent", features)
    )
    states, keys = stack([game.replay("a1 b2 a2")]), KEY[None]
    both = ModelBundle(members={"supervised": policy, "value": value}).batch(game, keys, states)
    np.testing.assert_array_equal(both[0], policy.batch(game, keys, states)[0])
    np.testing.assert_array_equal(both[1], value.batch(game, keys, states)[1])
