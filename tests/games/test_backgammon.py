"""Backgammon against GNU Backgammon and OpenSpiel, by the positions that a turn can leave."""

import contextlib
import re
import subprocess

import jax
import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError, agent, make
from jaxgames.base.frozen import select, stack, take
from jaxgames.games.backgammon import position_id
from jaxgames.protocols.gnubg import after_turn
from jaxgames.testing import check_game
from tests.support import GNUBG, KEY, needs_gnubg

pyspiel = pytest.importorskip("pyspiel")

game, spiel = make("backgammon"), pyspiel.load_game("backgammon(scoring_type=full_scoring)")
ROLLS = [f"{high}{low}" for high in range(1, 7) for low in range(1, high)]
ROLLS += [f"{die}{die}" for die in range(1, 7)]
BATCH = 2048
START = "4HPwATDgc/ABMA"


@jax.jit
@jax.vmap
def counts(state):
    return state.mover.counts(), state.opponent.counts()


def in_batches(function, *arguments):
    count = len(arguments[0].turn)
    parts = np.resize(np.arange(count), (-(-count // BATCH), BATCH))
    results = jax.device_get([function(*take(arguments, part)) for part in parts])
    return jax.tree.map(lambda *each: np.concatenate(each)[:count], *results)


_legal, _apply = jax.jit(jax.vmap(game.legal)), jax.jit(jax.vmap(game.apply))


def reached(states):
    """For each position, those that its turn can leave, as its mover's counts and the other's."""
    found, origins = [set() for _ in states.turn], np.arange(len(states.turn))
    while len(origins):
        places, actions = np.nonzero(in_batches(_legal, states))
        states, origins = in_batches(_apply, take(states, places), actions), origins[places]
        other, own = in_batches(counts, states)
        rows, firsts = np.unique(
            np.column_stack([origins, own, other, states.left]), axis=0, return_index=True
        )
        for origin, *board, _ in rows[rows[:, -1] == 0].tolist():
            found[origin].add(tuple(board))
        states, origins = take((states, origins), firsts[rows[:, -1] > 0])
    return found


@needs_gnubg
@pytest.mark.slow
@pytest.mark.optimised
@pytest.mark.parametrize("file", ["contact.csv", "race.csv"])
def test_each_roll_in_each_position_reaches_what_gnu_backgammon_lists(file, data, tmp_path):
    names = (data / "backgammon" / file).read_text().split()
    settings = "player 0 human", "automatic roll off", "display off", "cube use off"
    script = [*(f"set {each}" for each in settings), "new game", "set turn 1"]
    script.append("set evaluation chequerplay evaluation plies 0")
    script += [f"set board {n}\nset dice {r[0]} {r[1]}\nhint 9999" for n in names for r in ROLLS]
    (tmp_path / "script").write_text("\n".join(script) + "\n")
    command = [GNUBG, "-t", "-q", "-r", "-c", tmp_path / "script"]
    printed = subprocess.check_output(command, env={"HOME": tmp_path}, text=True)
    answers = printed.split("The dice have been set")[1:]
    assert len(answers) == 21 * len(names) == 21_000
    for start in range(0, len(names), 100):
        texts = [f"{name} {roll}" for name in names[start : start + 100] for roll in ROLLS]
        unrolled = stack([game.parse_position(text) for text in texts[::21]])
        unrolled = take(unrolled.replace(rolling=np.ones(100, bool)), np.arange(2100) // 21)
        states = jax.device_get(jax.vmap(game.resolve)(unrolled, np.arange(2100) % 21))
        boards = zip(*jax.device_get(counts(states)), strict=True)
        for text, ours, board, answer in zip(
            texts, reached(states), boards, answers[21 * start :], strict=False
        ):
            turns = re.findall(r"0-ply +(.+?) +Eq\.", answer) or [""]
            assert ours == {after_turn(*board, turn) for turn in turns}, text


def board_of(peer, player):
    """Both sides' counts by place, each from its own side. OpenSpiel counts from player 0's."""
    bars = re.search("Bar: ?(.*)", str(peer))[1]
    sides = [
        [0, bars.count("xo"[n]), *[peer.board(n, p) for p in range(24)][:: 1 - 2 * n]]
        for n in (0, 1)
    ]
    return *sides[player], *sides[1 - player]


def turns_of(peer):
    """OpenSpiel plays a double as two actions."""
    for child in map(peer.child, peer.legal_actions()):
        yield from turns_of(child) if child.current_player() == peer.current_player() else [child]


@pytest.mark.parametrize("count", [3, pytest.param(60, marks=pytest.mark.slow)])
def test_open_spiels_random_games_have_our_turns_and_our_points(count):
    rng, texts, expected, results = np.random.default_rng(0), [], [], set()
    for _ in range(count):
        peer = spiel.new_initial_state()
        while not peer.is_terminal():
            peer.apply_action(rng.choice(peer.legal_actions()))
            player, turns = peer.current_player(), list(turns_of(peer))
            name = position_id.write(*np.reshape(board_of(peer, player), (2, 26)))
            texts.append(f"{name} {re.search('Dice: (..)', str(peer))[1]}")
            expected.append({board_of(each, player) for each in turns})
            peer = turns[rng.integers(len(turns))]
        final = position_id.write(*np.reshape(board_of(peer, 1 - player), (2, 26)))
        assert game.outcome(game.parse_position(final)) == peer.returns()[1 - player]
        results.add(abs(peer.returns()[0]))
    assert reached(stack([jax.device_get(game.parse_position(text)) for text in texts])) == expected
    assert count < 60 or results == {1, 2, 3}


def position(own, other, dice):
    sides = (np.bincount(26 - np.array(points), minlength=26) for points in (own, other))
    return game.parse_position(f"{position_id.write(*sides)} {dice}")


def moves_of(state):
    return {game.move_name(action) for action in np.flatnonzero(game.legal(state))}


def test_both_dice_are_played_if_they_can_be_and_otherwise_the_larger():
    assert moves_of(position([24], [12, 12], "65")) == {"24/18"}
    assert moves_of(position([24, 7], [12, 12, 6, 6], "65")) == {"24/18", "7/2"}
    assert moves_of(position([25, 7], [6, 6, 5, 5], "65")) == {"pass"}
    assert moves_of(position([4, 2], [1], "63")) == {"4/off(6)", "4/1"}


def test_the_first_roll_is_no_double_and_the_later_ones_have_their_chances():
    keys = jax.random.split(KEY, 36_000)
    first = jax.vmap(game.init)(keys)
    assert len(np.unique(7 * first.high + first.low)) == 15 and first.low.all()
    later = jax.vmap(game.step, (None, None, 0))(position([25], [6, 6], "66"), 0, keys)
    assert (later.left == 4).mean() == pytest.approx(1 / 6, abs=0.006)
    assert ((later.high == 2) & (later.low == 1)).mean() == pytest.approx(1 / 18, abs=0.004)


def test_positions_and_moves_as_people_write_them():
    state = game.replay("8/5*", game.parse_position(f" {START}:1-3 O\r\n"), KEY)
    assert game.position_text(state) == "4HPwATDQZ/ABMA 1x1 o"
    for text, reason in (START, "its ID and its dice"), ("abc 31", "14 letters"), ("/" * 14, "15"):
        with pytest.raises(UsageError, match=reason):
            game.parse_position(text)


@pytest.mark.slow
def test_it_is_sound_and_a_match_counts_points_and_is_read_again(tmp_path):
    check_game(game, 16)
    result = jaxgames.match(game, agent("greedy"), agent("random"), 16, out=tmp_path)
    records = list(jaxgames.records(tmp_path / "games"))
    assert [(r.error, r.score) for r in records] == [(None, p.points) for p in result.played]
    assert max(abs(each.points) for each in result.played) > 1


@needs_gnubg
def test_gnu_backgammon_plays_whole_games_and_the_best_opening():
    engine = agent("gnubg:plies=0")
    with contextlib.closing(engine.start(game)) as session:
        first = session.choose([], state := game.parse_position(f"{START} 31"))
        second = session.choose([first], game.apply(state, first))
    assert {game.move_name(first), game.move_name(second)} == {"8/5", "6/5"}
    result = jaxgames.match(game, engine, agent("random"), 4)
    assert result.endings == {"rules": 4} and result.score == 1 and result.points > 1
    with pytest.raises(UsageError, match="plays backgammon, and not tictactoe"):
        jaxgames.match(make("tictactoe"), engine, engine)
    with pytest.raises(UsageError, match="as in gnubg:plies=0"):
        agent("gnubg:depth=2")


class Weighted(jaxgames.Evaluator):
    """Values a position before the dice by an arbitrary weight for each side's each place."""

    before_chance = True
    WEIGHTS = np.random.default_rng(0).normal(0, 0.01, 52).astype(np.float32)

    def __call__(self, game, key, state):
        board = jax.numpy.concatenate([state.opponent.counts(), state.mover.counts()])
        return np.zeros(game.num_actions), -(board * self.WEIGHTS).sum()


@pytest.mark.slow
def test_greedy_plays_the_best_of_all_whole_turns():
    names = START, "4Dl4ADqwt4MDIA", "bB4AAEC2bQUAAA", "2+4OAADbtgEIAA", "4HPwATDgc/ABUA"
    states = stack([game.parse_position(f"{name} {roll}") for name in names for roll in ROLLS])
    best = [max(Weighted.WEIGHTS @ board for board in boards) for boards in reached(states)]
    player, turns = agent("greedy", model=Weighted()), states.turn
    np.testing.assert_allclose(player.act(game, KEY, states)[0].value, best, atol=1e-6)
    for _ in range(game.moves_in_a_turn):
        moved = _apply(states, player.act(game, KEY, states)[0].action)
        states = select(states.turn == turns, moved, states)
    np.testing.assert_allclose(
        -Weighted().batch(game, jax.random.split(KEY, len(turns)), states)[1], best, atol=1e-6
    )
