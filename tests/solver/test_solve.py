import copy
import re

import numpy as np
import pytest

from jaxgames import NodeLimitError, accuracy, agent, make, solve
from jaxgames.base.frozen import take
from jaxgames.games import Connect4
from jaxgames.games.placement.notation import parse_board
from tests.reference import rules_of
from tests.support import Fixed, random_games

ttt, othello = make("tictactoe"), make("othello")


def negamax(reference):
    """The mover's result and best actions, from the whole tree under the plain rules."""
    results = {}
    for action in reference.legal():
        child = copy.copy(reference)
        vars(child).update({name: copy.copy(value) for name, value in vars(child).items()})
        child.play(action)
        results[action] = -negamax(child)[0]
    best = max(results.values(), default=reference.margin() * (-1) ** reference.turn)
    return best, [action for action, result in results.items() if result == best]


@pytest.mark.parametrize(
    ("spec", "ply"),
    [
        ("tictactoe", 3),
        ("othello:size=4", 5),
        ("nogo:size=3", 2),
        ("go:size=2,komi=0.3,max_moves=12", 5),
    ],
)
@pytest.mark.parametrize("entries", [16, 2**16], ids=["colliding", "roomy"])
@pytest.mark.slow
def test_scores_and_best_moves_match_the_whole_tree(spec, ply, entries, monkeypatch):
    monkeypatch.setattr("jaxgames.solver.solve._ENTRIES", entries)
    monkeypatch.setattr("jaxgames.solver.solve._FEW_ENTRIES", entries)
    game = make(spec)
    plies = list(random_games(game, 8, pass_logit=-3))
    for place in range(8):
        state, reference = take(plies[ply][0], place), rules_of(game)
        for _, actions, *_ in plies[: state.ply]:
            reference.play(actions[place])
        score, best = negamax(reference)
        solution = solve(game, state)
        assert solution.value == np.sign(score)
        assert solution.score == (pytest.approx(score) if game.has_margin else None)
        assert solution.best_moves == [game.move_name(action) for action in best]


@pytest.mark.parametrize(
    ("spec", "value"),
    [
        ("tictactoe", 0),
        ("othello:size=4", -1),
        ("nogo:size=3", 1),
        pytest.param("nogo:size=4", -1, marks=pytest.mark.optimised),
        ("nogo:size=1x4", -1),
        ("nogo:size=1x11", 1),
    ],
)
@pytest.mark.slow
def test_published_winners(spec, value):
    assert solve(make(spec)).value == value


@pytest.mark.optimised
@pytest.mark.slow
def test_ffo_endgames(data):
    lines = (data / "othello" / "fforum-1-19.obf").read_text().strip().splitlines()
    assert len(lines) == 19
    for line in lines:
        scores = {move.lower(): int(score) for move, score in re.findall(r"(\w\d):(.\d+)", line)}
        solution = solve(
            othello, othello.setup(*parse_board((8, 8), line[:64]), int(line[65] == "O"))
        )
        assert solution.score == max(scores.values())
        assert set(solution.best_moves) == {
            move for move in scores if scores[move] == solution.score
        }


@pytest.mark.optimised
@pytest.mark.slow
def test_solved_nogo_positions(data):
    text = "".join(path.read_text() for path in (data / "nogo").glob("*.test"))
    cases = re.findall(r"([XO.|]+) \{B (\w+), W (\w+)\}", text)
    assert len(cases) == 26
    for board, *results in cases:
        game = make("nogo", size=f"4x{board.index('|')}")
        for turn, result in enumerate(results):
            state = game.setup(*parse_board(game.shape, board), turn)
            assert solve(game, state).value == {"win": 1, "loss": -1}[result]


def test_the_node_limit_is_reported_and_never_guessed_past():
    needed = solve(ttt).nodes
    assert solve(ttt, max_nodes=needed).value == 0
    with pytest.raises(NodeLimitError, match=f"limit of {needed - 1:,} nodes"):
        solve(ttt, max_nodes=needed - 1)


def test_a_finished_game_has_its_result_and_no_moves():
    solution = solve(othello, othello.replay("e6 f4 e3 f6 g5 d6 e7 f5 c5"))
    assert (solution.value, solution.score, solution.best_moves) == (-1, -64, [])


def test_accuracy_counts_optimal_moves():
    class LowestFirst(Fixed):
        def __call__(self, game, key, state):
            return -np.arange(9, dtype=np.float32), self.value

    # The lowest empty point wins, holds the draw, loses a draw, and misses a win. One game is over.
    games = [0, 3, 1, 4], [4], [0], [3, 6, 4, 7], [0, 3, 1, 4, 2]
    states = [ttt.replay(moves) for moves in games]
    assert accuracy(ttt, agent("policy", model=LowestFirst()), states) == 0.5
    assert accuracy(ttt, agent("alphabeta:depth=9"), states) == 1


@pytest.mark.slow
def test_foregone_results_save_nodes_and_change_none_and_are_not_inherited():
    class Searched(Connect4):
        pass

    game = Connect4(size="5x5")
    states = list(random_games(game, 64))[10][0]
    quick, slow = (solve(each, states, progress=False) for each in (game, Searched(size="5x5")))
    assert [(x.value, x.best_moves) for x in quick] == [(x.value, x.best_moves) for x in slow]
    assert sum(x.nodes for x in quick) < sum(x.nodes for x in slow)
