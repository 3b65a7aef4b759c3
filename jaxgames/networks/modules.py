"""Flax modules: planes [..., rows, columns, P] to move logits [..., A] and a value [...]."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import DTypeLike

from jaxgames.networks.winograd import convolve

PolicyHead = Literal["auto", "points", "planes", "dense"]


class Heads(nn.Module):
    """A 1x1 convolution that ends the trunk, with the filters of all heads side by side."""

    filters: int

    @nn.compact
    def __call__(self, features: Array) -> Array:
        shape = features.shape[-1], self.filters
        kernel = self.param("kernel", nn.initializers.he_normal(), shape, jnp.float32)
        bias = self.param("bias", nn.initializers.zeros, self.filters, jnp.float32)
        return _mix_channels(features, kernel.astype(features.dtype)) + bias.astype(features.dtype)


class Network(nn.Module):
    """A linen module with the fields that a config's `[network]` section sets, and two layers.

    Any Flax module can be a network; the built-in ones are these. Weights are always float32.

    Attributes:
        num_actions: The game's, and so the number of logits.
        channels: The width of a layer.
        blocks: The depth.
        dtype: What it computes in.
    """

    num_actions: int
    channels: int
    blocks: int
    dtype: DTypeLike

    def conv(self, filters: int, width: int, gain: float = 2.0) -> nn.Conv:
        """Makes a convolution that keeps the board's size.

        Args:
            filters: Its output channels.
            width: The side of its kernel.
            gain: The variance of its first weights, times their fan-in. 2 suits a ReLU after it.
        """
        initial = nn.initializers.variance_scaling(gain, "fan_in", "normal")
        shape = width, width
        return nn.Conv(
            filters, shape, dtype=self.dtype, kernel_init=initial, conv_general_dilated=convolve
        )

    def dense(self, units: int, gain: float = 2.0) -> nn.Dense:
        """Makes a fully connected layer of so many `units`, with a `gain` as in `conv`."""
        initial = nn.initializers.variance_scaling(gain, "fan_in", "normal")
        return nn.Dense(units, dtype=self.dtype, kernel_init=initial)

    def _for_actions(self, of_points: Array, board: Array, summary: Array) -> Array:
        """Returns all logits, given the points'. Actions fewer than points read the `board`."""
        if (others := self.num_actions - of_points.shape[-1]) < 0:
            return self.dense(self.num_actions, gain=0.01)(board)
        if not others:
            return of_points
        return jnp.concatenate([of_points, self.dense(others, gain=0.01)(summary)], axis=-1)

    def _sow(self, **heads: Array) -> None:
        """Adds further heads, which a loss may leave untrained."""
        for name, head in heads.items():
            self.sow("auxiliary", name, head)


class Paper(Network):
    """The network of "Research on No Go game system based on AlphaZero", whose sizes are fixed.

    Its heads have only six maps between them. From the usual first weights, their ReLUs die within
    a few hundred updates, and the outputs become constant.

    Attributes:
        centred_heads: Whether the heads' ReLUs work around 1 and not 0, with small gains, which
            keeps them alive. Their dense layers then start by treating all points alike. The
            constants fold into the weights and biases, so it is the same network either way.
    """

    centred_heads: bool = True

    @nn.compact
    def __call__(self, planes: Array) -> tuple[Array, Array]:
        features = planes
        for filters in (32, 64, 128):
            features = nn.relu(self.conv(filters, 3)(features))
        maps = Heads(4 + 2)(features)
        logits, value = self._centred(maps) if self.centred_heads else self._plain(maps)
        return logits, jnp.tanh(value.astype(jnp.float32))[..., 0]

    def _plain(self, maps: Array) -> tuple[Array, Array]:
        maps = nn.relu(maps)
        logits = self.dense(self.num_actions, gain=0.01)(_flatten(maps[..., :4]))
        hidden = nn.relu(self.dense(64)(_flatten(maps[..., 4:])))
        return logits, self.dense(1, gain=0.01)(hidden)

    def _centred(self, maps: Array) -> tuple[Array, Array]:
        gain, points = 0.3, maps.shape[-3] * maps.shape[-2]

        def activate(units: Array) -> Array:
            return nn.relu(gain * units + 1) - 1

        def first_map(key: Array, shape: Sequence[int], dtype: Any = None) -> Array:
            own_point = jnp.eye(points, self.num_actions, dtype=dtype) / gain
            return jnp.zeros(shape, dtype).at[::4].set(own_point)

        def sums(key: Array, shape: Sequence[int], dtype: Any = None) -> Array:
            shared = jax.random.normal(key, (2, shape[1]), dtype) / math.sqrt(points)
            return jnp.tile(shared, (points, 1))

        maps = activate(maps)
        policy = nn.Dense(self.num_actions, dtype=self.dtype, kernel_init=first_map)
        hidden = nn.Dense(64, dtype=self.dtype, kernel_init=sums)
        logits = policy(gain * _flatten(maps[..., :4]))
        return logits, 0.1 * self.dense(1, gain=1.0)(activate(hidden(_flatten(maps[..., 4:]))))


class Residual(Network):
    """Residual blocks, a logit from each point, and the value and the pass from the whole board.

    Each block starts as the identity, which trains without batch normalisation. So a position's
    output depends on no other in its batch, and the weights are the network's whole state.
    It also predicts `ownership`, the `score`, and each move's value as `q`.

    Attributes:
        pooling: Whether every second block adds a function of the board's mean to each point.
        value_pooling: The value head reads each map's `mean` after a ReLU, or its plain `sum`.
            One point moves a mean so little that a value which turns on it is slow to be learnt.
        policy_head: A logit from each of the `points`, which `auto` means too, and any others from
            the whole board; or several `planes` of moves from each point; or a `dense` layer.
    """

    pooling: bool = False
    value_pooling: Literal["mean", "sum"] = "mean"
    policy_head: PolicyHead = "auto"

    @nn.compact
    def __call__(self, planes: Array) -> tuple[Array, Array]:
        features = nn.relu(self.conv(self.channels, 3)(planes))
        for block in range(self.blocks):
            inner = self._pooled(nn.relu(self.conv(self.channels, 3)(features)), block)
            features = nn.relu(features + self.conv(self.channels, 3, gain=0.0)(inner))
        return self._heads(features, nn.relu)

    def _total(self, maps: Array) -> Array:
        """Pools the value head's maps, [..., rows, columns, C], to [..., C]."""
        if self.value_pooling == "sum":
            return maps.sum(axis=(-3, -2)) / math.sqrt(maps.shape[-3] * maps.shape[-2])
        return nn.relu(maps).mean(axis=(-3, -2))

    def _pooled(self, features: Array, block: int) -> Array:
        """Adds global pooling (Wu, 2019), which starts as the identity."""
        if not self.pooling or block % 2:
            return features
        zeros = nn.initializers.zeros
        layer = nn.Dense(self.channels, dtype=self.dtype, kernel_init=zeros, name=f"pool_{block}")
        return features + layer(features.mean(axis=(-3, -2), keepdims=True))

    def _heads(self, features: Array, activate: Callable[[Array], Array]) -> tuple[Array, Array]:
        maps = Heads(max(8, self.channels // 2))(features)
        logits, ownership, advantage = (_flatten(maps[..., k : k + 1]) for k in (0, 2, 3))
        summary = activate(self.dense(2 * self.channels)(self._total(maps[..., 1:])))
        if self.policy_head in ("planes", "dense"):
            logits, advantage = (
                self._of_moves(features, maps, name) for name in ("policy", "advantage")
            )
        else:
            if (others := self.num_actions - logits.shape[-1]) < 0:
                advantage = self.dense(self.num_actions, gain=1.0)(advantage)
            else:
                advantage = jnp.pad(advantage, [(0, 0)] * (advantage.ndim - 1) + [(0, others)])
            logits = self._for_actions(logits, _flatten(maps), summary)
        value = self.dense(1, gain=0.01)(summary).astype(jnp.float32)
        score = maps[..., 4].mean(axis=(-2, -1))
        # A map starts at a size near 1, and the differences between moves are far smaller.
        q = jnp.tanh(value + 0.1 * advantage)
        self._sow(ownership=ownership, score=score, q=q)
        return logits, jnp.tanh(value)[..., 0]

    def _of_moves(self, features: Array, maps: Array, name: str) -> Array:
        """Gives a number for each action, where the actions are not the points."""
        layer = functools.partial(
            nn.Dense, dtype=self.dtype, kernel_init=nn.initializers.normal(0.01), name=name
        )
        if self.policy_head == "dense":
            return layer(self.num_actions)(_flatten(maps))
        return _flatten(layer(self.num_actions // math.prod(maps.shape[-3:-1]))(features))


class AlphaGo(Network):
    """AlphaGo's policy and value networks (Silver et al., 2016), as two heads on their one trunk.

    A 5x5 convolution, `blocks` of 3x3, and a 1x1. The paper's policy has no pass; this one takes
    it from the value head's hidden layer.
    """

    @nn.compact
    def __call__(self, planes: Array) -> tuple[Array, Array]:
        features = nn.relu(self.conv(self.channels, 5)(planes))
        for _ in range(self.blocks):
            features = nn.relu(self.conv(self.channels, 3)(features))
        maps = Heads(2)(features)
        logits = _flatten(maps[..., :1])
        logits += self.param("point_bias", nn.initializers.zeros, logits.shape[-1], jnp.float32)
        summary = nn.relu(self.dense(256)(_flatten(maps[..., 1:])))
        logits = self._for_actions(logits, logits, summary)
        return logits, jnp.tanh(self.dense(1, gain=0.01)(summary).astype(jnp.float32))[..., 0]


class Lookup(Network):
    """A linear policy and no value. A point's planes name entries of a table, which are summed."""

    ENTRIES: ClassVar[int] = 90_000

    @nn.compact
    def __call__(self, planes: Array) -> tuple[Array, Array]:
        table = self.param("table", nn.initializers.zeros, self.ENTRIES, jnp.float32)
        entries = (jnp.asarray(table)[planes[..., plane]] for plane in range(planes.shape[-1]))
        logits = _flatten(functools.reduce(operator.add, entries)[..., None])
        if self.num_actions > logits.shape[-1]:
            passing = self.param("pass", nn.initializers.zeros, 1, jnp.float32)
            passing = jnp.broadcast_to(passing, (*logits.shape[:-1], 1))
            logits = jnp.concatenate([logits, passing], axis=-1)
        return logits, jnp.zeros(logits.shape[:-1], jnp.float32)


class Perceptron(Network):
    """A value alone, from `blocks` fully connected layers of `channels` units.

    Attributes:
        centred: Whether each plane's mean is taken out, and given as an input of its own. Adam
            moves all weights at one pace, so what a plane's points share drowns how they differ.
    """

    centred: bool = False

    @nn.compact
    def __call__(self, planes: Array) -> tuple[Array, Array]:
        features = self.inputs(planes)
        for _ in range(self.blocks):
            features = nn.relu(self.dense(self.channels)(features))
        value = jnp.tanh(self.dense(1, gain=0.01)(features).astype(jnp.float32))[..., 0]
        return jnp.zeros((*value.shape, self.num_actions), jnp.float32), value

    def inputs(self, planes: Array) -> Array:
        """Flattens `planes`, [..., rows, columns, P], to what the first layer sees."""
        if not self.centred:
            return _flatten(planes)
        means = planes.mean(axis=(-3, -2), keepdims=True)
        scale = math.sqrt(planes.shape[-3] * planes.shape[-2])  # which keeps the inputs' norm
        return jnp.concatenate([_flatten(planes - means), _flatten(scale * means)], axis=-1)


@jax.custom_jvp
def _mix_channels(features: Array, kernel: Array) -> Array:
    # On the CPU, XLA fuses all the convolutions that lead to one sum into a single tiled, parallel
    # kernel, but does not do so for a matrix product. This more than doubles the speed of a search.
    def as_sum(features: Array, kernel: Array) -> Array:
        return (features[..., None] * kernel).sum(axis=-2)

    if jax.config.jax_default_matmul_precision:  # type: ignore[attr-defined]
        return features @ kernel
    return lax.platform_dependent(features, kernel, cpu=as_sum, default=jnp.matmul)


_mix_channels.defjvp(lambda primals, tangents: jax.jvp(jnp.matmul, primals, tangents))


def _flatten(features: Array) -> Array:
    return features.reshape(*features.shape[:-3], -1)
