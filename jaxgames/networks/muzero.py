"""MuZero's three networks (Schrittwieser et al., Nature 588, 2020), as one Flax module."""

import math
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.base.errors import UsageError
from jaxgames.networks.flax_modules import training_flags
from jaxgames.networks.modules import Network, PolicyHead
from jaxgames.networks.normalised import BatchNorm
from jaxgames.networks.outputs import Outputs, checked_outputs


class Inference(NamedTuple):
    """What a learnt model says of B positions.

    Attributes:
        hidden: [B, ...], the state that the next move starts from.
        logits: float32[B, A].
        value: float32[B], for the side to move.
        reward: float32[B], for the side that has moved. At the root it is 0.
        discount: float32[B]: near -1 if that move has changed the turn, near 1 if it has kept it,
            and near 0 if it has ended the game. At the root it is 0.
    """

    hidden: Array
    logits: Array
    value: Array
    reward: Array
    discount: Array


class MuZero(Network):
    """A representation, its dynamics and a prediction. Override the method that makes any of them.

    Each is a linen module, which is told `train` if its `__call__` asks. Hidden states are
    standardised between them, where the paper scales them to [0, 1], which learns far more slowly.
    Called on planes, this is a network like any other.

    Attributes:
        policy_head: As in `BatchNorm`.

    Example:
        ```python
        class WithMyDynamics(networks.MuZero):
            def dynamics(self):
                return MyDynamics(self.channels)
        ```
    """

    policy_head: PolicyHead = "auto"

    @nn.nowrap
    def representation(self) -> nn.Module:
        """Makes the module from planes, [B, rows, columns, P], to hidden states."""
        return _Trunk(self.num_actions, self.channels, self.blocks, self.dtype)

    @nn.nowrap
    def dynamics(self) -> nn.Module:
        """Makes the module from hidden states and one-hot actions, float32[B, A], to three arrays.

        Those are the next hidden states, and the moves' rewards [B] and discounts [B].
        """
        return _Dynamics(self.num_actions, self.channels, self.blocks, self.dtype)

    @nn.nowrap
    def prediction(self) -> nn.Module:
        """Makes the module from hidden states to logits and values, as any network returns them."""
        sizes = self.num_actions, self.channels, 0, self.dtype
        return BatchNorm(*sizes, policy_head=self.policy_head)

    def setup(self) -> None:
        """Makes the three, when Flax asks."""
        self.represent, self.move = self.representation(), self.dynamics()
        self.predict = self.prediction()

    def __call__(self, planes: Array, train: bool = False, actions: Array | None = None) -> Outputs:
        """Predicts from `planes`, and in training also after each of the `actions`, [B, K, A].

        The latter is the further head `unrolled`: an `Inference` of [B, K] without its `hidden`.
        """
        hidden = state = _scaled(_called(self.represent, train, planes))
        if self.is_initializing():
            self.recurrent_inference(hidden, jnp.zeros((len(planes), self.num_actions), "float32"))
        steps = []
        for action in () if actions is None else jnp.swapaxes(actions, 0, 1):
            step = self.recurrent_inference(state, action, train)
            steps.append(step[1:])
            state = (step.hidden + lax.stop_gradient(step.hidden)) / 2  # halves the gradient
        outputs = self._predicted(hidden, train)  # last, so that what it sows is the root's
        if not steps:
            return outputs
        unrolled = Inference(None, *(jnp.stack(each, axis=1) for each in zip(*steps, strict=True)))  # type: ignore[arg-type]
        return outputs._replace(extras=outputs.extras | {"unrolled": unrolled})

    def initial_inference(self, planes: Array) -> Inference:
        """Runs the representation on `planes`, [B, rows, columns, P], and then the prediction."""
        hidden = _scaled(_called(self.represent, False, planes))
        logits, value, _ = self._predicted(hidden, False)
        return Inference(hidden, logits, value, jnp.zeros_like(value), jnp.zeros_like(value))

    def recurrent_inference(self, hidden: Array, actions: Array, train: bool = False) -> Inference:
        """Runs the dynamics on `hidden` states and one-hot `actions`, and then the prediction.

        `train` tells whether this is for a gradient step.
        """
        returned = _called(self.move, train, hidden, actions)
        wanted = [hidden.shape, hidden.shape[:1], hidden.shape[:1]]
        if not isinstance(returned, tuple) or [*map(jnp.shape, returned)] != wanted:
            raise UsageError(
                "the dynamics should return hidden states, rewards and discounts, with the shapes "
                f"{wanted} for B = {len(hidden)}"
            )
        following = _scaled(returned[0]).astype(hidden.dtype)
        logits, value, _ = self._predicted(following, train)
        return Inference(following, logits, value, *map(jnp.float32, returned[1:]))

    def _predicted(self, hidden: Array, train: bool) -> Outputs:
        returned = _called(self.predict, train, hidden)
        return checked_outputs("prediction", returned, len(hidden), self.num_actions)


class _Trunk(Network):
    @nn.compact
    def __call__(self, planes: Array) -> Array:
        features = self.conv(self.channels, 3)(planes)
        for _ in range(self.blocks):
            inner = nn.relu(self.conv(self.channels, 3)(nn.relu(features)))
            features += self.conv(self.channels, 3, gain=0.0)(inner)
        return features


class _Dynamics(Network):
    @nn.compact
    def __call__(self, hidden: Array, actions: Array) -> tuple[Array, Array, Array]:
        count, rows, columns, channels = hidden.shape
        actions *= math.sqrt(channels)  # or the move would be lost among the state's channels
        at_points = self.num_actions - self.num_actions % (rows * columns)
        shape = count, rows, columns, at_points // (rows * columns)
        planes = [hidden, actions[:, :at_points].reshape(shape)]
        if at_points < self.num_actions:  # such as a pass, or a column
            others = nn.Dense(rows * columns, use_bias=False, dtype=self.dtype)
            planes.append(others(actions[:, at_points:]).reshape(count, rows, columns, 1))
        trunk = _Trunk(self.num_actions, self.channels, self.blocks, self.dtype)
        features = hidden + trunk(jnp.concatenate(planes, axis=-1))
        maps = nn.relu(self.conv(self.channels, 1)(_scaled(features)))
        summary = maps.sum(axis=(1, 2)) / math.sqrt(rows * columns)
        reward, discount = self.dense(2, gain=0.01)(summary).astype(jnp.float32).T
        # Most moves change the turn, so the discount starts there.
        return features, _bounded(reward), _bounded(discount - 0.9)


def _called(module: nn.Module, train: bool, *inputs: Array) -> Any:
    return module(*inputs, **training_flags(module, train))


def _bounded(guess: Array) -> Array:
    """Clips to [-1, 1], but lets the gradient through, so that a wrong guess there still learns."""
    return guess + lax.stop_gradient(jnp.clip(guess, -1, 1) - guess)


def _scaled(hidden: Array) -> Array:
    return jax.nn.standardize(hidden, tuple(range(1, hidden.ndim)))
