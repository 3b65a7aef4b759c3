"""Every method in a game whose moves may keep the turn, against a plain recursion."""

import functools
import re
import sys

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pytest

import jaxgames
from jaxgames import Game, UsageError, agent, env, make, search, training
from jaxgames.base.frozen import repeat, select, take
from jaxgames.evaluators import Hashed
from jaxgames.games.placement.turns import always_alternates
from jaxgames.games.registry import GAMES
from jaxgames.runs.config import read_config
from jaxgames.testing import check_game
from jaxgames.training.episodes import play_episodes
from tests.support import KEY, LOADER, ROOT, as_on_an_accelerator, mixed_positions

WORTH = np.array([[3, -1, 2], [-4, 1, 2], [-2, 5, -3]])


class Contact(Game):
    """Points have a worth, and a stone beside one of the opponent's keeps the turn."""

    size: int | str = 3
    has_margin = True

    def play(self, state, stone):
        again = state.replace(mover=state.mover | stone)
        touches = (stone.neighbours() & state.opponent).any()
        return select(touches, again, again.hand_over(again.mover, again.opponent))

    def score(self, state):
        return (WORTH * (state.mover.to_grid().astype(int) - state.opponent.to_grid())).sum()

    def heuristic(self, state):
        return self.score(state) / 32


game = Contact()


def after(board, point):
    """The plain rules. A board is the side to move, and the side or None on each point."""
    turn, cells = board
    beside = [p for p in range(9) if abs(p // 3 - point // 3) + abs(p % 3 - point % 3) == 1]
    is_kept = any(cells[p] == 1 - turn for p in beside)
    return turn if is_kept else 1 - turn, (*cells[:point], turn, *cells[point + 1 :])


def lead(board):
    return sum(w * (1 - 2 * s) for w, s in zip(WORTH.flat, board[1], strict=True) if s is not None)


@functools.cache
def minimax(board, depth=None):
    """Black's margin; or with a depth, its result or the heuristic there."""
    free = [point for point in range(9) if board[1][point] is None]
    if not free:
        return lead(board) if depth is None else np.sign(lead(board))
    if depth == 0:
        return lead(board) / 32
    values = [minimax(after(board, point), depth and depth - 1) for point in free]
    return min(values) if board[0] else max(values)


def board_of(state):
    black, white = (np.asarray(stones.to_grid()).ravel() for stones in state.by_colour())
    return int(state.turn), tuple(
        0 if b else 1 if w else None for b, w in zip(black, white, strict=True)
    )


def move_values(states, depth=None):
    """[B, A], for the mover."""
    boards = [board_of(take(states, n)) for n in range(len(states.turn))]
    return np.array([[_move_value(board, p, depth) for p in range(9)] for board in boards])


def _move_value(board, point, depth):
    if board[1][point] is not None:
        return -np.inf
    return (1 - 2 * board[0]) * minimax(after(board, point), depth and depth - 1)


@pytest.fixture(scope="module")
def states():
    mixed = mixed_positions(game, 40)
    return take(mixed, np.flatnonzero(~mixed.over))


def test_the_game_is_sound():
    check_game(game)
    assert [int(game.replay(moves).turn) for moves in ([0], [0, 1], [0, 1, 8])] == [1, 1, 0]


def test_our_own_games_need_no_replay_to_tell_whose_move_it_is():
    assert all(
        always_alternates(make(name))
        for name in [*GAMES, "hex:swap=true"]
        if make(name).places_stones
    )
    assert not always_alternates(game)


@pytest.mark.slow
@pytest.mark.both_widths
def test_the_solver(states):
    for number, values in list(enumerate(move_values(states)))[::3]:
        found = jaxgames.solve(game, take(states, number), progress=False)
        assert found.score == values.max()
        assert found.best_moves == [*map(game.move_name, np.flatnonzero(values == values.max()))]
    known = jaxgames.solved_positions(game, count=40, empties=8, progress=False)
    results = np.where(np.isfinite(values := move_values(known.states)), np.sign(values), -2)
    np.testing.assert_array_equal(known.values, results.max(axis=1))
    np.testing.assert_array_equal(known.is_best, results == known.values[:, None])


@pytest.mark.parametrize("spec", ["minimax", "alphabeta", "alphabeta:deepening=true"])
@pytest.mark.slow
@pytest.mark.both_widths
def test_a_search_to_a_depth(spec, states):
    values, expected = agent(spec, depth=4).search(game, KEY, states)[0], move_values(states, 4)
    best = expected.max(axis=1, keepdims=True)
    is_exact = (expected == best) | (spec == "minimax")
    np.testing.assert_allclose(values[is_exact], expected[is_exact], atol=1e-6)
    np.testing.assert_array_equal(values >= best, expected == best)


@pytest.mark.slow
def test_a_search_to_the_end(states):
    decision, _ = agent("alphabeta:depth=2,solve_empties=9").act(game, KEY, states)
    values = move_values(states)
    results = np.sign(values.max(axis=1))
    np.testing.assert_array_equal(decision.value, results)
    np.testing.assert_array_equal(np.sign(values[np.arange(len(values)), decision.action]), results)


def test_one_ply(states):
    decision, _ = agent("greedy", model=jaxgames.evaluators.Heuristic()).act(game, KEY, states)
    np.testing.assert_allclose(decision.value, move_values(states, 1).max(axis=1), atol=1e-6)


@pytest.mark.parametrize(
    ("leaves", "is_accelerator"), [(1, False), (1, True), (4, False), (4, True)]
)
@pytest.mark.slow
@pytest.mark.both_widths
def test_each_q_in_a_tree_is_the_mean_of_the_leaves_below_it(leaves, is_accelerator):
    player = agent("puct:simulations=60,c_puct=0.5", model=Hashed(), leaves=leaves)
    with as_on_an_accelerator(is_accelerator):
        tree = take(jax.device_get(player.search(game, KEY, repeat(game.replay([0]), 1))), 0)
    turns, (counts, totals) = tree.embeddings.turn, np.zeros((2, *tree.children_visits.shape))
    for leaf in range(1, 61):
        node = leaf
        while node:
            node, action = tree.parents[node], tree.action_from_parent[node]
            counts[node, action] += 1
            totals[node, action] += tree.raw_values[leaf] * (-1) ** int(turns[node] != turns[leaf])
    assert 10 < (turns[1:] == turns[tree.parents[1:]]).sum() < 50
    np.testing.assert_array_equal(tree.children_visits, counts)
    q = tree.children_rewards + tree.children_discounts * tree.children_values
    np.testing.assert_allclose(q * counts, totals, atol=1e-4)


@pytest.mark.slow
def test_gumbels_visits_are_mctxs():
    states, model = repeat(game.replay([0, 1]), 1), Hashed()
    theirs = mctx.gumbel_muzero_policy(
        None,
        KEY,
        search.root(game, model, KEY, states),
        search.recurrent_fn(game, model),
        num_simulations=16,
        invalid_actions=~jax.vmap(game.legal)(states),
        gumbel_scale=0.0,
    ).search_tree
    ours = agent("gumbel:simulations=16", model=model).search(game, KEY, states)
    np.testing.assert_array_equal(ours.children_visits, theirs.children_visits)
    np.testing.assert_allclose(ours.node_values, theirs.node_values, atol=1e-5)


@pytest.mark.slow
def test_uct_keeps_the_result(states):
    late = take(states, states.ply >= 3)
    decision, _ = agent("uct:simulations=3000").act(game, KEY, late)
    values = move_values(late)
    chosen = values[np.arange(len(values)), decision.action]
    np.testing.assert_array_equal(np.sign(chosen), np.sign(values.max(axis=1)))


def test_a_values_target_is_for_the_side_to_move():
    player = agent("policy:temperature=1", model=Hashed())
    _, played = training.self_play(game, player, KEY, training.start(game, 16), 9)
    signs = 1 - 2 * np.asarray(played.states.turn)
    results = jax.vmap(game.outcome)(take(played.next_states, -1))
    np.testing.assert_array_equal(training.examples(played).value, signs * results)
    following = (signs * played.value)[1:]
    np.testing.assert_allclose(training.examples(played, 0.0).value[:-1], signs[:-1] * following)
    unfinished = take(played, slice(4))
    expected = signs[:4] * (signs * played.value)[3]
    np.testing.assert_allclose(training.examples(unfinished).value, expected)


@pytest.mark.slow
def test_a_table_learns_perfect_play(tmp_path):
    overrides = {"game": game, "evaluation.every": 0, "evaluation.final_games": 0}
    run = jaxgames.train("td-tictactoe", overrides, out=tmp_path, progress=False)
    result = np.sign(minimax(board_of(game.init())))
    player = agent("greedy", model=run)
    assert [jaxgames.worst_outcome(game, player, seat) for seat in (0, 1)] == [result, -result]


def test_every_line_is_tried_whoever_is_to_move():
    class First(jaxgames.Agent):
        def act(self, game, key, states, memory=None):
            legal = jax.vmap(game.legal)(states)
            return jaxgames.Decision(legal.argmax(axis=1), legal, jnp.zeros(len(legal))), None

    class Even(Contact):
        komi: float = 0.0

        def score(self, state):
            return super().score(state) + (1 - 2 * state.turn) * self.komi

    def worst(board):
        free = [point for point in range(9) if board[1][point] is None]
        moves = free[:1] if board[0] == 0 else free
        return min(worst(after(board, point)) for point in moves) if free else lead(board)

    komi = -float(worst(board_of(game.init())))
    assert [jaxgames.worst_outcome(Even(komi=komi + k), First(), 0) for k in (-1, 0, 1)] == [
        -1,
        0,
        1,
    ]


def test_a_learner_never_makes_its_opponents_moves():
    learner = read_config("td-tictactoe", {"play.games": 32, "play.opponent": "random"}).learner
    play = learner.prepare(game, KEY, LOADER).play
    games, starts, advance = play.init(game), repeat(game.init(), 32), jax.jit(play.advance)
    for key in jax.random.split(KEY, 12):
        actions = jax.vmap(game.legal)(games.states).argmax(axis=1)
        keys = jax.random.split(key, 32)
        games, _ = advance(game, play.opponents[0], keys, games, actions, starts)
        assert (games.states.over | (games.states.turn == np.arange(32) % 2)).all()


@pytest.mark.slow
def test_the_shortlists_targets_are_for_the_side_to_move():
    small = {"game": game, "play.games": 16, "play.moves": 9, "play.opponent": "self"}
    learner = read_config(
        "shortlist-go", small | {"starts.first_ply": 0, "starts.last_ply": 0}
    ).learner
    learner = learner.prepare(game, KEY, LOADER)
    state = learner.init(game, KEY)
    _, targets = learner.collect(game, learner.model(state), None, KEY, learner.play.init(game))
    is_last = np.asarray(targets.has_value & (targets.states.ply == 8))
    expected = np.sign(move_values(take(targets.states, is_last)).max(axis=1))
    assert is_last.sum() > 4
    np.testing.assert_array_equal(targets.value[is_last], expected)


def test_alphagos_self_play_says_that_it_cannot_serve():
    with pytest.raises(UsageError, match="has kept the turn"):
        play_episodes(game, KEY, [agent("random")], np.zeros((8, 9), int))


@pytest.mark.slow
@pytest.mark.both_widths
def test_a_match_gives_each_seat_its_own_moves_and_stores_their_colours(tmp_path):
    perfect = agent("alphabeta:depth=9")
    result = jaxgames.match(game, perfect, agent("random"), 16, opening_plies=0, out=tmp_path)
    records = list(jaxgames.records(tmp_path / "games", game=game))
    for number, (played, record) in enumerate(zip(result.played, records, strict=True)):
        board = board_of(game.init())
        for colour, action in record.moves:
            assert colour == board[0]
            if colour == number // 8:
                assert np.sign(minimax(board)) == np.sign(minimax(after(board, action)))
            board = after(board, action)
        assert (record.error, record.score) == (None, lead(board))
        assert played.outcome == np.sign(lead(board))
    lines = [line for line, _ in jaxgames.training_games(str(tmp_path / "games"), game)]
    assert lines == [list(played.moves) for played in result.played]


def test_an_engine_is_told_each_moves_colour(tmp_path):
    engine = f"{sys.executable} {ROOT / 'tests/arena/fake_engine.py'} log {tmp_path / 'log'}"
    players = agent(f"gtp:{engine}", processes=1), agent("random")
    result = jaxgames.match(game, *players, 4, opening_plies=2)
    told = re.findall(r"(?:play|genmove) ([bw])", (tmp_path / "log").read_text())
    colours = []
    for number, played in enumerate(result.played):
        boards = functools.reduce(
            lambda b, p: [*b, after(b[-1], p)], played.moves, [board_of(game.init())]
        )
        line = "".join("bw"[turn] for turn, _ in boards[:-1])
        colours += line[: 2 + len(line[2:].rstrip("wb"[number // 2]))]
    assert sorted(told) == sorted(colours) and set(result.endings) == {"rules"}


def test_an_environment_keeps_the_player_too():
    contact = env.make(game)
    state = contact.init(KEY)
    first, players = int(state.current_player), []
    for action in 0, 1, 8:
        players.append(int((state := contact.step(state, action)).current_player) ^ first)
    assert players == [1, 1, 0]
