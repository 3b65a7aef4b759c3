"""Games whose actions are not their points: Connect Four's columns, and Hex's swap."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxgames
from jaxgames import Game, UsageError, agent, games, make, networks, records, solve, training
from jaxgames.agents import ordering
from jaxgames.base.frozen import repeat
from jaxgames.evaluators import GuidedRollout, Rollout, Uniform
from jaxgames.formats.record import Move, Record
from jaxgames.formats.sgf_writer import to_sgf
from jaxgames.testing import check_game
from tests.gtp.test_server import talk
from tests.support import KEY, TINY, grids

connect4, hex3 = make("connect4"), make("hex", size=3, swap=True)


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["connect4", "hex:size=5,swap=true"])
def test_they_keep_a_games_promises(spec):
    check_game(make(spec))


@pytest.mark.slow
def test_an_action_with_two_legal_points_is_found():
    class Floating(games.Connect4):
        def moves(self, state):
            return state.empty

    with pytest.raises(AssertionError, match="one legal point at most"):
        check_game(Floating(size=4, connect=3))


def test_a_column_is_a_move():
    state = connect4.replay("4453")
    assert connect4.num_actions == 7 and connect4.parse_move("7") == 6
    assert str(state).splitlines()[0].split() == list("1234567")
    assert str(state).endswith("   . . . O . . .\n   . . O X X . .\nBlack (X) to move after 3")
    assert all(connect4.step(state, action).forfeited for action in (-1, 7, 41))
    for moves, message in ("4444444", "move 7 is illegal: 4 is full"), ("8", "none of the moves"):
        with pytest.raises(UsageError, match=message):
            connect4.replay(moves)
    with pytest.raises(UsageError, match="floats in column 2"):
        connect4.setup(*grids(" ".join([".X....."] + 5 * ["......."])))


def test_a_swap_mirrors_the_stone_and_turns_the_result():
    swapped = "   a b c\n  1 . . .\n   2 O . .\n    3 . . .\nBlack (X) to move after swap"
    assert str(hex3.replay("b1 swap")) == swapped
    with pytest.raises(UsageError, match="swap is not allowed now"):
        hex3.replay("b1 swap swap")
    assert solve(hex3, progress=False).value == -1


@pytest.mark.slow
def test_the_winning_openings_of_hex_are_the_published_ones():
    # On 4x4, the short diagonal.
    assert solve(make("hex", size=4), progress=False).best_moves == ["d1", "c2", "b3", "a4"]


@pytest.mark.slow
def test_the_solver_agrees_with_pons(data):
    for line in (data / "connect-four" / "Test_L3_R1").read_text().splitlines()[:25]:
        moves, score = line.split()
        assert solve(connect4, connect4.replay(moves)).value == np.sign(int(score))


def test_a_mirrored_board_has_mirrored_columns():
    states = repeat(connect4.replay("111111"), 16)
    policy = np.tile(np.float32(np.arange(7) == 1), (16, 1))
    examples = training.Examples(
        states=states, policy=policy, value=np.zeros(16), has_value=np.ones(16, bool)
    )
    model = networks.build(connect4, "residual", KEY, channels=4, blocks=0)
    batch = training.make_batch(connect4, model, KEY, examples)
    is_mirrored = np.asarray(batch.planes[:, 5, 6, 0] == 1)
    assert 0 < is_mirrored.sum() < 16 and model.apply(connect4, batch.planes).logits.shape == (
        16,
        7,
    )
    np.testing.assert_array_equal(batch.policy.argmax(axis=1), np.where(is_mirrored, 5, 1))
    np.testing.assert_array_equal(batch.legal.argmin(axis=1), np.where(is_mirrored, 6, 0))


@pytest.mark.parametrize("spec", ["mc:playouts=8", "alphabeta:depth=2", "uct:simulations=200"])
@pytest.mark.slow
def test_searches_block_a_column(spec):
    decision, _ = agent(spec).act(connect4, KEY, repeat(connect4.replay("12121"), 8))
    assert np.bincount(decision.action).argmax() == 0


@pytest.mark.slow
@pytest.mark.parametrize("game", ["connect4:size=4x5", "hex:size=3,swap=true"])
def test_they_are_learnt_saved_and_drawn(game, tmp_path):
    run = jaxgames.train(TINY, {"game": game, "iterations": 2}, out=tmp_path / "r", progress=False)
    player = agent("policy", model=run)
    result = jaxgames.match(make(game), player, agent("random"), 8, out=tmp_path / "m")
    found = list(records(tmp_path / "m" / "games"))
    assert [tuple(move.action for move in r.moves) for r in found] == [
        g.moves for g in result.played
    ]
    assert jaxgames.analyze(found[0], player, 1, out=tmp_path / "a.png").variation


@pytest.mark.slow
@pytest.mark.both_widths
def test_records_and_gtp_name_their_moves(tmp_path):
    text = to_sgf(Record("", hex3, (Move(0, 1), Move(1, 9), Move(0, 8))))
    assert b";B[b1];W[swap-pieces];B[c3]" in text.replace(b"\n", b"")
    (tmp_path / "a.sgf").write_text("(;FF[4]GM[11]SZ[11];B[k10];W[swap-pieces];B[a1])")
    assert [move.action for move in next(records(tmp_path)).moves] == [109, 121, 0]
    (tmp_path / "b.txt").write_text("Club games\n4453\n1212121 1-0\n")
    assert [(len(r.moves), r.score) for r in records(tmp_path / "b.txt", game=connect4)] == [
        (4, None),
        (7, 1),
    ]
    script = "play b 4;gogui-rules_legal_moves;play w D2;boardsize 7;gogui-rules_board_size"
    assert talk(script, "connect4")[1:] == ["= A1 B1 C1 D2 E1 F1 G1", "=", "=", "= 7 6"]


class Nim(Game):
    """Each move takes one or two of five counters, and places no stone. The last to take wins."""

    size: int | str = 1

    def prepare(self, state):
        return state.replace(notes=jnp.int32(5))

    def moves(self, state):
        return state.empty.when(False)

    def special_moves(self):
        return "one", "two"

    def allows_special(self, state, name):
        return state.notes > (name == "two")

    def play_special(self, state, name):
        left = state.notes - 1 - (name == "two")
        return state.hand_over(state.mover, state.opponent).replace(notes=left)

    def ended(self, state):
        return state.notes == 0

    def score(self, state):
        return -1

    @property
    def max_plies(self):
        return 5


@pytest.mark.parametrize("rollout", [Rollout(), GuidedRollout(policy=Uniform())])
def test_a_playout_makes_special_moves_where_there_is_no_other(rollout):
    def by_chance(left):
        return -np.mean([by_chance(left - n) for n in (1, 2) if n <= left]) if left else -1

    states = repeat(Nim().replay("two"), 4096)
    _, values = jax.jit(rollout.batch)(Nim(), jax.random.split(KEY, 4096), states)
    assert values.mean() == pytest.approx(by_chance(3), abs=0.05)


def test_a_playout_stops_at_max_plies():
    class Endless(Nim):
        def play_special(self, state, name):
            return state.hand_over(state.mover, state.opponent)

    final = Endless().playout(KEY, Endless().init())
    assert (final.ply, final.over) == (5, False)


@pytest.mark.parametrize("count", [9, 510, 511, 4672])
def test_moves_are_ordered_whatever_their_number(count):
    priorities = np.random.default_rng(0).integers(-50, 50, count).astype(np.float32)
    keys = np.sort(
        ordering.sort_keys(jnp.asarray(priorities), jnp.arange(count, dtype=jnp.int32), count)
    )[::-1]
    expected = np.argsort(-priorities, kind="stable")
    np.testing.assert_array_equal(ordering.action_of(keys, count), expected)
