"""Turns and reflections of the board, as permutations of the actions."""

from collections.abc import Callable, Sequence

import numpy as np
from jax import Array

from jaxgames.core.bitboard import Shape

Symmetry = Callable[[np.ndarray], np.ndarray]

ALL: tuple[Symmetry, ...] = (
    np.fliplr,
    np.flipud,
    np.flip,
    np.transpose,
    np.rot90,
    lambda grid: np.rot90(grid, -1),
    lambda grid: np.flip(grid).T,
)


def permutations(symmetries: Sequence[Symmetry], shape: Shape, num_actions: int) -> np.ndarray:
    """Returns int32[S, A]: where each action of an image comes from. The identity is first.

    Symmetries that do not fit the shape are left out, and the pass stays where it is.
    """
    points = np.arange(shape[0] * shape[1]).reshape(shape)
    images = [points, *(symmetry(points) for symmetry in symmetries)]
    passes = np.arange(points.size, num_actions)
    return np.array([[*image.flat, *passes] for image in images if image.shape == shape], np.int32)


def permute_planes(planes: Array, permutation: Array) -> Array:
    """Returns the image of planes [rows, columns, P]. That of a policy is `policy[permutation]`."""
    points = planes.reshape(-1, planes.shape[-1])
    return points[permutation[: len(points)]].reshape(planes.shape)
