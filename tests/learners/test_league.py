import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxgames
from jaxgames import Agent, Decision, UsageError, agent, learners, make, training
from jaxgames.config.specs import code_named
from jaxgames.evaluators import Hashed
from jaxgames.learners.opponents import results
from jaxgames.training.league import NOBODY, League
from jaxgames.training.selfplay import league_play
from tests.support import KEY, TINY, Fixed, assert_same, whole_and_resumed

ttt = make("tictactoe")


class Nearest(Agent):
    """Takes the free point that is nearest to its evaluator's `value`."""

    def act(self, game, key, states, memory=None):
        legal = jax.vmap(game.legal)(states)
        action = jnp.where(legal, abs(jnp.arange(9) - self.evaluator.value), 99).argmin(axis=1)
        return Decision(action, jax.nn.one_hot(action, 9), jnp.zeros(len(action))), None


def test_opponents_are_drawn_evenly_or_by_how_often_they_win():
    pool = training.Pool.create(Fixed(), snapshots=2, fixed=2)
    pool = pool.record(np.repeat([0, 1, 2], 9), np.repeat([1, 0, 0.5], 9))
    np.testing.assert_allclose(pool.chances(1), [1 / 3, 1 / 3, 1 / 3, 0], rtol=1e-6)
    scores = np.array([9.5, 0.5, 5, 5]) / 10
    np.testing.assert_allclose(pool.chances(5, 2), scores**2 / sum(scores**2), rtol=1e-5)
    pool = pool.with_snapshot(2, Fixed(value=7.0))
    assert pool.snapshot(2).value == 7 and pool.games.tolist() == [9, 9, 0, 0]


def test_each_game_keeps_its_opponent_who_makes_its_moves_and_gets_its_result():
    goals = {NOBODY: 4, 0: 0, 1: 8, 2: 2}
    learner, fixed = (Nearest(evaluator=Fixed(value=float(goals[n]))) for n in (NOBODY, 0))
    pool = training.Pool.create(Fixed(), 2, 1)
    pool = pool.with_snapshot(0, Fixed(value=8.0)).with_snapshot(1, Fixed(value=2.0))
    league = League(agents=(fixed,), pool=pool, chances=pool.chances(2), share=0.75, turn=None)
    start, seats = training.start(ttt, 24), league.seats(jax.random.split(KEY, 24))
    _, played, _, seated = jax.device_get(
        league_play(ttt, learner, KEY, start, 30, None, league, seats)
    )
    legal, points, games = (
        np.asarray(jax.vmap(jax.vmap(ttt.legal))(played.states)),
        [0] * 3,
        [0] * 3,
    )
    for at in np.ndindex(played.action.shape):
        opponent, is_its_turn = seated.opponent[at], seated.turn[at] == played.states.turn[at]
        goal = goals[opponent if is_its_turn else NOBODY]
        assert played.action[at] == min(np.flatnonzero(legal[at]), key=lambda a: abs(a - goal))
        if played.done[at] and opponent != NOBODY:
            games[opponent] += 1
            points[opponent] += (1 + played.reward[at] * (1 if is_its_turn else -1)) / 2
    changes = np.diff(seated.opponent, axis=0) != 0
    assert changes.any() and not (changes & ~played.done[:-1]).any()
    assert set(seated.opponent.flat) == goals.keys() and set(seated.turn.flat) == {0, 1}
    recorded, _ = results(pool, played, seated)
    assert (recorded.games.tolist(), recorded.points.tolist()) == (games, points)


def test_reanalysis_replaces_the_targets_of_old_positions_alone():
    _, played = training.self_play(ttt, agent("random"), KEY, training.start(ttt, 4), 10)
    made = training.examples(played)
    replay = training.Replay.like(made, 4 * 8).add(made)
    old, searching = jax.device_get(replay.rows), agent("greedy", model=Hashed())
    new = learners.Reanalysis(moves=1, value_share=0.25)(ttt, searching, KEY, replay, 7).rows
    fresh, _ = searching.act(ttt, KEY, jax.tree.map(lambda x: x[:, 2], old.states))  # the oldest
    policy, value = old.policy.copy(), old.value.copy()
    policy[:, 2], value[:, 2] = fresh.policy, 0.75 * value[:, 2] + 0.25 * fresh.value
    np.testing.assert_array_equal(new.policy, policy)
    np.testing.assert_allclose(new.value, value, atol=1e-6)
    assert (policy != old.policy).any()


@pytest.mark.slow
def test_a_league_resumes_with_its_pool_and_its_seats(tmp_path):
    opponents = {"agents": "alphabeta:depth=2; random", "snapshots": 2, "snapshot_every": 1}
    settings = {"opponents": opponents | {"priority": 2, "share": 1}, "reanalysis.moves": 3}
    whole, resumed = whole_and_resumed(settings, tmp_path)
    assert_same(whole.model.variables, resumed.model.variables)
    scores = [[row["learner_score"] for row in run.metrics] for run in (whole, resumed)]
    assert scores[0] == scores[1] and 0 <= scores[0][-1] < 1
    assert whole.metrics[0]["evaluations"] > 8 * (7 + 3) * 5


def test_code_among_the_opponents_is_found_and_an_idle_key_is_refused(tmp_path):
    assert code_named("random; mc:playouts=2;mine.Agent") == ["imports mine.Agent"]
    with pytest.raises(UsageError, match=r"opponents\.share does nothing"):
        jaxgames.train(TINY, {"opponents.share": 1}, out=tmp_path / "run")


def test_a_league_is_swept_and_not_taken_for_a_matchs_opponents(tmp_path):
    config, grid = TINY | {"opponents": {"snapshots": 2}}, {"opponents.priority": [0, 2]}
    swept = jaxgames.sweep(config, grid, out=tmp_path, dry_run=True, progress=False)
    assert [row["opponents.priority"] for row in swept.rows] == [0, 2]
