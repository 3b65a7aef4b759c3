"""Playout caps, sampled openings, ownership and score, and a teacher."""

import jax
import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError, make, networks, training
from jaxgames.base.frozen import take
from jaxgames.runs.config import read_config
from tests.support import KEY, LOADER, TINY, assert_same, slow, whole_and_resumed
from tests.training.test_selfplay import Scripted, ttt

EVERYTHING = {
    "network": {"kind": "batchnorm", "pooling": True},
    "selfplay": {"ownership_weight": 1.0, "score_weight": 0.5, "opening_plies": 2},
    "selfplay.fast_simulations": 1,
    "selfplay.full_share": 0.5,
    "optimizer.averaging": 4,
    "evaluation": {"every": 0, "final_games": 0},
}


def one_step(overrides):
    learner = read_config(TINY, overrides).learner.prepare(ttt, KEY, LOADER)
    state, metrics = learner.step(ttt, KEY, learner.init(ttt, KEY))
    return take(
        jax.device_get(state.replay.rows), (slice(None), slice(learner.selfplay.moves))
    ), metrics


@pytest.mark.slow
def test_a_run_with_all_of_them_resumes_exactly(tmp_path):
    whole, resumed = whole_and_resumed(EVERYTHING, tmp_path)
    assert_same(whole.model, resumed.model)
    assert_same(whole.model, jaxgames.load(whole))
    assert whole.metrics[-1]["ownership_loss"] > 0 and whole.metrics[-1]["score_loss"] > 0

    examples = jaxgames.export(whole)
    assert 0 < examples["has_policy"].mean() < 1
    np.testing.assert_allclose(examples["policy"].sum(axis=1), examples["has_policy"], atol=1e-5)

    deeper = EVERYTHING | {"network.blocks": 3, "initial_model": whole}
    grown = read_config(TINY, deeper).learner.prepare(ttt, KEY, LOADER).first_model
    for found, expected in zip(
        *(m(ttt, KEY, ttt.init()) for m in (grown, whole.model)), strict=True
    ):
        np.testing.assert_allclose(found, expected, atol=1e-6)
    with pytest.raises(UsageError, match=r"network\.kind=batchnorm"):
        read_config(TINY, deeper | {"network.kind": "residual"}).learner.prepare(ttt, KEY, LOADER)


@pytest.mark.slow
def test_only_full_searches_teach_the_policy_and_each_counts_its_own_evaluations():
    rows, metrics = one_step({"selfplay": {"moves": 40, "fast_simulations": 1}})
    is_full = rows.policy.any(axis=-1)
    assert (is_full == is_full[0]).all() and 3 < is_full[0].sum() < 18
    assert metrics["evaluations"] == 5 * is_full.sum() + 2 * (~is_full).sum()
    assert rows.has_value[~is_full].any()


@pytest.mark.slow
def test_a_teacher_plays_the_games_in_place_of_the_network(tiny_run):
    taught = {"selfplay.teacher": tiny_run, "network.kind": "alphago"}
    assert_same(one_step(taught)[0], one_step({"initial_model": tiny_run})[0])


def test_openings_have_every_length_and_new_games_start_from_them():
    line = Scripted(moves=(0, 3, 1, 4, 2))
    starts = training.sample_openings(ttt, line, KEY, 600, 5)
    # The fifth move would end the game, so twice as many stop after four.
    np.testing.assert_allclose(np.bincount(starts.ply), [100, 100, 100, 100, 200], atol=35)
    _, moves = training.self_play(ttt, line, KEY, training.start(ttt, 600), 6, starts)
    assert_same(take(moves.states, 5), starts)


@pytest.mark.slow
def test_ownership_and_score_are_for_each_positions_mover():
    game, line = make("go", size="1x4", komi=0.5), (1, 4, 4)
    _, moves = training.self_play(game, Scripted(moves=line), KEY, training.start(game, 1), 4)
    targets = take(training.final_standing(game, moves), (slice(None), 0))
    assert targets["ownership"].tolist() == [[1] * 4, [-1] * 4, [1] * 4, [0] * 4]
    assert targets["score"].tolist() == [3.5 / 2, -3.5 / 2, 3.5 / 2, 0]
    assert targets["has_ended"].tolist() == [True, True, True, False]


def test_their_losses_count_only_finished_games_and_a_policy_only_where_there_is_one():
    heads = {"ownership": np.log([[3.0, 3.0], [9.0, 9.0]]), "score": np.array([0.5, 7.0])}
    outputs = networks.Outputs(np.zeros((2, 2)), np.zeros(2), heads)
    targets = {"ownership": np.array([[1, -1], [0, 0]]), "score": np.array([3.5, 0.0])}
    policy, has_ended = np.array([[1.0, 0], [0, 0]]), np.array([True, False])
    legal, extras = np.ones((2, 2), bool), targets | {"has_ended": has_ended}
    batch = training.Batch(None, legal, policy, np.zeros(2), has_ended, extras)
    total, losses = training.policy_value_loss(outputs, batch, ownership_weight=2, score_weight=3)
    assert losses["ownership_loss"] == pytest.approx(-(np.log(0.75) + np.log(0.25)) / 2)
    assert (losses["score_loss"], losses["policy_loss"]) == pytest.approx((2.5, np.log(2)))
    assert total == pytest.approx(np.log(2) + 2 * losses["ownership_loss"] + 3 * 2.5)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"selfplay.fast_simulations": 4}, "below search.simulations"),
        ({"selfplay.fast_simulations": 1, "search": "puct:reuse=true"}, "reuse cannot go with"),
        ({"selfplay.full_share": 0}, "full_share should be greater than 0"),
    ],
)
def test_caps_that_cannot_work_are_refused(overrides, cause):
    with pytest.raises(UsageError, match=cause):
        read_config(TINY, overrides)


@pytest.mark.slow
def test_pooling_lets_a_point_see_the_whole_board():
    game, rng = make("gomoku", size=9), np.random.default_rng(0)
    for pooling in False, True:
        model = networks.build(game, "batchnorm", KEY, channels=8, blocks=1, pooling=pooling)
        weights = jax.tree.map(
            lambda w: np.float32(w + 0.1 * rng.normal(size=w.shape)), model.weights
        )
        player = model.replace(weights=weights)
        ask = jax.jit(lambda state, player=player: player(game, KEY, state)[0][0])
        assert (ask(game.replay([80])) != ask(game.replay([60]))) == pooling


@pytest.mark.parametrize("noise", [*slow("dirichlet_fraction"), "gumbel_scale"])
def test_only_full_searches_have_noise(noise, monkeypatch):
    searches, self_play = set(), training.self_play

    def watched(game, agent, *arguments):
        searches.add((agent.simulations, getattr(agent, noise) > 0))
        return self_play(game, agent, *arguments)

    monkeypatch.setattr(training, "self_play", watched)
    kind = "gumbel" if noise == "gumbel_scale" else "puct"
    one_step({"search.kind": kind, "selfplay": {"fast_simulations": 1, "full_share": 0.5}})
    assert searches == {(4, True), (1, False)}
