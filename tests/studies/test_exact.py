import functools

import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError, agent, make, solved_positions
from jaxgames.base.frozen import take
from tests.studies.test_sweep import sweep
from tests.support import TINY

ttt = make("tictactoe")
LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


@functools.cache
def value(own, other):
    if any(other.issuperset(line) for line in LINES):
        return -1
    return max((-value(other, own | {m}) for m in set(range(9)) - own - other), default=0)


def test_the_truth_is_that_of_plain_minimax():
    solved = solved_positions(ttt, progress=False)
    assert len(solved.values) == 200 and set(solved.values) == {-1, 0, 1}
    for number, truth in enumerate(solved.values):
        state = take(solved.states, number)
        own, other = (frozenset(np.flatnonzero(s.to_grid())) for s in (state.mover, state.opponent))
        best = [m for m in set(range(9)) - own - other if -value(other, own | {m}) == truth]
        assert truth == value(own, other) and set(np.flatnonzero(solved.is_best[number])) == set(
            best
        )
    assert solved.rate(agent("alphabeta:depth=9")) == {"best_moves": 1, "value_error": 0}
    assert solved.rate(agent("random"))["best_moves"] < 0.8


def test_a_file_gives_moves_or_boards_with_their_scores(tmp_path):
    text = "# X wins\r\na1 b1, +3\r\n\r\nX...O...X O; b1:+0; c1:-1;\r\n"
    (path := tmp_path / "solved.txt").write_bytes(text.encode("utf-16"))
    solved = solved_positions(ttt, path, progress=False)
    assert solved.values.tolist() == [1, 0]
    assert [np.flatnonzero(row).tolist() for row in solved.is_best] == [[3, 4, 6], [1, 3, 5, 7]]
    for text, message in ("a1 b2 1", "no move gets the score"), ("\na1 a1 0", "line 2: move 2"):
        path.write_text(text)
        with pytest.raises(UsageError, match=message):
            solved_positions(ttt, path, progress=False)


def test_a_board_that_lists_only_a_losing_move_is_solved(tmp_path):
    (path := tmp_path / "solved.obf").write_text("X...O...X O; c1:-1;")
    solved = solved_positions(ttt, path, progress=False)
    assert solved.values.tolist() == [0] and np.flatnonzero(solved.is_best).tolist() == [1, 3, 5, 7]


def test_a_last_move_is_not_taken_for_the_score(tmp_path):
    (path := tmp_path / "solved.txt").write_text("4 4 5 5 3")
    with pytest.raises(UsageError, match="3 may be a move or the score"):
        solved_positions(make("connect4"), path, progress=False)


@pytest.mark.slow
def test_a_run_and_a_sweep_are_rated_with_no_opponent(tmp_path):
    exact = {"evaluation.solved": "solver", "evaluation.opponent": "none", "iterations": 2}
    run = jaxgames.train(TINY, exact, out=tmp_path / "run", progress=False)
    truth = solved_positions(ttt).rate(agent("policy", model=run.model))
    assert run.result is None and run.exact == truth == {key: run.metrics[-1][key] for key in truth}
    assert jaxgames.report(run, games=8).rows[-1]["best_moves"] == truth["best_moves"]
    grid = exact | {"optimizer.learning_rate": [0.003, 0.03]}
    result = sweep(tmp_path / "s", grid, baseline={"optimizer.learning_rate": 0.03})
    first, base = result.rows
    assert "elo" not in first and first["best_moves"] == truth["best_moves"]
    assert first["best_moves_lead"] == pytest.approx(first["best_moves"] - base["best_moves"])
    assert (jaxgames.report(result).page.parent / "best-moves-by-flops.pdf").exists()
    config = {"game": "tictactoe", "agent": "alphabeta:depth=9", "solved": "solver"}
    assert sweep(tmp_path / "m", {}, config).rows[0]["best_moves"] == 1
