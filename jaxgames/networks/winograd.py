"""3x3 convolutions with fewer products, for the CPU: Winograd's F(3, 3), down the columns.

Three rows of output take five convolutions of one row each, where the plain way takes nine (Lavin
and Gray, 2016). Doing the same along the rows costs XLA more in sums than it saves in products.
"""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.base.devices import is_cpu

_LEAST_CHANNELS = 32  # with fewer, the sums take all that is gained
_LEAST_ROWS = 6

# Toom and Cook's matrices for the points 0, 1, -1, 2 and infinity.
_OF_INPUT = (
    (2, -1, -2, 1, 0),
    (0, -2, -1, 1, 0),
    (0, 2, -3, 1, 0),
    (0, -1, 0, 1, 0),
    (0, 2, -1, -2, 1),
)
_OF_KERNEL = (
    (1 / 2, 0, 0),
    (-1 / 2, -1 / 2, -1 / 2),
    (-1 / 6, 1 / 6, -1 / 6),
    (1 / 6, 1 / 3, 2 / 3),
    (0, 0, 1),
)
_TO_OUTPUT = ((1, 1, 1, 1, 0), (0, 1, -1, 2, 0), (0, 1, 1, 4, 1))


def convolve(features: Array, kernel: Array, *arguments: Any, **options: Any) -> Array:
    """Stands in for `lax.conv_general_dilated` in a Flax layer that keeps the board's size.

    It rounds a little more, so it gives way to any `jax.default_matmul_precision`.
    """

    def plain(features: Array, kernel: Array) -> Array:
        return lax.conv_general_dilated(features, kernel, *arguments, **options)

    batch, rows, columns, channels = features.shape
    is_faster = is_cpu() and len(kernel) == 3 and channels >= _LEAST_CHANNELS
    is_faster &= (
        batch * channels >= 2 * _LEAST_CHANNELS
    )  # or its five calls cost more than it saves
    may_round = features.dtype == jnp.float32 and not jax.config.jax_default_matmul_precision  # type: ignore[attr-defined]
    if not (is_faster and may_round and rows >= _LEAST_ROWS):
        return plain(features, kernel)
    spare = -rows % 3
    padded = jnp.pad(features, [(0, 0), (1, 1 + spare), (0, 0), (0, 0)])
    inputs = _times(_OF_INPUT, [padded[:, row : row + rows : 3] for row in range(5)])
    kernels = _times(_OF_KERNEL, jnp.split(kernel, 3))
    outputs = _times(_TO_OUTPUT, [plain(*pair) for pair in zip(inputs, kernels, strict=True)])
    return jnp.stack(outputs, axis=2).reshape(batch, rows + spare, columns, -1)[:, :rows]


def _times(matrix: Sequence[Sequence[float]], arrays: Sequence[Array]) -> list[Array]:
    """Multiplies term by term, so that a zero costs nothing and XLA can fuse the rest."""
    return [
        functools.reduce(operator.add, (x * each for x, each in zip(row, arrays, strict=True) if x))
        for row in matrix
    ]
