import functools

import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError, agent, make
from jaxgames.solver.every_line import worst_outcome
from jaxgames.training.exploration import TDTarget, td_returns
from tests.support import KEY, assert_same

ttt = make("tictactoe")
QUIET = {"evaluation.every": 0, "evaluation.final_games": 0, "logging.tensorboard": False}
CONVERGING = {
    "step_size": 1.0,
    "step_decay": 0.2,
    "iterations": 320,
    "logging.checkpoint_every": 320,
}
LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def train(preset, folder, overrides):
    return jaxgames.train(preset, QUIET | overrides, out=folder, progress=False)


@functools.cache
def expected_outcome(board, chances):
    """For X, if each side moves at random with its chance, and otherwise as well as it can."""
    for mark, outcome in ("X", 1), ("O", -1):
        if any(all(board[point] == mark for point in line) for line in LINES):
            return outcome
    turn, free = 1 - board.count(".") % 2, [n for n in range(9) if board[n] == "."]
    values = [expected_outcome(board[:n] + "XO"[turn] + board[n + 1 :], chances) for n in free]
    best = (max, min)[turn](values, default=0)
    return chances[turn] * np.mean(values or 0) + (1 - chances[turn]) * best


def assert_values(model, lines, chances):
    for line in lines:
        board = "".join("XO"[line.index(n) % 2] if n in line else "." for n in range(9))
        value = model(ttt, KEY, ttt.replay(line))[1] * (-1) ** len(line)
        assert value == pytest.approx(expected_outcome(board, chances), abs=0.03)


@pytest.mark.slow
def test_against_an_agent_a_table_learns_the_best_response_from_each_seat(tmp_path):
    run = train("td-tictactoe", tmp_path, {"play.opponent": "random", **CONVERGING})
    assert_values(run.model, [[4], [1], [0, 4, 8]], (0, 1))
    assert_values(run.model, [[4, 0], [4, 1], [0, 4], [0, 8]], (1, 0))
    assert run.metrics[-1]["learner_score"] > 0.8


@pytest.mark.slow
def test_learning_from_exploring_moves_values_the_play_that_includes_them(tmp_path):
    run = train("td-tictactoe", tmp_path, {"exploration.learn": True, **CONVERGING})
    assert_values(run.model, [[4], [1], [4, 0], [4, 1], [0, 4, 8]], (0.3, 0.3))


@pytest.mark.slow
def test_the_later_opponent_takes_over_and_a_run_resumes_exactly(tmp_path):
    change = {"play.opponent": "random", "play.later_opponent": "greedy", "play.later_from": 4}
    unbroken = train("td-tictactoe", tmp_path / "a", {**change, "iterations": 5})
    for iterations in 2, 5:
        resumed = train("td-tictactoe", tmp_path / "b", {**change, "iterations": iterations})
    assert_same(jaxgames.load(resumed), unbroken.model)
    # With no model, greedy takes a win when it has one, which random does not.
    scores = [row["learner_score"] for row in unbroken.metrics]
    assert scores[2] - scores[3] > 0.02 > abs(scores[3] - scores[4])


@pytest.mark.slow
def test_a_table_learns_from_a_searchs_backed_up_values(tmp_path):
    search = {"lookahead": "search", "play.games": 256, "iterations": 12}
    run = train("td-tictactoe", tmp_path, search)
    assert run.metrics[0]["evaluations"] == 256 * 16 * 17
    assert worst_outcome(ttt, agent("greedy", model=run), 0, ties=True) == 0


def test_a_full_table_stops_the_run_and_keeps_its_snapshots(tmp_path):
    with pytest.raises(UsageError, match=r"full, with 64 of 64 entries.*more table\.entries"):
        train("td-tictactoe", tmp_path, {"table.kind": "hash", "table.entries": 64})
    assert jaxgames.load(tmp_path).filled() == 0


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"play.opponent": "mcc"}, "did you mean 'mc'"),
        ({"play.opponent": "gtp:gnugo"}, "plays on the device"),
        ({"play.later_opponent": "random"}, "neither self"),
        ({"play.games": 2 * 10**9}, "lower play.games"),
        ({"exploration.rate": 2}, "exploration.rate should be less than or equal to 1"),
        ({"game": "nogo"}, "use table.kind=hash"),
    ],
)
def test_a_bad_config_is_refused(overrides, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        train("td-tictactoe", tmp_path / "run", overrides)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("trace", "expected"),
    [
        (0, [0.2, 0.4, 1, 0, -0.5, 0.1]),
        (0.5, [0.45, 0.7, 1, -0.1, -0.2, 0.1]),
        (1, [1, 1, 1, 0.1, 0.1, 0.1]),
    ],
)
def test_a_return_stops_at_the_end_of_a_game_and_of_the_iteration(trace, expected):
    targets = np.float32([0.2, 0.4, 1, 0, -0.5, 0.1])[:, None]
    counts = np.array([True, True, True, False, True, True])[:, None]
    returns = td_returns(TDTarget(None, targets, counts), np.float32(trace))
    np.testing.assert_allclose(returns[:, 0], expected, atol=1e-6)


@pytest.mark.slow
def test_a_network_learns_tictactoe_and_resumes_exactly(tmp_path):
    small = {"game": "tictactoe", "play.games": 256, "play.moves": 16, "optimizer.batch_size": 128}
    small |= {"network.channels": 64, "exploration.rate": 0.3}
    unbroken = train("td-othello", tmp_path / "a", {**small, "iterations": 30})
    for iterations in 3, 30:
        resumed = train("td-othello", tmp_path / "b", {**small, "iterations": iterations})
    assert_same(jaxgames.load(resumed), unbroken.model)
    assert worst_outcome(ttt, agent("greedy", model=resumed), 0) == 0
    assert worst_outcome(ttt, agent("greedy", model=f"{resumed.folder}@0"), 0) == -1
