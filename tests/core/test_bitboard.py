import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, stats

import jaxgames
from jaxgames.core.bitboard import Bitboard, concatenate, split
from jaxgames.core.hashing import random_bits
from jaxgames.core.words import as_stored, word

shapes = st.tuples(st.integers(1, 19), st.integers(1, 19))
seeds = st.integers(0, 2**32)
quick = settings(derandomize=True, max_examples=25, deadline=None, database=None)


def random_grid(shape, seed, density=0.5):
    return np.random.default_rng(seed).random(shape) < density


def as_integer(words):
    return sum(int(as_stored(bits)) << 64 * i for i, bits in enumerate(words))


def assert_holds(board, grid):
    assert as_integer(board.words) == sum(1 << int(point) for point in np.flatnonzero(grid))


@quick
@given(shapes, seeds)
def test_operators_work_as_on_sets(shape, seed):
    a, b = random_grid(shape, seed), random_grid(shape, seed + 1)
    first, second = Bitboard.from_grid(a), Bitboard.from_grid(b)
    assert_holds(first & second, a & b)
    assert_holds(first | second, a | b)
    assert_holds(first ^ second, a ^ b)
    assert_holds(first - second, a & ~b)
    assert_holds(~first, ~a)
    assert first.count() == a.sum()


@settings(quick, max_examples=200)
@given(shapes, seeds, st.integers(-5, 5), st.integers(-5, 5))
def test_a_shift_never_wraps(shape, seed, down, right):
    grid = random_grid(shape, seed)
    expected = np.roll(np.pad(grid, 5), (down, right), (0, 1))[5:-5, 5:-5]
    assert_holds(Bitboard.from_grid(grid).shift(down, right), expected)


@quick
@given(shapes, seeds, st.sampled_from([0, 0.01, 0.5]))
def test_first_point_and_its_index(shape, seed, density):
    grid = random_grid(shape, seed, density)
    board, first = Bitboard.from_grid(grid), [*np.flatnonzero(grid), grid.size][0]
    assert board.index() == first
    assert_holds(board.first(), np.arange(grid.size) == first)
    assert_holds(Bitboard.point(shape, first), np.arange(grid.size) == first)


@quick
@given(shapes, seeds)
def test_concatenation_loses_nothing(shape, seed):
    grids = [random_grid(shape, seed + k) for k in range(5)]
    words = concatenate([Bitboard.from_grid(grid) for grid in grids])
    for board, grid in zip(split(words, shape, 5), grids, strict=True):
        assert_holds(board, grid)


@pytest.mark.parametrize("shape", [(1, 1), (8, 8), (5, 13), (19, 19)])
def test_packing_and_flooding_on_the_device(shape):
    grid = random_grid(shape, 1, density=0.62)
    seed = np.flatnonzero(grid)[-1]
    labels, _ = ndimage.label(grid)
    flood = jax.jit(lambda g: Bitboard.point(shape, seed).flood(Bitboard.from_grid(g)).to_grid())
    np.testing.assert_array_equal(flood(grid), labels == labels.flat[seed])


@pytest.mark.parametrize("shape", [(3, 3), (8, 8), (19, 19)])
def test_pick_is_uniform(shape):
    grid = random_grid(shape, 2)
    pick = jax.jit(lambda board, n: board.pick(random_bits(word(7), n)))
    counts = np.bincount(pick(Bitboard.from_grid(grid), np.arange(50_000)), minlength=grid.size)
    assert counts[grid.ravel()].sum() == 50_000
    assert stats.chisquare(counts[grid.ravel()]).pvalue > 0.001
    assert pick(Bitboard.from_grid(grid & False), 0) == grid.size


def test_a_position_from_before_64_bits_were_switched_is_an_error():
    game = jaxgames.make("tictactoe")
    state = game.init()
    with (
        jax.enable_x64(not jax.config.jax_enable_x64),
        pytest.raises(jaxgames.UsageError, match="jax_enable_x64 has been switched"),
    ):
        game.step(state, 0)
