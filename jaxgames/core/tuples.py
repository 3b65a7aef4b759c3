"""N-tuples: small groups of points, whose stones together name an entry of a table.

After Buro, "From simple features to sophisticated evaluation functions" (1998), and Lucas,
"Learning to play Othello with n-tuple systems" (2008).
"""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxgames.core.bitboard import Shape

Points = tuple[int, ...]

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


def entries(cells: Array, groups: Sequence[Sequence[Points]]) -> Array:
    """Returns int32[..., tuples]: each tuple's place in the groups' tables, laid end to end.

    `cells` are float32[..., points], each 0, 1 or 2.
    """
    starts = np.cumsum([0, *(3 ** len(group[0]) for group in groups)], dtype=np.int32)
    powers = np.zeros((cells.shape[-1], sum(map(len, groups))), np.float32)
    for column, points in enumerate(points for group in groups for points in group):
        powers[points, column] = 3 ** np.arange(len(points))
    # One product reads them all. An accelerator's default precision would round it.
    codes = jnp.matmul(cells, powers, precision=lax.Precision.HIGHEST).astype(jnp.int32)
    return codes + np.repeat(starts[:-1], list(map(len, groups)))


def count_entries(groups: Sequence[Sequence[Points]]) -> int:
    """Returns the length of the groups' tables together."""
    return sum(3 ** len(group[0]) for group in groups)
