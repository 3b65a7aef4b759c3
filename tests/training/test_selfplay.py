import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxgames import Agent, Decision, UsageError, agent, make, networks, training
from jaxgames.base.frozen import take
from jaxgames.learners import AlphaZero, SelfPlay
from tests.reference import rules_of
from tests.support import KEY

ttt = make("tictactoe")
WON, DRAWN = (0, 3, 1, 4, 2), (0, 1, 2, 4, 3, 5, 7, 6, 8)


class Scripted(Agent):
    """It values the position at ply n at (n + 1) / 10."""

    moves: tuple

    def act(self, game, key, states, memory=None):
        actions = jnp.array(self.moves, jnp.int32)[states.ply]
        return Decision(
            actions, jax.nn.one_hot(actions, game.num_actions), (states.ply + 1) / 10
        ), None


def played(line, moves):
    return training.self_play(ttt, Scripted(moves=line), KEY, training.start(ttt, 1), moves)


def stored(game, player, iterations, targets="result", **selfplay):
    """Yields AlphaZero's buffer and games after each iteration of self-play."""
    learner = AlphaZero(selfplay=SelfPlay(**selfplay), targets=targets)
    states, replay, recent = learner._begin(game, KEY)
    for key in jax.random.split(KEY, iterations):
        states, trajectory = training.self_play(game, player, key, states, learner.selfplay.moves)
        replay, recent = learner._store(game, replay, recent, trajectory)
        yield jax.tree.map(np.array, (replay, states, trajectory))


def results_only(game, trajectory):
    return training.examples(trajectory, bootstrap=False)


def test_a_trajectory_has_each_move_and_a_finished_game_starts_again():
    states, trajectory = played(WON, 7)
    moves = take(trajectory, (slice(None), 0))
    assert moves.action.tolist() == [*WON, 0, 3] and states.ply.tolist() == [2]
    assert moves.states.ply.tolist() == [0, 1, 2, 3, 4, 0, 1]
    assert moves.next_states.ply.tolist() == [1, 2, 3, 4, 5, 1, 2]
    assert moves.reward.tolist() == moves.done.tolist() == [0, 0, 0, 0, 1, 0, 0]
    expected = {"games": 1, "game_length": 5, "black_score": 1, "positions": 7}
    assert training.game_metrics(trajectory) == expected
    empty = training.Trajectory.empty(ttt, 7, 1)
    assert list(map(jax.typeof, jax.tree.leaves(empty))) == list(
        map(jax.typeof, jax.tree.leaves(trajectory))
    )


@pytest.mark.parametrize(
    ("td_lambda", "targets"),
    [
        (1, [1, -1, 1, -1, 1, -0.2, 0.2]),
        (0, [-0.2, -0.3, -0.4, -0.5, 1, -0.2, 0.2]),
        (0.5, [0.01875, -0.2375, 0.175, -0.75, 1, -0.2, 0.2]),
    ],
)
def test_a_lambda_return_runs_from_the_next_value_to_the_result(td_lambda, targets):
    # At a half: -(1 + .5) / 2, then -(-.75 + .4) / 2, and so on backwards.
    examples = training.examples(played(WON, 7)[1], td_lambda)
    np.testing.assert_allclose(examples.value[:, 0], targets, atol=1e-6)
    assert examples.has_value.all()


def test_without_bootstrapping_an_unfinished_game_gives_no_value_target():
    examples = training.examples(played(WON, 7)[1], bootstrap=False)
    assert examples.value[:, 0].tolist() == [1, -1, 1, -1, 1, 0, 0]
    assert examples.has_value[:, 0].tolist() == [True] * 5 + [False] * 2
    with pytest.raises(UsageError, match="from 0 to 1"):
        training.examples(played(WON, 7)[1], td_lambda=80)


@pytest.mark.parametrize(("moves", "targets"), [(WON, [1, -1, 1, -1, 1]), (DRAWN, [0] * 9)])
def test_value_targets_wait_for_the_end_of_the_game(moves, targets):
    steps = stored(ttt, Scripted(moves=moves), len(moves) + 2, games=1, moves=1, replay=20)
    for count, (replay, states, _) in enumerate(steps, 1):
        assert replay.rows.has_value.sum() == (len(moves) if count >= len(moves) else 0)
        assert states.ply[0] == count % len(moves)
    assert replay.rows.value[0, : len(moves)].tolist() == targets


@pytest.mark.parametrize("targets", ["result", results_only])
@pytest.mark.slow
def test_no_position_is_lost_or_mislabelled_across_iterations_and_laps_of_the_ring(targets):
    game, seen, games = make("nogo", size=3), {}, 0
    steps = list(stored(game, agent("random"), 15, targets, games=6, moves=4, replay=1))
    for replay, _, trajectory in steps:
        games += trajectory.done.sum()
        for time in range(max(0, replay.written - replay.length), replay.written):
            seen[time] = take(replay.rows, (slice(None), time % replay.length))
    assert sorted(seen) == list(range(60)) and replay.length < 20

    for place in range(6):
        reference, waiting = rules_of(game), []
        for time in range(60):
            row = take(seen[time], place)
            assert (row.states.ply, row.states.turn) == (len(waiting), reference.turn)
            assert np.flatnonzero(row.policy).tolist() == reference.legal()
            waiting.append(row)
            following = take(seen[time + 1].states if time < 59 else steps[-1][1], place)
            if following.ply:
                reference.play(following.last)
            else:  # in NoGo, whoever moved last has won
                expected = [(-1) ** back for back in reversed(range(len(waiting)))]
                assert [row.value * row.has_value for row in waiting] == expected
                reference, waiting, games = rules_of(game), [], games - 1
        assert not any(row.has_value for row in waiting)
    assert games == 0


@pytest.mark.parametrize("targets", ["result", results_only])
@pytest.mark.slow
def test_ownership_reaches_each_position_from_its_movers_side_and_turns_with_it(targets):
    selfplay = {"games": 1, "moves": 4, "replay": 20, "ownership_weight": 1.0}
    *_, (replay, _, _) = stored(ttt, Scripted(moves=WON), 2, targets, **selfplay)
    examples, model = replay.sample(KEY, 200), networks.build(ttt, "residual", KEY)
    plain, turned = (
        training.make_batch(ttt, model, KEY, examples, symmetries=each) for each in (False, True)
    )
    expected = np.outer(examples.value, [1, 1, 1, -1, -1, 0, 0, 0, 0])
    np.testing.assert_array_equal(plain.extras["ownership"], expected)
    stones = (turned.planes[..., 0] - turned.planes[..., 1]).reshape(200, 9)
    is_placed = (stones != 0) & examples.has_value[:, None]
    np.testing.assert_array_equal(turned.extras["ownership"][is_placed], stones[is_placed])


def test_one_pass_shows_each_of_the_newest_positions_once():
    *_, (replay, _, _) = stored(ttt, Scripted(moves=DRAWN), 2, games=4, moves=3, replay=400)
    selfplay = SelfPlay(games=4, moves=3, one_pass=True)
    learner = AlphaZero(selfplay=selfplay, optimizer=training.Optimizer(batch_size=4, updates=3))
    plies = np.ravel([replay.newest(chosen).states.ply for chosen in learner._batches(KEY)])
    assert np.bincount(plies).tolist() == [0, 0, 0, 4, 4, 4]


def test_samples_come_from_written_rows_only():
    ((replay, _, _),) = stored(ttt, agent("random"), 1, games=4, moves=3, replay=400)
    examples = replay.sample(KEY, 200)
    assert set(examples.states.ply.tolist()) == {0, 1, 2} and replay.size == 12
    np.testing.assert_allclose(np.float32(examples.policy).sum(axis=1), 1, rtol=1e-3)


def test_a_buffer_keeps_the_newest_of_any_pytree():
    def numbered(start, stop):
        numbers = np.arange(start, stop, dtype=np.int32)
        return {"number": numbers, "row": np.tile(numbers[:, None], 3)}

    replay = training.Replay.like(numbered(0, 1), capacity=5)
    for start, stop, kept in (1, 4, {1, 2, 3}), (4, 8, {3, 4, 5, 6, 7}), (8, 20, {*range(15, 20)}):
        replay = replay.add(numbered(start, stop))
        sample = replay.sample(KEY, 100)
        assert (
            set(sample["number"].tolist()) == kept and (sample["number"] == sample["row"].T).all()
        )
    with pytest.raises(UsageError, match=r"expects an array of shape \(2, 3\), not \(2, 4\)"):
        replay.add({"number": np.zeros(2), "row": np.zeros((2, 4))})
    with pytest.raises(UsageError, match="should share one or two leading axes"):
        training.Replay.like([np.zeros(2), np.zeros(3)], capacity=5)


def test_a_game_is_the_same_beside_any_number_of_others():
    def first_games(games):
        _, moves = training.self_play(ttt, agent("random"), KEY, training.start(ttt, games), 3)
        return moves.action[:, :2].tolist()

    assert first_games(2) == first_games(4)
