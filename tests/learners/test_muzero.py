import flax.linen as nn
import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError, agent, make, networks, training
from jaxgames.base.frozen import take
from jaxgames.games import TicTacToe
from tests.support import KEY, TINY, assert_same, mixed_positions, whole_and_resumed

ttt = make("tictactoe")
MUZERO = {"learner": "muzero", "unroll": 2}


@pytest.fixture(scope="module")
def model():
    """With weights shaken, so that its rewards, discounts and values all differ."""
    model, random = networks.build(ttt, "muzero", KEY, channels=4), np.random.default_rng(0)
    shaken = jax.tree.map(lambda w: w + np.float32(random.normal(0, 0.03, w.shape)), model.weights)
    shaken["move"]["Dense_0"]["bias"] += np.float32([0, 0.9])
    return model.replace(weights=shaken)


@pytest.mark.parametrize("kind", ["gumbel", pytest.param("puct", marks=pytest.mark.slow)])
def test_its_visits_equal_those_of_mctx(kind, model):
    states = mixed_positions(ttt, 24)
    states = take(states, ~states.over)

    def recurrent(params, key, actions, hidden):
        step = model.recurrent_inference(ttt, hidden, actions)
        return mctx.RecurrentFnOutput(
            reward=step.reward, discount=step.discount, prior_logits=step.logits, value=step.value
        ), step.hidden

    @jax.jit
    def theirs():
        first, illegal = model.initial_inference(ttt, states), ~jax.vmap(ttt.legal)(states)
        root = mctx.RootFnOutput(
            prior_logits=first.logits, value=first.value, embedding=first.hidden
        )
        inputs = None, KEY, root, recurrent, 30, illegal
        if kind == "gumbel":
            return mctx.gumbel_muzero_policy(*inputs, gumbel_scale=0).search_tree
        constants = {"pb_c_init": 1.5, "pb_c_base": 1e30, "dirichlet_fraction": 0.0}
        return mctx.muzero_policy(*inputs, **constants).search_tree

    ours = agent(kind, model=model, simulations=30, q_transform="rescaled").search(ttt, KEY, states)
    np.testing.assert_array_equal(ours.children_visits[:, 0], theirs().children_visits[:, 0])
    assert np.ptp(ours.children_discounts[ours.children_visits > 0]) > 0.1


class Lawless(TicTacToe):
    def play(self, state, stone):
        raise AssertionError("the search has made a move by the rules")


def test_no_rule_is_used_below_the_root(model):
    states, game = mixed_positions(ttt, 4), Lawless()
    searching = agent("gumbel:simulations=4", model=model.replace(trained_on=None))
    jax.eval_shape(searching.act, game, KEY, states)
    with pytest.raises(AssertionError, match="by the rules"):
        jax.eval_shape(agent("uct").act, game, KEY, states)


def test_unrolled_targets_follow_one_game_and_stop_at_the_newest_move():
    _, played = training.self_play(ttt, agent("random"), KEY, training.start(ttt, 2), 20)
    times = {
        "time": jnp.arange(20)[:, None] + jnp.zeros(2, int),
        "ring": jnp.zeros((20, 1), int) + jnp.arange(2),
    }
    made = training.examples(played, extras=training.transitions(played) | times)
    replay = training.Replay.like(made, 2 * 12).add(made)
    first = jax.device_get(training.unrolled(*replay.sample_sequences(KEY, 64, 4)))
    played, values, cut_short = jax.device_get(played), np.asarray(made.value), set()
    for row, (time, ring) in enumerate(
        zip(first.extras["time"], first.extras["ring"], strict=True)
    ):
        for k, step in enumerate(take(first.extras["steps"], row)):
            now = time + k
            is_made = now < 20 and not played.done[time:now, ring].any()
            goes_on = is_made and now < 19 and not played.done[now, ring]
            assert (step["is_made"], step["has_value"], step["policy"].any()) == (
                is_made,
                goes_on,
                goes_on,
            )
            if is_made:
                assert step["action"].argmax() == played.action[now, ring]
                assert step["discount"] == (0 if played.done[now, ring] else -1)
                assert step["reward"] == played.reward[now, ring]
            assert not goes_on or step["value"] == values[now + 1, ring]
            cut_short |= set() if is_made else {now < 20}
    assert cut_short == {True, False}


class Dense(nn.Module):
    @nn.compact
    def __call__(self, hidden, actions, train):
        inputs = jnp.concatenate([hidden.reshape(len(hidden), -1), actions], axis=1)
        units = nn.BatchNorm(not train)(nn.Dense(hidden[0].size + 2)(inputs))
        return units[:, 2:].reshape(hidden.shape), jnp.tanh(units[:, 0]), jnp.tanh(units[:, 1])


class WithOwnDynamics(networks.MuZero):
    def dynamics(self):
        return Dense()


@pytest.mark.slow
def test_it_trains_resumes_and_loads_with_dynamics_of_ones_own(tmp_path):
    more = {"network": WithOwnDynamics, "search.kind": "puct", "reanalysis.moves": 2}
    whole, resumed = whole_and_resumed(MUZERO | more, tmp_path)
    assert_same(whole.model.variables, resumed.model.variables)
    assert whole.metrics[-1]["discount_loss"] < whole.metrics[0]["discount_loss"]
    loaded = jaxgames.load(whole.folder, network=WithOwnDynamics)
    assert loaded.has_dynamics and "BatchNorm_0" in loaded.collections["batch_stats"]["move"]


@pytest.mark.slow
@pytest.mark.optimised
def test_the_preset_soon_plays_tictactoe_well(tmp_path):
    short = {"iterations": 16, "optimizer.horizon": 16, "evaluation.solved_count": 200}
    run = jaxgames.train("muzero-tictactoe", short, out=tmp_path, progress=False)
    assert run.exact["best_moves"] > 0.9 and run.metrics[-1]["reward_loss"] < 0.02


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        (MUZERO | {"game": "backgammon"}, "has no dice"),
        (MUZERO | {"network.kind": "residual"}, "goes with learner=muzero"),
        ({"network.kind": "muzero"}, "goes with learner=muzero"),
        (MUZERO | {"search.kind": "puct", "search.reuse": True}, "search.reuse"),
    ],
)
def test_what_cannot_work_is_refused_before_any_folder_is_made(overrides, reason, tmp_path):
    with pytest.raises(UsageError, match=reason):
        jaxgames.train(TINY, overrides, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
