"""Every method with loaded dice, kept turns and double wins, against a plain recursion."""

import functools
import io

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxgames
from jaxgames import Position, Rules, UsageError, agent, env, search, training
from jaxgames.analysis import views
from jaxgames.base.frozen import repeat, select, stack, take
from jaxgames.core.play import starts_by_chance
from jaxgames.evaluators import Hashed, Heuristic
from jaxgames.formats.history import GameHistory
from jaxgames.formats.record import Record
from jaxgames.testing import check_agent, check_game
from tests.support import KEY, TINY, as_on_an_accelerator, slow

CHANCES = np.array([[0, 0, 0, 0], [0.3, 0, 0.5, 0.2], [0.6, 0, 0, 0.4]])  # by action, and by roll


class Runners(Position):
    left: jax.Array  # each player's steps to the goal


class Race(Rules):
    """Walk one step, or roll one of two dice. A roll of 3 keeps the turn, and one of 0 still makes
    the other runner take a step. A win counts double if the loser has 3 or more to go."""

    length: int = 5

    num_actions = 3
    max_plies = 12
    max_outcome = 2.0

    def init(self, key=None):
        return Runners(left=jnp.full(2, self.length))

    def legal(self, state):
        return jnp.array([True, True, state.left[state.turn] > 2])

    def apply(self, state, action):
        return select(action == 0, self.run(state, state.turn, 1), state)

    def chances(self, state):
        return jnp.asarray(CHANCES, jnp.float32)[state.last]

    def resolve(self, state, roll):
        return self.run(state, state.turn ^ (roll == 0), jnp.maximum(roll, 1))

    def run(self, state, runner, steps):
        left = state.left.at[runner].add(-steps).astype(state.left.dtype)
        return state.replace(left=left, turn=state.turn ^ (steps != 3), over=(left <= 0).any())

    def outcome(self, state):
        return jnp.sign(state.left[1] - state.left[0]) * (1 + (state.left.max() >= 3))

    def observe(self, state):
        mine = jax.nn.one_hot(state.left[state.turn ^ jnp.arange(2)], self.length + 1)
        return jnp.append(mine, jax.nn.one_hot(state.last, 3) * state.rolling)

    def heuristic(self, state):
        return (state.left[1 - state.turn] - state.left[state.turn]) / 8

    def identity(self, state):
        return [state.left, state.turn, jnp.where(state.rolling, state.last, 0)]

    def move_name(self, action, state=None):
        return ("walk", "jog", "sprint")[action]


game = Race()


def results(board, action):
    """The plain rules: each (probability, board), where a board is (turn, left, left)."""
    turn, *left = board
    for roll, chance in [(1, 1.0)] if action == 0 else enumerate(CHANCES[action]):
        after = list(left)
        after[turn if roll else 1 - turn] -= roll or 1
        if chance:
            yield chance, (turn if roll == 3 else 1 - turn, *after)


@functools.cache
def worth(board, depth=None):
    """The first player's expected outcome, with the heuristic's guess at a depth."""
    turn, first, second = board
    if min(first, second) <= 0:
        return np.sign(second - first) * (2 if max(first, second) >= 3 else 1)
    if depth == 0:
        return 2 * (second - first) / 8
    return (1 - 2 * turn) * max(move_values(board, depth))


def move_values(board, depth=None):
    """For the mover."""
    sign, count = 1 - 2 * board[0], 3 if board[1 + board[0]] > 2 else 2
    means = [sum(p * worth(b, depth and depth - 1) for p, b in results(board, a)) for a in range(3)]
    return [sign * mean if action < count else -np.inf for action, mean in enumerate(means)]


BOARDS = [(turn, a, b) for turn in (0, 1) for a in range(1, 6) for b in range(1, 6)]
EXACT = np.array([move_values(board) for board in BOARDS])


BY_CHANCE = np.mean([max(row) - np.mean(row[np.isfinite(row)]) for row in EXACT])  # mean regret


@pytest.fixture(scope="module")
def states():
    return stack(
        [game.parse_position(f'{{"turn": {t}, "left": [{a}, {b}]}}') for t, a, b in BOARDS]
    )


def regret(decision):
    return EXACT.max(axis=1) - EXACT[np.arange(len(EXACT)), decision.action]


def test_the_game_is_sound_and_each_move_is_best_somewhere():
    check_game(game)
    assert set(EXACT.argmax(axis=1)) == {0, 1, 2}


def test_a_step_draws_each_roll_by_its_chance_and_needs_a_key():
    after = jax.vmap(game.step, (None, None, 0))(game.init(), 1, jax.random.split(KEY, 20_000))
    found = np.column_stack([after.turn, after.left])
    for chance, board in results((0, 5, 5), 1):
        assert (found == board).all(axis=1).mean() == pytest.approx(chance, abs=0.012)
    assert not after.rolling.any() and (after.ply == 1).all()
    with pytest.raises(UsageError, match="race has chance, so a move needs a key"):
        game.step(game.init(), 1)


def test_an_illegal_move_loses_the_most_and_a_finished_game_does_not_change():
    near = game.parse_position('{"turn": 1, "left": [4, 2]}')
    for action in 2, 3, -1:
        lost = game.step(near, action, KEY)
        assert lost.forfeited and game.outcome(lost) == 2 and not game.legal(lost).any()
    assert game.position_text(game.step(lost, 0, KEY)) == game.position_text(lost)
    assert game.outcome(near) == 0 and not game.legal(game.apply(near, 1)).any()


@pytest.mark.slow
@pytest.mark.both_widths
def test_the_solver(states):
    for found, values in zip(jaxgames.solve(game, states, progress=False), EXACT, strict=True):
        assert found.value == pytest.approx(values.max(), abs=1e-6)
        assert found.best_moves == [
            *map(game.move_name, np.flatnonzero(values > values.max() - 1e-9))
        ]
    known = jaxgames.solved_positions(game, count=20, progress=False)
    boards = np.column_stack([known.states.turn, known.states.left]).tolist()
    values = np.array([move_values(tuple(board)) for board in boards])
    np.testing.assert_allclose(known.values, values.max(axis=1) / 2, atol=1e-6)
    np.testing.assert_array_equal(known.is_best, values > values.max(axis=1, keepdims=True) - 1e-9)


@pytest.mark.parametrize(
    ("spec", "depth"), [("alphabeta", 2), *slow(("minimax", 3), ("alphabeta", 1))]
)
@pytest.mark.both_widths
def test_a_search_to_a_depth(spec, depth, states):
    values = agent(spec, depth=depth).search(game, KEY, states)[0]
    expected = np.array([move_values(board, depth) for board in BOARDS]) / 2
    is_exact = (expected == expected.max(axis=1, keepdims=True)) | (spec == "minimax")
    np.testing.assert_allclose(values[is_exact], expected[is_exact], atol=1e-6)
    np.testing.assert_allclose(values.max(axis=1), expected.max(axis=1), atol=1e-6)


def test_one_ply_takes_the_expectation(states):
    decision, _ = agent("greedy", model=Heuristic()).act(game, KEY, states)
    expected = [max(move_values(board, 1)) / 2 for board in BOARDS]
    np.testing.assert_allclose(decision.value, expected, atol=1e-6)


@pytest.mark.slow
@pytest.mark.both_widths
def test_playouts_have_the_mean_of_random_play():
    @functools.cache
    def mean(board):
        if min(board[1:]) <= 0:
            return worth(board)
        actions = np.flatnonzero(np.isfinite(move_values(board)))
        return np.mean([sum(p * mean(b) for p, b in results(board, a)) for a in actions])

    best = max(sum(p * mean(b) for p, b in results((0, 5, 5), a)) for a in range(3))
    decision, _ = agent("mc:playouts=20000").act(game, KEY, repeat(game.init(), 1))
    assert decision.value[0] == pytest.approx(best / 2, abs=0.02)


class Expectimax(search.TreeSearch):
    def select(self, node):
        return node.best(-node.visits)

    def backup(self, node, value):
        return jnp.max(node.q, where=node.visits > 0, initial=-1)


@pytest.mark.slow
@pytest.mark.both_widths
def test_a_tree_whose_backup_is_a_maximum_finds_the_exact_values(states):
    is_near = np.array([a + b <= 5 for _, a, b in BOARDS])
    tree = Expectimax(simulations=1500).search(game, KEY, take(states, is_near))
    np.testing.assert_allclose(tree.node_values[:, 0], EXACT.max(axis=1)[is_near] / 2, atol=1e-6)


@pytest.mark.parametrize("place", ["cpu", *slow("accelerator")])
@pytest.mark.both_widths
def test_a_chance_node_visits_its_rolls_by_their_chances_and_backs_up_their_mean(place):
    player = agent("puct:simulations=400,c_puct=50", model=Heuristic())
    with as_on_an_accelerator(place == "accelerator"):
        tree = take(jax.device_get(player.search(game, KEY, repeat(game.init(), 1))), 0)
    for action in 1, 2:
        visits = tree.children_visits[node := tree.children_index[0, action]]
        assert tree.embeddings.rolling[node] and visits.sum() > 100
        np.testing.assert_allclose(visits, CHANCES[action] * visits.sum(), atol=3)
    turns, (counts, totals) = tree.embeddings.turn, np.zeros((2, *tree.children_visits.shape))
    for leaf in range(1, 401):
        node = leaf
        while node:
            node, action = tree.parents[node], tree.action_from_parent[node]
            counts[node, action] += 1
            totals[node, action] += tree.raw_values[leaf] * (-1) ** int(turns[node] != turns[leaf])
    np.testing.assert_array_equal(tree.children_visits, counts)
    q = tree.children_rewards + tree.children_discounts * tree.children_values
    np.testing.assert_allclose(q * counts, totals, atol=1e-3)


@pytest.mark.slow
@pytest.mark.both_widths
def test_a_chance_nodes_first_roll_is_drawn_without_bias():
    player = agent("gumbel:simulations=12", model=Hashed())
    tree = player.search(game, KEY, repeat(game.init(), 4000))
    is_below = tree.parents == tree.children_index[:, 0, 1:2]
    rolls = tree.action_from_parent[np.arange(4000), is_below.argmax(axis=1)][is_below.any(axis=1)]
    assert len(rolls) > 2000
    np.testing.assert_allclose(np.bincount(rolls) / len(rolls), CHANCES[1], atol=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(
    "spec", ["uct:simulations=4000", "uct:simulations=4000,leaves=4,reuse=true"]
)
def test_uct_finds_the_best_moves(spec, states):
    assert regret(agent(spec).act(game, KEY, states)[0]).mean() < 0.01
    check_agent(agent(spec).replace(simulations=20), game)


@pytest.mark.slow
@pytest.mark.both_widths
def test_the_worst_outcome_is_that_of_the_worst_dice():
    assert jaxgames.worst_outcome(game, agent("alphabeta:depth=1"), 0) == -2
    assert jaxgames.worst_outcome(Race(length=1), agent("alphabeta:depth=1"), 0) == 1


def test_self_play_has_its_own_dice_in_each_game_and_results_in_the_values_units():
    _, played = training.self_play(game, agent("random"), KEY, training.start(game, 256), 12)
    outcomes = jax.vmap(jax.vmap(game.outcome))(played.next_states)
    np.testing.assert_array_equal(played.reward, outcomes * (1 - 2 * played.states.turn) / 2)
    assert set(np.unique(played.reward).tolist()) == {-1, -0.5, 0, 0.5, 1}
    assert len(np.unique(played.next_states.left[0][played.action[0] == 1], axis=0)) == 3


QUIET = {"game": game, "evaluation.every": 0, "evaluation.final_games": 0}


@pytest.mark.slow
def test_a_table_learns_the_values_before_the_dice(states, tmp_path):
    settings = QUIET | {
        "iterations": 160,
        "step_decay": 0.1,
        "exploration.rate": 0.6,  # which must favour no roll
        "table.kind": "hash",
    }
    table = jaxgames.load(jaxgames.train("td-tictactoe", settings, out=tmp_path, progress=False))
    start = jax.vmap(game.apply, (None, 0))(game.init(), np.arange(3))
    found = table.batch(game, jax.random.split(KEY, 3), start)[1] * (1 - 2 * start.turn)
    assert table.before_chance and start.rolling.tolist() == [False, True, True]
    np.testing.assert_allclose(found, np.array(move_values((0, 5, 5))) / 2, atol=0.03)
    assert regret(agent("greedy", model=table).act(game, KEY, states)[0]).mean() < BY_CHANCE / 6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "settings", "spec"),
    [
        ("td-othello", {"iterations": 12, "play.games": 256, "play.opponent": "self"}, "greedy"),
        ("tictactoe", {"iterations": 6}, "gumbel"),
    ],
)
@pytest.mark.optimised
def test_a_network_learns(config, settings, spec, states, tmp_path):
    model = jaxgames.load(jaxgames.train(config, QUIET | settings, out=tmp_path, progress=False))
    decision, _ = agent(spec, model=model).act(game, KEY, states)
    assert model.before_chance == (spec == "greedy") and regret(decision).mean() < BY_CHANCE / 4
    assert np.abs(decision.value - EXACT.max(axis=1) / 2).mean() < 0.15


@pytest.mark.slow
@pytest.mark.both_widths
def test_a_match_counts_points_and_its_records_replay_the_same_dice(tmp_path):
    perfect = agent("alphabeta:depth=12")
    result = jaxgames.match(game, perfect, perfect, 200, out=tmp_path, progress=False)
    first, second = result.played[:100], result.played[100:]
    assert [each.seed for each in first] == [each.seed for each in second]
    assert result.counted_games == 200 and abs(result.points) < 0.1 and "points" in str(result)
    assert np.mean([each.points for each in first]) == pytest.approx(worth((0, 5, 5)), abs=0.45)
    records = list(jaxgames.records(tmp_path / "games", game=game))
    assert [(r.error, r.score) for r in records] == [(None, each.points) for each in result.played]
    assert {"B+", "B+2", "W+", "W+2"} == {record.result for record in records}


def test_a_person_plays_by_the_moves_names(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("moves\nfly\nhint\n" + "jog\n" * 12))
    played = jaxgames.play(game, agent("greedy"), out=tmp_path / "game.sgf", seed=1)
    (record,) = jaxgames.records(tmp_path / "game.sgf", game=game)
    assert "walk jog sprint\n> 'fly' is no move of race" in capsys.readouterr().out
    assert record.moves == played.moves and record.result == played.result and record.score


def test_an_environment_rolls_by_its_key():
    race = env.make(game)
    after = jax.vmap(race.step, (None, None, 0))(race.init(KEY), 1, jax.random.split(KEY, 64))
    assert len(np.unique(after.position.left, axis=0)) == 3


@pytest.mark.parametrize(
    ("work", "reason"),
    [
        (lambda: search.recurrent_fn(game, Hashed()), "mctx's policies would take one roll"),
        (lambda: jaxgames.match(game, *[agent("gtp:gnugo")] * 2), "GTP engine needs a game that"),
        (lambda: jaxgames.match(game, *[agent("random")] * 2, openings="x"), "a book's moves"),
        (
            lambda: agent("alphabeta:solve_empties=4").act(game, KEY, repeat(game.init(), 1)),
            "stones",
        ),
        (lambda: training.split_games(game, [], 0.1), "have no rolls"),
        (lambda: jaxgames.train({"game": game, "learner": "td-patterns"}), "places stones"),
        (
            lambda: jaxgames.train(TINY, {"game": game, "selfplay.score_weight": 1.0}),
            "ownership or",
        ),
        (
            lambda: jaxgames.train(TINY, {"game": game, "network.history": 2}),
            "network.history needs",
        ),
    ],
)
def test_what_cannot_serve_it_says_so(work, reason, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=reason):
        work()


@pytest.mark.parametrize(
    ("fault", "promise"),
    [
        ({"chances": lambda self, state: jnp.full(4, 0.3)}, "`chances` are all 0, or add up to 1"),
        ({"max_outcome": 1.0}, "within `max_outcome`"),
        ({"max_legal": 2}, "more than `max_legal`"),
        ({"identity": lambda self, state: [state.left, state.turn]}, "equal identities"),
        ({"is_legal": lambda self, state, action: jnp.bool(True)}, "only an illegal move forfeits"),
        ({"move_name": lambda self, action, state=None: "run"}, "`parse_move` reads"),
        ({"parse_position": lambda self, text: self.init()}, "`parse_position` reads"),
        (
            {"apply": lambda self, state, action: state.replace(left=state.left / 2)},
            "a real number",
        ),
        (
            {"apply": lambda self, state, action: state.replace(left=state.left[0])},
            "keep a position's",
        ),
        ({"legal": lambda self, state: jnp.ones(3, bool) if state.turn else ...}, "no `if` on an"),
    ],
)
@pytest.mark.slow
@pytest.mark.both_widths
def test_check_game_finds_a_planted_fault(fault, promise):
    with pytest.raises(AssertionError, match=promise):
        check_game(type("Faulty", (Race,), fault)())


class Careful(Race):
    """Its rules call each other, and a lead that would count double ends the game."""

    def legal(self, state):
        return super().legal(state) & (self.apply(state, 0).left.min() >= 0)

    def resolve(self, state, roll):
        after = super().resolve(state, roll)
        return after.replace(
            over=after.over | ~self.legal(after).any() | (self.outcome(after) == 2)
        )


def test_rules_call_each_other_as_they_were_written():
    start, careful = game.parse_position('{"left": [3, 3]}'), Careful()
    rolled = jax.vmap(careful.resolve, (None, 0))(careful.apply(start, 1), jnp.array([0, 2]))
    assert rolled.over.tolist() == [False, True] and rolled.ply.tolist() == [1, 1]


def test_rules_from_a_plain_mixin_get_the_same_bookkeeping():
    class Walking:
        def apply(self, state, action):
            return self.run(state, state.turn, 1)

    class Walk(Walking, Race):
        pass

    assert Walk().apply(game.init(), 0).ply == 1 and Walk().apply(game.init(), 7).forfeited


def test_a_start_that_reads_a_default_key_has_chance_and_another_fault_is_not_blamed_on_one():
    class Shuffled(Race):
        def init(self, key=None):
            return Runners(left=jax.random.randint(KEY if key is None else key, 2, 3, 6))

    class Broken(Race):
        def init(self, key=None):
            return len(5)

    assert starts_by_chance(Shuffled()) and not starts_by_chance(game)
    with pytest.raises(TypeError, match="has no len"):
        Broken().init()


@pytest.mark.slow
@pytest.mark.both_widths
def test_an_analysis_takes_the_mean_over_the_rolls():
    exact = agent("alphabeta:depth=2")
    view = views.view_position(game, exact, KEY, game.init())
    np.testing.assert_allclose(2 * view.values, move_values((0, 5, 5), 3), atol=1e-5)
    losses = set()
    for seed in range(6):
        line = GameHistory(game, Record("", seed=seed))
        line.play(0, 0 if np.argmax(move_values((0, 5, 5), 2)) == 1 else 1)
        mistakes = views.view_game(line, exact, KEY, 5, lambda *_: None).mistakes
        losses.add(tuple(round(mistake.loss, 5) for mistake in mistakes))
    assert len(losses) == 1
