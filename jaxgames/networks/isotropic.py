"""A network that cannot tell one direction from another, for games such as Go and NoGo."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike

from jaxgames.networks.normalised import BatchNorm

_BESIDE = (0, 1), (0, -1), (1, 0), (-1, 0)
_DIAGONAL = (1, 1), (1, -1), (-1, 1), (-1, -1)


class Isotropic(BatchNorm):
    """`BatchNorm`, whose 3x3 kernels are the same however they are turned or reflected.

    A layer reads a point, the sum of the four beside it, and the sum of its four diagonals, which a
    block's second layer leaves out. That takes a third of the weights and products. What it learns
    of one position then holds for all eight images. It suits a game that turns on which stones
    touch, and not one of lines, such as Othello, nor Hex.
    """

    def _layer(self, gain: float, *, ends_block: bool = False) -> nn.Module:
        return IsotropicConv(self.channels, gain, not ends_block, self.dtype)


class IsotropicConv(nn.Module):
    """A convolution as one product with each point's features and the sums of its neighbours'."""

    filters: int
    gain: float
    has_diagonals: bool
    dtype: DTypeLike

    @nn.compact
    def __call__(self, features: Array) -> Array:
        features = features.astype(self.dtype)
        _, rows, columns, _ = features.shape
        padded = jnp.pad(features, [(0, 0), (1, 1), (1, 1), (0, 0)])
        # Half a sum of four has the variance of one.
        sums = [
            0.5 * sum(padded[:, 1 + a : 1 + a + rows, 1 + b : 1 + b + columns] for a, b in steps)
            for steps in [_BESIDE, _DIAGONAL][: 1 + self.has_diagonals]
        ]
        inputs = jnp.concatenate([features, *sums], axis=-1)
        initial = nn.initializers.variance_scaling(self.gain, "fan_in", "normal")
        # With four axes, Muon takes it for a convolution's.
        kernel = self.param("kernel", initial, (1, 1, inputs.shape[-1], self.filters), jnp.float32)
        return inputs @ kernel[0, 0].astype(self.dtype)
