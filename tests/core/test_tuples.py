import jax
import numpy as np
import pytest

from jaxgames import Bitboard
from jaxgames.core.tuples import entries_of_stones


@pytest.mark.parametrize("shape", [(8, 8), (3, 5), (9, 9)])
def test_a_tuple_reads_its_stones_as_a_number_in_base_three(shape):
    rng, count = np.random.default_rng(0), shape[0] * shape[1]
    cells = np.vstack([rng.integers(3, size=(8, count)), np.full(count, 2)])
    for longest in 10, 12:  # the first fits in 16 bits
        first, second, third = (tuple(rng.permutation(count)[:n]) for n in (longest, 3, 3))

        def read(grid, groups=((first,), (second, third))):
            ones, twos = (Bitboard.from_grid(grid.reshape(shape) == n) for n in (1, 2))
            return entries_of_stones(ones, twos, groups)

        starts = [(first, 0), (second, 3**longest), (third, 3**longest)]
        expected = [
            [start + int("".join(str(row[p]) for p in points[::-1]), 3) for points, start in starts]
            for row in cells
        ]
        assert jax.jit(jax.vmap(read))(cells).tolist() == expected
