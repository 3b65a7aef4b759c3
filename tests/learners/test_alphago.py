import warnings

import jax
import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError, networks
from jaxgames.agents.policy import Policy
from jaxgames.base.frozen import repeat
from jaxgames.learners.alphago.reinforce import Reinforce, sampling
from jaxgames.learners.alphago.value import Value
from jaxgames.learners.alphago.value_targets import final_targets, lambda_returns
from jaxgames.networks.architecture import Architecture
from jaxgames.runs.config import read_config
from jaxgames.training.dataset import GameDataset
from jaxgames.training.episodes import play_episodes
from tests.support import KEY, Fixed, assert_same

STAGE = {"iterations": 2, "optimizer": {"batch_size": 16, "updates": 2, "horizon": 2}}
SMALL = {
    "learner": "alphago",
    "game": "go:size=4,komi=1.5,ko=simple,max_moves=24",
    "held_out": 0.25,
    "uct": {"iterations": 2, "games": 8, "simulations": 4},
    "rollout": STAGE,
    "supervised": {**STAGE, "network": {"features": "stones", "channels": 4, "blocks": 1}},
    "reinforce": {**STAGE, "games": 8, "pool_every": 1},
    "value": {**STAGE, "game_iterations": 2, "games": 8, "last_ply": 8},
    "evaluation": {"every": 0, "final_games": 0},
    "logging": {"tensorboard": False},
}
PHASES = ["uct games", "rollout", "supervised", "reinforce", "value games", "value"]

ttt, NETWORK = jaxgames.make("tictactoe"), Architecture(channels=8, blocks=1)


class Ordered(Fixed):
    """Prefers high points if `value` is positive, and low ones if it is negative."""

    def __call__(self, game, key, state):
        return 100 * self.value * np.arange(game.num_actions, dtype=np.float32), self.value


LOWEST, HIGHEST = (Policy(evaluator=Ordered(value=value)) for value in (-1.0, 1.0))


def train(folder, **overrides):
    with warnings.catch_warnings(action="ignore"):
        return jaxgames.train(SMALL, overrides, out=folder, progress=False)


def timeless(run):
    return [row | {"seconds": 0} for row in run.metrics]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    with pytest.warns(UserWarning, match="makes its own from 16 games of uct.*real games are at"):
        return jaxgames.train(SMALL, out=tmp_path_factory.mktemp("whole"), progress=False)


@pytest.mark.slow
def test_one_command_trains_all_five_networks(whole):
    assert [row["stage"] for row in whole.metrics] == np.repeat(PHASES, 2).tolist()
    assert_same(jaxgames.load(whole), whole.model)
    # A snapshot has only the networks whose training has begun.
    assert sorted(jaxgames.load(f"{whole.folder}@10").members) == [
        "reinforce",
        "rollout",
        "supervised",
    ]
    for iteration, part in (0, "rollout"), (11, "value"), (11, "linear"):
        before, after = (jaxgames.load(f"{whole.folder}@{n}#{part}") for n in (iteration, 12))
        assert not jax.tree.all(jax.tree.map(np.array_equal, before, after))


@pytest.mark.slow
def test_it_resumes_inside_every_stage(whole, tmp_path):
    for iterations in range(1, 14, 2):
        run = train(tmp_path, iterations=iterations)
    assert timeless(run) == timeless(whole)
    assert_same(run.model, whole.model)


@pytest.mark.slow
def test_stages_learn_the_same_alone(whole, tmp_path):
    first = train(tmp_path / "a", stages="supervised+rollout")
    assert sorted(first.model.members) == ["rollout", "supervised"]
    second = train(tmp_path / "b", stages="reinforce", initial_model=str(first.folder))
    third = train(tmp_path / "c", stages="value", initial_model=str(second.folder))
    assert [row["stage"] for row in second.metrics] == ["reinforce"] * 2
    assert_same(jaxgames.load(second).leader, whole.model.members["reinforce"])
    assert_same(third.model, whole.model)
    again = train(
        tmp_path / "d", stages="supervised", initial_model=str(first.folder), iterations=1
    )
    assert_same(jaxgames.load(f"{again.folder}@0").members, first.model.members)


@pytest.mark.slow
def test_what_cannot_run_is_refused(whole, tiny_run, tmp_path):
    alone = {"stages": "reinforce", "initial_model": str(whole.folder)}
    for overrides, message in [
        ({"stages": "value"}, "the stage value needs the supervised policy"),
        ({"stages": "rolout"}, "did you mean 'rollout'"),
        ({"stages": ""}, "one or more of"),
        ({"game": "othello"}, "for othello, use learner=supervised"),
        ({"reinforce.games": 2}, "reinforce.games should be greater than or equal to 4"),
        ({"supervised.network.history": 2}, "set value.from_supervised=false"),
        (alone | {"supervised.network.blocks": 2}, "set supervised.network.blocks=1"),
        ({"value.game_iterations": 10**9}, "lower value.game_iterations"),
    ]:
        with pytest.raises(UsageError, match=message):
            train(tmp_path / "run", **overrides)
    assert not (tmp_path / "run").exists()
    with pytest.raises(UsageError, match="no part 'tree'; it has"):
        jaxgames.load(f"{whole.folder}#tree")
    with pytest.raises(UsageError, match="is a single model"):
        jaxgames.load(f"{tiny_run.folder}#value")


def test_each_move_is_made_by_the_agent_that_the_schedule_names():
    schedule = np.random.default_rng(0).integers(2, size=(100, 9))
    played = play_episodes(ttt, KEY, [LOWEST, HIGHEST], schedule)
    for movers, line, length, outcome in zip(schedule, *played, strict=True):
        free = list(range(9))
        assert line[:length].tolist() == [free.pop(-mover) for mover in movers[:length]]
        assert (final := ttt.replay(line[:length])).over and ttt.outcome(final) == outcome


@pytest.mark.slow
def test_reinforce_makes_a_policy_beat_its_first_self():
    optimizer = Reinforce.optimizer.replace(updates=4, learning_rate=0.003, horizon=24)
    stage = Reinforce(iterations=24, games=256, pool_every=16, optimizer=optimizer)
    first = networks.build(ttt, NETWORK, KEY)
    state, selves = stage.init(first), []
    for number, key in enumerate(jax.random.split(KEY, 24)):
        selves.append(state.train_state.model)
        state, _ = stage.step(ttt, key, state, number)
    assert_same(state.pool.snapshots, jax.tree.map(lambda *leaves: np.stack(leaves), *selves[::16]))
    colours = np.arange(256) % 2
    players = [sampling(model) for model in (state.train_state.model, first)]
    outcomes = play_episodes(ttt, KEY, players, (np.arange(9) + colours[:, None]) % 2).outcomes
    assert np.mean(outcomes * (1 - 2 * colours)) > 0.4


def test_a_value_game_is_supervised_moves_a_random_one_and_reinforced_moves():
    stage = Value(game_iterations=2, games=100, last_ply=4)
    state = stage.init(ttt, KEY, networks.build(ttt, NETWORK, KEY))
    state, _ = stage.play(ttt, KEY, [LOWEST, HIGHEST], state, 1)
    games, cuts = state.games, state.cuts[100:].tolist()
    assert not games.lengths[:100].any() and set(cuts) == {1, 2, 3, 4}
    randoms = set()
    for line, cut, outcome in zip(games.actions[100:], cuts, games.outcomes[100:], strict=True):
        *supervised, random = before = line[:cut].tolist()
        assert supervised == list(range(len(supervised)))
        final = ttt.replay(before)
        for action in sorted(set(range(9)) - set(before), reverse=True):
            final = ttt.step(final, action)
        assert ttt.outcome(final) == outcome
        randoms.add(random)
    assert len(randoms) >= 8


@pytest.mark.slow
def test_the_value_network_starts_as_the_supervised_one_with_a_plane_more(whole):
    game, policy = jaxgames.make(SMALL["game"]), whole.model.members["supervised"]
    stage, states = Value(), repeat(game.replay([5, 6]), 1)
    deep = stage.init(game, KEY, policy).deep.model
    values = [jax.jit(type(m).batch)(m, game, None, states)[1].item() for m in (policy, deep)]
    assert values[0] != 0 and values[1] == pytest.approx(values[0], rel=1e-4)
    assert deep.weights["Conv_0"]["kernel"].shape[2] == 3 + 1


@pytest.mark.slow
def test_the_papers_preset_has_its_13_layers():
    config = read_config("alphago-paper")
    network = config.learner.supervised.network
    weights = jax.eval_shape(networks.build, config.game, network, KEY).weights
    shapes = [weights[f"Conv_{n}"]["kernel"].shape for n in range(12)]
    assert shapes == [(5, 5, 48, 192)] + [(3, 3, 192, 192)] * 11 and "Conv_12" not in weights
    assert weights["Heads_0"]["kernel"].shape == (192, 2) and weights["point_bias"].shape == (361,)
    assert network.features == "alphago" and config.game.size == 19


def test_a_game_gives_the_positions_from_its_random_move_on_and_is_held_out_whole():
    stage = Value(game_iterations=2, games=50, last_ply=4, positions=3)
    state = stage.init(ttt, KEY, networks.build(ttt, NETWORK, KEY))
    for iteration in range(2):
        state, _ = stage.play(
            ttt, jax.random.fold_in(KEY, iteration), [LOWEST, HIGHEST], state, iteration
        )
    dataset, cuts = GameDataset.from_rows(*state.games), np.asarray(state.cuts)
    aside, kept = (
        list(zip(*dataset.locate(part), strict=True)) for part in stage._split(dataset, cuts, 0.1)
    )
    assert aside == [(game, cuts[game]) for game in range(10)]
    ends = np.minimum(cuts + 3, dataset.lengths)
    assert kept == [(game, ply) for game in range(10, 100) for ply in range(cuts[game], ends[game])]
    for line, cut, length in zip(state.games.actions, cuts, dataset.lengths, strict=True):
        assert line[: cut - 1].tolist() == list(range(cut - 1))
        assert (
            line[cut:length].tolist()
            == sorted(set(range(9)) - set(line[:cut]))[::-1][: length - cut]
        )


def test_the_draws_average_to_the_lambda_return():
    # Black wins with the fifth move, and the model says 0.25 for whoever is to move.
    dataset = GameDataset(np.int16([0, 3, 1, 4, 2]), np.int32([5]), np.int8([1]))
    draws = lambda_returns(ttt, KEY, Fixed(value=0.25), dataset, np.arange(5000) % 5, 0.6)
    expected = [1.0]
    for _ in range(4):
        expected.insert(0, -(0.4 * 0.25 + 0.6 * expected[0]))
    assert draws.reshape(-1, 5).mean(axis=0) == pytest.approx(expected, abs=0.06)


def test_ownership_and_score_are_those_of_the_games_end_for_the_side_to_move():
    game = jaxgames.make("go:size=3,komi=0.5,ko=simple")
    dataset = GameDataset(np.int16([9, 4, 9, 9, 4, 9, 9]), np.int32([4, 3]), np.int8([-1, 1]))
    positions = np.array([0, 1, 4, 5])
    targets = final_targets(game, dataset, positions, dataset.examples(game, positions))
    assert targets["ownership"].tolist() == [[sign] * 9 for sign in (-1, 1, 1, -1)]
    assert 3 * targets["score"] == pytest.approx([-9.5, 9.5, 8.5, -8.5])


@pytest.mark.slow
def test_the_value_stage_resumes_with_its_further_targets(whole, tmp_path):
    value = {"positions": 4, "td_lambda": 0.8, "ownership_weight": 1.0, "score_weight": 1.0}
    keys = {"stages": "value", "initial_model": str(whole.folder), "value": value}
    unbroken = train(tmp_path / "a", **keys)
    for iterations in 1, 3, 4:
        resumed = train(tmp_path / "b", **keys, iterations=iterations)
    assert_same(resumed.model, unbroken.model)
    assert unbroken.metrics[-1]["value_loss"] != whole.metrics[-1]["value_loss"]
