"""Networks with normalisation, which keeps their units from dying."""

import functools
import math
from typing import Literal

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxgames.core import symmetry, tuples
from jaxgames.networks.modules import Network, Residual


class BatchNorm(Residual):
    """`Residual`, with batch normalisation before each ReLU, and no ReLU between the blocks.

    This is the pre-activation form of He et al. (2016). Each block starts as the identity.
    """

    value_pooling: Literal["mean", "sum"] = "sum"

    @nn.compact
    def __call__(self, planes: Array, train: bool = False) -> tuple[Array, Array]:
        activate = functools.partial(_activate, train)
        features = self._layer(1.0)(planes)
        for block in range(self.blocks):
            inner = self._layer(2.0)(activate(features, f"before_{block}"))
            inner = self._pooled(activate(inner, f"inside_{block}"), block)
            features += self._layer(0.0, ends_block=True)(inner)
        return self._heads(activate(features, "trunk"), lambda units: activate(units, "summary"))

    def _layer(self, gain: float, *, ends_block: bool = False) -> nn.Module:
        """Makes one convolution of the trunk."""
        return self.conv(self.channels, 3, gain)


class Tuples(Network):
    """Looks up a vector for the stones on each line and corner, and reads them with dense layers.

    It suits a game that turns on lines, such as Othello, where it costs a tenth of a convolutional
    network. The first two planes must be the stones. There are `blocks` residual blocks of
    `channels` units, with batch normalisation.
    """

    @nn.compact
    def __call__(self, planes: Array, train: bool = False) -> tuple[Array, Array]:
        *batch, rows, columns, _ = planes.shape
        shape, points = (rows, columns), rows * columns
        turns = symmetry.permutations(symmetry.ALL, shape, points)
        orbits = tuples.orbits(tuples.usual_tuples(shape, [(2, 4), (3, 3)]), turns)
        groups = [tuples.distinct(images) for images in orbits]
        size = tuples.count_entries(groups), 8
        table = self.param("table", nn.initializers.normal(0.01), size, jnp.float32)
        cells = (planes[..., 0] + 2 * planes[..., 1]).reshape(*batch, points)
        # An entry is seldom met, so the factor lets it learn faster than the other weights.
        vectors = 4 * jnp.asarray(table)[tuples.entries(cells, groups)]
        inputs = [each.reshape(*batch, -1) for each in (vectors, planes)]
        features = self.dense(self.channels, gain=1.0)(jnp.concatenate(inputs, axis=-1))
        for block in range(self.blocks):
            inner = _activate(train, self.dense(self.channels)(features), f"inside_{block}")
            features += self.dense(self.channels, gain=0.1)(inner)
        features = nn.LayerNorm(dtype=self.dtype, name="trunk")(features)

        def head(name: str, units: int) -> Array:
            initial = nn.initializers.normal(0.1 / math.sqrt(self.channels))
            layer = nn.Dense(units, dtype=self.dtype, kernel_init=initial, name=name)
            return layer(features).astype(jnp.float32)

        value, score = jnp.moveaxis(head("value", 2), -1, 0)
        self._sow(ownership=head("board", points), score=score)
        self._sow(q=jnp.tanh(value[..., None] + head("advantage", self.num_actions)))
        return head("policy", self.num_actions), jnp.tanh(value)


def _activate(train: bool, features: Array, name: str) -> Array:
    """Applies normalisation and a ReLU. It learns no scale, and for a dense layer no bias.

    Training would use those to switch off for good the units that it has no use for yet.
    """
    # The statistics must keep up with weights that move fast.
    norm = nn.BatchNorm(
        not train,
        momentum=0.9,
        dtype=features.dtype,
        name=name,
        use_scale=False,
        use_bias=features.ndim > 2,
    )
    return nn.relu(norm(features))
