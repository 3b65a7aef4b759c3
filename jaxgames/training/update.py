"""The one gradient step: cross-entropy on the policy plus squared error on the value."""

from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from jaxgames.base.devices import ONE_DEVICE, Devices
from jaxgames.base.frozen import Count, Fraction, Frozen, NonNegative, Positive
from jaxgames.base.memory import bytes_of, check_memory
from jaxgames.core import symmetry
from jaxgames.core.game import Game
from jaxgames.core.sampling import MASKED
from jaxgames.core.state import for_mover
from jaxgames.networks.architecture import Architecture, Weights
from jaxgames.training.replay import Examples
from jaxgames.training.types import Metrics


class TrainState(NamedTuple):
    """A network in training."""

    weights: Weights
    moments: optax.OptState


class Batch(NamedTuple):
    """Examples, unpacked for a network."""

    planes: Array  # [B, rows, columns, P]
    legal: Array  # [B, A]
    policy: Array  # [B, A]
    value: Array  # [B]
    has_value: Array  # [B]
    final_board: Array | None = None  # [B, points]: 1 where the mover ends with a stone, -1 or 0


class Optimizer(Frozen):
    """The `[optimizer]` section. The rate warms up over one iteration, and then is a cosine."""

    kind: Literal["adamw", "muon"] = "adamw"  # Muon for the convolutions, and AdamW for the rest
    batch_size: Count = 256
    updates: Count = 32  # in each iteration
    learning_rate: Positive = 0.003
    horizon: Count = 100  # iterations after which the rate holds at its final value
    final_fraction: Fraction = 0.1  # of the learning rate
    weight_decay: NonNegative = 0.01
    max_gradient_norm: Positive = 1.0
    value_weight: NonNegative = 1.0
    symmetries: bool = True

    def rate(self, update: Array) -> Array:
        """The learning rate of an update, counted from 0."""
        done = jnp.asarray(update, jnp.float32)
        cosine = (1 + jnp.cos(jnp.pi * jnp.minimum(done / (self.horizon * self.updates), 1))) / 2
        decay = self.final_fraction + (1 - self.final_fraction) * cosine
        return self.learning_rate * jnp.minimum((done + 1) / self.updates, 1) * decay

    def check_memory(self, game: Game, architecture: Architecture, section: str = "") -> None:
        """Refuses an update that would not fit. `section` comes before the keys' names."""
        weights = jax.eval_shape(architecture.init, game, jax.random.key(0))
        # A lower bound: weights, gradients and two moments, and each layer's output at each point.
        outputs = sum(leaf.shape[-1] for leaf in jax.tree.leaves(weights) if leaf.ndim == 4)
        check_memory(
            4 * bytes_of(weights) + 4 * outputs * game.num_points * self.batch_size,
            "an update",
            f"{section}optimizer.batch_size, or the network's channels or blocks",
        )

    @jax.jit
    def init(self, weights: Weights) -> TrainState:
        """The optimiser's state before any update."""
        return TrainState(weights, self._rule().init(weights))

    def unpack(
        self,
        game: Game,
        architecture: Architecture,
        key: Array,
        examples: Examples,
        sensible: bool = False,
    ) -> Batch:
        """Planes and targets, each example under a random symmetry of the game."""
        symmetries = game.symmetries if self.symmetries else ()
        table = jnp.asarray(symmetry.permutations(symmetries, game.shape, game.num_actions))
        orders = table[jax.random.randint(key, examples.value.shape, 0, len(table), jnp.int32)]

        def one(example: Examples, order: Array) -> Batch:
            planes = symmetry.permute_planes(architecture.planes(game, example.states), order)
            legal = (game.candidates if sensible else game.legal)(example.states)[order]
            batch = Batch(planes, legal, example.policy[order], example.value, example.has_value)
            if example.final_board is None:
                return batch
            black, white = (stones.to_grid().astype(jnp.float32) for stones in example.final_board)
            final = for_mover(example.states, black - white).ravel()[order[: game.num_points]]
            return batch._replace(final_board=final)

        return jax.vmap(one)(examples, orders)

    def update(
        self,
        game: Game,
        architecture: Architecture,
        fit: TrainState,
        batch: Batch,
        devices: Devices = ONE_DEVICE,
        board_weight: float | None = None,
    ) -> tuple[TrainState, dict[str, Array]]:
        """One step, and the losses before it.

        The loss is that of the whole batch, so among several devices XLA sums the gradients.
        """
        batch = devices.split(batch)
        pieces = _parts(batch.planes) if devices.count == 1 else [batch.planes]

        def loss(weights: Weights) -> tuple[Array, dict[str, Array]]:
            parts = [architecture.outputs(game, weights, planes) for planes in pieces]
            logits, value, *board = map(jnp.concatenate, zip(*parts, strict=True))
            losses = self._losses(batch, logits, value)
            if board and board_weight is not None:
                losses["board_loss"] = _board_loss(batch, *board)
                losses["loss"] += board_weight * losses["board_loss"]
            return losses["loss"], losses

        gradients, losses = jax.grad(loss, has_aux=True)(fit.weights)
        changes, moments = self._rule().update(gradients, fit.moments, fit.weights)
        return devices.copy(
            (TrainState(optax.apply_updates(fit.weights, changes), moments), losses)
        )

    def _losses(self, batch: Batch, logits: Array, value: Array) -> dict[str, Array]:
        log_policy = jax.nn.log_softmax(jnp.where(batch.legal, logits, MASKED / 2)) * batch.legal
        policy_loss = -(batch.policy * log_policy).sum(axis=1).mean()
        labelled = batch.has_value.astype(jnp.float32)
        value_loss = (labelled * (value - batch.value) ** 2).sum() / jnp.maximum(labelled.sum(), 1)
        return {
            "loss": policy_loss + self.value_weight * value_loss,
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "labelled": labelled.mean(),
            "entropy": -(jnp.exp(log_policy) * log_policy).sum(axis=1).mean(),
        }

    def _rule(self) -> optax.GradientTransformation:
        def is_kernel(weights: Weights) -> Weights:
            return jax.tree.map(lambda leaf: leaf.ndim > 1, weights)

        def labels(weights: Weights) -> Weights:
            return jax.tree.map(lambda leaf: "muon" if leaf.ndim == 4 else "adamw", weights)

        rule = optax.adamw(self.rate, b2=0.99, weight_decay=self.weight_decay, mask=is_kernel)
        if self.kind == "muon":
            muon = optax.contrib.muon(
                self.rate,
                weight_decay=self.weight_decay,
                muon_weight_dimension_numbers=optax.contrib.MuonDimensionNumbers((0, 1, 2), 3),
                consistent_rms=0.2,  # steps as long as AdamW's, so that one rate serves both
            )
            rule = optax.partition({"muon": muon, "adamw": rule}, labels)
        return optax.chain(optax.clip_by_global_norm(self.max_gradient_norm), rule)


def mean_losses(history: list[dict[str, Array]]) -> Metrics:
    """The metrics of an iteration, from the losses of its updates."""
    history = jax.device_get(history)
    metrics: Metrics = {name: float(np.mean([row[name] for row in history])) for name in history[0]}
    if not metrics.pop("labelled"):
        metrics["value_loss"] = None  # no example had an outcome
    return metrics


def _board_loss(batch: Batch, logits: Array) -> Array:
    assert batch.final_board is not None
    errors = optax.sigmoid_binary_cross_entropy(logits, (batch.final_board + 1) / 2)
    return (errors.mean(axis=1) * batch.has_value).mean()


def _parts(planes: Array) -> list[Array]:
    """On the CPU a lone convolution may get one core only, but separate ones run side by side."""
    is_worth_it = jax.default_backend() == "cpu" and planes[..., 0].size >= 8192
    return jnp.array_split(planes, 4 if is_worth_it else 1)
