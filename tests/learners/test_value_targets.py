import jax
import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError, agent, make
from jaxgames.agents.base import fold
from jaxgames.evaluators import Heuristic
from jaxgames.learners.selfplay import SelfPlay, keys_by_lane
from tests.reference import rules_of

game, LANES, MOVES = make("othello", size=4), 3, 60
explorer = agent("gumbel", model=Heuristic(), simulations=6, gumbel_scale=8.0)


def searched_moves(selfplay):
    """Each move's actions, and the values of the best and the chosen; then the final buffer."""
    lanes, moves = selfplay.init(game), []
    for time in range(MOVES):
        key = jax.random.key(time)
        keys = fold(keys_by_lane(key, LANES), 0)
        decision, _ = explorer.act(game, keys, lanes.states)
        summary = explorer.search(game, keys, lanes.states).summary()
        best = np.where(summary.visit_counts > 0, decision.policy, -1).argmax(axis=1)
        values = (np.asarray(summary.qvalues)[range(LANES), at] for at in (best, decision.action))
        moves.append(list(zip(decision.action.tolist(), *values, strict=True)))
        lanes, _ = selfplay.play(game, explorer, key, lanes)
    return moves, lanes.replay


@pytest.mark.parametrize(("decay", "scale"), [(0.7, 5.0), (0.0, None), (None, 5.0)])
def test_targets_follow_the_recursion_across_iterations_and_laps_of_the_ring(decay, scale):
    selfplay = SelfPlay(games=LANES, moves=1, replay=1, value_lambda=decay, margin_scale=scale)
    moves, replay = searched_moves(selfplay)
    assert sum(best != chosen for move in moves for _, best, chosen in move) > 10
    learnt = replay.newest(np.arange(replay.capacity * LANES)).value.reshape(-1, LANES)[::-1]

    checked = 0
    for lane in range(LANES):
        reference, waiting = rules_of(game), []
        for time, move in enumerate(moves):
            action, best, chosen = move[lane]
            waiting.append((time - MOVES + replay.capacity, best, chosen))
            reference.play(action)
            if reference.legal():
                continue
            final = game.replay([moves[time - back][lane][0] for back in range(len(waiting))][::-1])
            margin = float(game.margin(final)) * (-1) ** len(waiting)
            target = np.sign(margin) if scale is None else np.tanh(margin / scale)
            for place, best, chosen in reversed(waiting):
                target = -target if decay is None else best + decay * (-target - chosen)
                if place >= 0:
                    assert learnt[place, lane] == pytest.approx(target, abs=1e-5)
                    checked += 1
            reference, waiting = rules_of(game), []
    assert checked > 50 and replay.capacity < MOVES


def test_a_margin_is_refused_in_a_game_without_one(tmp_path):
    with pytest.raises(UsageError, match=r"selfplay\.margin_scale .* nogo has no margin"):
        jaxgames.train("nogo", {"selfplay.margin_scale": 10}, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
