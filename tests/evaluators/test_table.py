import jax
import numpy as np
import pytest

from jaxgames import UsageError, agent, make
from jaxgames.base.frozen import repeat, stack, take
from jaxgames.core.words import as_stored, from_stored
from jaxgames.evaluators.table import hashing
from jaxgames.evaluators.table.keys import array_index, full_key
from jaxgames.evaluators.table.table import TableConfig
from tests.support import KEY, grids, random_games

ttt = make("tictactoe")
WIDTH = 64
ARRAY, HASH = TableConfig(kind="array"), TableConfig(entries=16)


@jax.jit
def values_of(table, states):
    return table.batch(ttt, None, states)[1]


def batch(*lines):
    states = stack([ttt.replay(line) for line in lines])
    return take(states, np.resize(np.arange(len(lines)), WIDTH))


def update(table, states, targets, count=WIDTH, size=0.25, decay=0.0):
    targets, wanted = np.resize(np.float32(targets), WIDTH), np.arange(WIDTH) < count
    return table.update(ttt, states, targets, wanted, np.float32(size), np.float32(decay))


@pytest.mark.parametrize("storage", [ARRAY, HASH])
@pytest.mark.parametrize("decay", [0, 0.3])
def test_simultaneous_updates_equal_the_same_ones_in_turn(storage, decay):
    table, states, expected = storage.empty(ttt), batch([4], [0], [4, 0]), np.zeros(3)
    for round_, targets in enumerate([[1, -0.5, 0.25], [-1, 0.5, 0]]):
        table, errors, _ = update(table, states, targets, count=9, decay=decay)
        np.testing.assert_allclose(errors[:3], targets - expected, atol=1e-6)
        for visit in range(3 * round_, 3 * round_ + 3):
            expected += 0.25 / (1 + decay * visit) * (targets - expected)
    np.testing.assert_allclose(values_of(table, states)[:3], expected, atol=1e-6)
    assert table.filled() == 3 and table.visits.sum() == 18


@pytest.mark.parametrize("storage", [ARRAY, HASH])
def test_no_target_of_a_shared_entry_is_lost(storage):
    targets = np.random.default_rng(0).uniform(-1, 1, (2, WIDTH))
    table, corners = storage.empty(ttt), batch([0], [2], [6], [8])
    for row in targets:
        table, *_ = update(table, corners, row, size=1, decay=1)
    np.testing.assert_allclose(values_of(table, corners), targets.mean(), atol=1e-6)
    assert not values_of(table, batch([1])).any()


def test_a_full_table_says_so_and_mixes_nothing():
    lines = [[0, 1, a, b] for a in range(2, 9) for b in range(2, 9) if a != b]
    states = batch(*lines)
    codes = np.asarray(jax.vmap(lambda state: array_index(ttt, state, True))(states))
    targets = np.float32(codes / codes.max())
    table, _, is_full = update(HASH.empty(ttt), states, targets, size=1)
    values = np.asarray(values_of(table, states))
    assert len(set(codes)) > 16 == table.filled() == len(set(codes[values > 0])) and is_full
    np.testing.assert_allclose(values[values > 0], targets[values > 0], rtol=1e-6)


def test_the_hash_table_agrees_with_a_dict():
    random, known = np.random.default_rng(0), {}
    stored, insert, find = (
        from_stored(np.zeros((256, 2), np.uint64)),
        *map(jax.jit, (hashing.insert, hashing.find)),
    )
    for _ in range(6):
        keys = random.integers(0, 14, (WIDTH, 2), np.uint64) + np.uint64([0, 2**63])
        wanted = random.random(WIDTH) < 0.8
        expected = [known.get(tuple(key), 256) for key in keys]
        assert find(stored, from_stored(keys), np.ones(WIDTH, bool)).tolist() == expected
        stored, slots = insert(stored, from_stored(keys), wanted)
        held = np.asarray(as_stored(stored))
        for key, slot in zip(keys[wanted], np.asarray(slots)[wanted], strict=True):
            assert known.setdefault(tuple(key), slot) == slot and (held[slot] == key).all()
    assert len(set(known.values())) == len(known) == held.any(axis=1).sum() > 128


@pytest.mark.parametrize("code", [array_index, full_key])
def test_codes_count_the_published_positions_of_tictactoe(code):
    plies = [states for states, *_ in random_games(ttt, 30_000)]
    for fold, published in (False, 5478), (True, 765):
        encode = jax.jit(jax.vmap(lambda state, fold=fold: code(ttt, state, fold)))
        codes = as_stored([encode(states) for states in plies])
        assert len(np.unique(np.concatenate(codes))) == published


def test_keys_of_several_words_fold_exactly_the_images_of_a_board():
    game, random = make("gomoku", size=7), np.random.default_rng(0)
    cells = random.choice(3, (40, 7, 7), p=[0.94, 0.03, 0.03])
    images = np.stack([np.rot90(c, n, (1, 2)) for c in (cells, cells[:, ::-1]) for n in range(4)])
    images = images.reshape(-1, 7, 7)
    keys = jax.jit(jax.vmap(lambda c: full_key(game, game.setup(c == 1, c == 2), True)))(images)
    keys = np.asarray(as_stored(keys)).reshape(8, 40, 2)
    orbits = {min(image.tobytes() for image in images[n::40]) for n in range(40)}
    assert (keys == keys[0]).all() and len(np.unique(keys[0], axis=0)) == len(orbits)


def test_a_key_tells_a_ko_and_a_pass_from_the_same_stones():
    game = make("go:size=3")
    ko = game.replay([0], game.setup(*grids(".OX OX. ...")))
    plain = game.setup(*grids("X.X OX. ..."), 1)
    passed = game.replay([9], game.give_turn(plain, 0))
    keys = jax.jit(jax.vmap(lambda state: full_key(game, state, True)))(stack([ko, plain, passed]))
    assert len(np.unique(as_stored(keys))) == 3


@pytest.mark.slow
def test_superko_does_not_change_a_key():
    game = make("go")
    before = game.replay([1, 9, 3, 10, 11, 80, 0])
    real, searched = (game.step(state, 2) for state in (before, before.replace(past=None)))
    assert game.legal(searched)[1] and not game.legal(real)[1]
    assert (full_key(game, real, False) == full_key(game, searched, False)).all()


@pytest.mark.slow
def test_a_search_reads_a_table():
    table, *_ = update(HASH.empty(ttt), batch([1]), -1, size=1)
    for spec in "greedy", "gumbel:simulations=9":
        decision, _ = agent(spec, model=table).act(ttt, KEY, repeat(ttt.init(), 4))
        assert set(decision.action.tolist()) <= {1, 3, 5, 7} and (decision.value == 1).all()


@pytest.mark.parametrize(
    ("storage", "game", "message"),
    [
        (ARRAY, "nogo:size=4", "up to 12 points"),
        (ARRAY, "go:size=3", "nothing of ko"),
        (TableConfig(entries=2**31 - 1), "go:size=19", "lower table.entries"),
    ],
)
def test_a_game_that_does_not_fit_is_refused(storage, game, message):
    with pytest.raises(UsageError, match=message):
        storage.require_fits(make(game))
