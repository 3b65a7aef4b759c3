"""N-tuples: small groups of points, whose stones together name an entry of a table.

After Buro, "From simple features to sophisticated evaluation functions" (1998), and Lucas,
"Learning to play Othello with n-tuple systems" (2008).
"""

import functools
import operator
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxgames.base.devices import is_cpu
from jaxgames.base.fusion import apart
from jaxgames.core.bitboard import Bitboard, Shape
from jaxgames.core.words import half

Points = tuple[int, ...]
Groups = Sequence[Sequence[Points]]  # the tuples of each table

_LINE = 8  # the most points of a straight tuple


def usual_tuples(shape: Shape, corners: Sequence[Shape]) -> list[Points]:
    """Rows, columns and diagonals, in windows of up to eight, and blocks of these sizes in corners.

    A diagonal has at least four points, or on a smaller board as many as fit.
    """
    grid, shortest = np.arange(shape[0] * shape[1]).reshape(shape), min(4, *shape)
    offsets = range(-shape[0], shape[1])
    diagonals = [np.diagonal(each, k) for each in (grid, np.fliplr(grid)) for k in offsets]
    lines = [*grid, *grid.T, *(line for line in diagonals if len(line) >= shortest)]
    found = [line[k : k + _LINE] for line in lines for k in range(max(1, len(line) - _LINE + 1))]
    for turned in grid, grid.T:
        for corner in turned, np.fliplr(turned), np.flipud(turned), np.flip(turned):
            found += [corner[:rows, :columns].ravel() for rows, columns in corners]
    return [tuple(points.tolist()) for points in found]


def orbits(tuples: Sequence[Points], permutations: np.ndarray) -> list[list[Points]]:
    """Groups the tuples that share a table: each with its images under the symmetries.

    An image may be the same points in another order.
    """
    found: list[list[Points]] = []
    seen: set[frozenset[int]] = set()
    for points in tuples:
        if frozenset(points) not in seen:
            found.append(list(dict.fromkeys(map(tuple, permutations[:, points].tolist()))))
            seen.update(map(frozenset, found[-1]))
    return found


def distinct(images: Sequence[Points]) -> list[Points]:
    """Returns one of the images for each set of points."""
    return list({frozenset(points): points for points in images}.values())


def entries(cells: Array, groups: Groups) -> Array:
    """Returns int32[..., tuples]: each tuple's place in the groups' tables, laid end to end.

    `cells` are float32[..., points], each 0, 1 or 2.
    """
    powers = _powers(groups, cells.shape[-1]).astype(np.float32)
    # One product reads them all. An accelerator's default precision would round it.
    codes = jnp.matmul(cells, powers, precision=lax.Precision.HIGHEST).astype(jnp.int32)
    return codes + _starts(groups)


def entries_of_stones(ones: Bitboard, twos: Bitboard, groups: Groups) -> Array:
    """Returns the `entries` of one board, given the points whose cells are 1, and those of 2.

    A CPU cannot have a matrix product inside the one kernel of a search. So on a small board it
    looks up what each byte of the stones adds to all the entries.
    """
    if len(ones.words) > 1 or not is_cpu():
        return entries((ones.to_grid() + np.float32(2) * twos.to_grid()).ravel(), groups)
    starts, powers = _starts(groups), _powers(groups, 64)
    bits = np.arange(256)[:, None] >> np.arange(8) & 1
    shares = (bits @ powers.reshape(8, 8, -1)).reshape(8 * 256, -1)
    shares = np.pad(shares, [(0, 0), (0, -len(starts) % 16)])  # whole vectors
    table = jnp.asarray(shares, np.min_scalar_type(2 * powers.sum(axis=0).max()))

    def rows_of(boards: Sequence[Bitboard]) -> Array:
        halves = [half(board.words[0], which) for board in boards for which in (0, 1)]
        found = [bits >> 8 * k & 255 for bits in halves for k in range(4)]
        return jnp.stack([256 * (k % 8) + byte.astype(jnp.int32) for k, byte in enumerate(found)])

    def added(rows: Array) -> Array:
        parts = [look_up(table, row) for row in rows]
        return functools.reduce(operator.add, parts[:8]) + 2 * functools.reduce(
            operator.add, parts[8:]
        )

    return apart(added, apart(rows_of, [ones, twos]))[: len(starts)].astype(jnp.int32) + starts


def look_up(table: Array, places: Array) -> Array:
    """Returns `table[places]`, for places that are known to be in it."""
    return table.at[places].get(mode="promise_in_bounds", wrap_negative_indices=False)


def count_entries(groups: Groups) -> int:
    """Returns the length of the groups' tables together."""
    return sum(3 ** len(group[0]) for group in groups)


def _starts(groups: Groups) -> np.ndarray:
    """Returns where each tuple's table begins."""
    starts = np.cumsum([0, *(3 ** len(group[0]) for group in groups)], dtype=np.int32)
    return np.repeat(starts[:-1], list(map(len, groups)))


def _powers(groups: Groups, count: int) -> np.ndarray:
    """Returns [points, tuples]: what each of so many points counts for in each tuple."""
    powers = np.zeros((count, sum(map(len, groups))), np.int32)
    for column, points in enumerate(points for group in groups for points in group):
        powers[points, column] = 3 ** np.arange(len(points))
    return powers
