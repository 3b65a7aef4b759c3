import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxgames import Agent, Decision, agent, make
from jaxgames.base.frozen import take
from jaxgames.learners.alphazero import AlphaZero
from jaxgames.learners.sections import SelfPlay
from jaxgames.networks.architecture import Architecture
from jaxgames.training.optimizer import Optimizer
from tests.reference import rules_of
from tests.support import KEY

ttt = make("tictactoe")


class Scripted(Agent):
    moves: tuple

    def act(self, game, key, states, memory=None):
        actions = jnp.array(self.moves, jnp.int32)[states.ply]
        return Decision(actions, jax.nn.one_hot(actions, 9), jnp.zeros(len(actions))), None


@pytest.mark.parametrize(
    ("moves", "targets"),
    [((0, 3, 1, 4, 2), [1, -1, 1, -1, 1]), ((0, 1, 2, 4, 3, 5, 7, 6, 8), [0] * 9)],
)
def test_value_targets_wait_for_the_end_of_the_game(moves, targets):
    selfplay = SelfPlay(games=1, moves=1, replay=20)
    lanes = selfplay.init(ttt)
    for played in range(1, len(moves) + 3):
        lanes, _ = selfplay.play(ttt, Scripted(moves=moves), KEY, lanes)
        assert lanes.replay.rows.has_value.sum() == (len(moves) if played >= len(moves) else 0)
    assert lanes.replay.rows.value[0, : len(moves)].tolist() == targets
    assert lanes.states.ply[0] == 2


def test_no_position_is_lost_or_mislabelled_across_iterations_and_laps_of_the_ring():
    game, selfplay = make("nogo", size=3), SelfPlay(games=6, moves=4, replay=1)
    lanes, seen, games = selfplay.init(game), {}, 0
    for iteration in range(15):
        lanes, stats = selfplay.play(game, agent("random"), jax.random.key(iteration), lanes)
        replay, games = jax.tree.map(np.array, lanes.replay), games + stats.games.sum()
        for time in range(max(0, replay.written - replay.capacity), replay.written):
            seen[time] = take(replay.rows, (slice(None), time % replay.capacity))
    assert sorted(seen) == list(range(60)) and replay.capacity < 20

    for lane in range(6):
        reference, waiting = rules_of(game), []
        for time in range(60):
            row = take(seen[time], lane)
            assert (row.states.ply, row.states.turn) == (len(waiting), reference.turn)
            assert np.flatnonzero(row.policy).tolist() == reference.legal()
            waiting.append(row)
            following = take(seen[time + 1].states if time < 59 else lanes.states, lane)
            if following.ply:
                reference.play(following.last)
            else:  # in NoGo, whoever moved last has won
                expected = [(-1) ** back for back in reversed(range(len(waiting)))]
                assert [row.value * row.has_value for row in waiting] == expected
                reference, waiting, games = rules_of(game), [], games - 1
        assert not any(row.has_value for row in waiting)
    assert games == 0


def test_the_final_board_reaches_each_position_from_its_movers_side_and_turns_with_it():
    selfplay = SelfPlay(games=1, moves=7, replay=20, final_board_weight=1.0)
    lanes, _ = selfplay.play(ttt, Scripted(moves=(0, 3, 1, 4, 2)), KEY, selfplay.init(ttt))
    examples = lanes.replay.sample(KEY, 200)
    plain, turned = (
        Optimizer(symmetries=symmetries).unpack(ttt, Architecture(), KEY, examples)
        for symmetries in (False, True)
    )
    expected = np.outer(examples.value, [1, 1, 1, -1, -1, 0, 0, 0, 0])
    np.testing.assert_array_equal(plain.final_board, expected)
    stones = (turned.planes[..., 0] - turned.planes[..., 1]).reshape(200, 9)
    is_placed = (stones != 0) & examples.has_value[:, None]
    np.testing.assert_array_equal(turned.final_board[is_placed], stones[is_placed])


def test_one_pass_shows_each_of_the_newest_positions_once():
    selfplay = SelfPlay(games=4, moves=3, replay=400)
    lanes = selfplay.init(ttt)
    for _ in range(2):
        lanes, _ = selfplay.play(ttt, Scripted(moves=(0, 1, 2, 4, 3, 5, 7, 6, 8)), KEY, lanes)
    learner = AlphaZero(
        selfplay=selfplay.replace(one_pass=True), optimizer=Optimizer(batch_size=4, updates=3)
    )
    plies = np.ravel([lanes.replay.newest(chosen).states.ply for chosen in learner._batches(KEY)])
    assert np.bincount(plies).tolist() == [0, 0, 0, 4, 4, 4]


def test_samples_come_from_written_rows_only():
    selfplay = SelfPlay(games=4, moves=3, replay=400)
    lanes, _ = selfplay.play(ttt, agent("random"), KEY, selfplay.init(ttt))
    examples = lanes.replay.sample(KEY, 200)
    assert set(examples.states.ply.tolist()) == {0, 1, 2}
    np.testing.assert_allclose(examples.policy.sum(axis=1), 1, rtol=1e-6)


def test_a_lane_plays_the_same_games_beside_any_number_of_others():
    def first_lanes(games):
        selfplay = SelfPlay(games=games, moves=3, replay=400)
        lanes, _ = selfplay.play(ttt, agent("random"), KEY, selfplay.init(ttt))
        return lanes.states.mover.words[0][:2].tolist()

    assert first_lanes(2) == first_lanes(4)
