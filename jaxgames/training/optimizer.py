"""An optax optimiser as a config describes it."""

from typing import Annotated, Any

import jax
import jax.numpy as jnp
import optax
import pydantic
from jax import Array
from jax.typing import ArrayLike

from jaxgames.base.devices import Devices
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Count, Fraction, Natural, NonNegative, Positive
from jaxgames.base.memory import bytes_of, check_memory
from jaxgames.config.plugins import Pluggable
from jaxgames.core.rules import Rules
from jaxgames.networks.architecture import Architecture
from jaxgames.networks.model import untrained


class Optimizer(Pluggable):
    """A config's `[optimizer]` section. It can stand wherever an optax optimiser can.

    Its real-valued settings are traced, so changing one compiles nothing.

    Attributes:
        kind: `adamw`; `muon`, for the convolutions, with AdamW for the rest; or the import path
            of a function that makes an optax optimiser, such as `optax.sgd`. That is given the
            schedule as its `learning_rate`, and its other parameters are further keys. An
            optimiser that is given ready-made is used as it is, with no schedule or clipping.
        batch_size: Examples in an update.
        updates: Updates in an iteration, up to a million.
        learning_rate: The peak, after one iteration of warm-up.
        horizon: Iterations for which the rate then falls, on a cosine.
        final_fraction: The share of the peak at which it stays after that.
        weight_decay: Decoupled, and not for biases.
        max_gradient_norm: Longer gradients are scaled down to this.
        value_weight: The weight of the value's squared error, in the built-in loss.
        symmetries: Whether to show each example under a random symmetry.
        averaging: If above 0, the model that plays and is saved has a moving average of the
            weights, over about so many updates.
    """

    kind: str = "adamw"
    batch_size: Count = 256
    updates: Annotated[int, pydantic.Field(ge=1, le=1_000_000)] = 32
    learning_rate: Positive = 0.003
    horizon: Count = 100
    final_fraction: Fraction = 0.1
    weight_decay: NonNegative = 0.01
    max_gradient_norm: Positive = 1.0
    value_weight: NonNegative = 1.0
    symmetries: bool = True
    averaging: Natural = 0

    NOUN, KINDS = "optimizer", dict.fromkeys(("adamw", "muon"))
    SHARED = ("weight_decay", "learning_rate")

    def rate(self, update: ArrayLike) -> Array:
        """Gives the learning rate of an `update`, counted from 0."""
        count, steps = jnp.asarray(update, jnp.float32), self.updates
        decay = optax.cosine_decay_schedule(
            self.learning_rate, self.horizon * steps, self.final_fraction
        )
        warm_up = optax.linear_schedule(1 / steps, 1.0, steps - 1)
        return jnp.float32(decay(count) * warm_up(count))

    def init(self, params: Any) -> optax.OptState:
        """Creates the optimiser's state for these `params`, as in optax."""
        return self._rule().init(params)

    def update(
        self, updates: Any, state: optax.OptState, params: Any = None, **extra_args: Any
    ) -> tuple[Any, optax.OptState]:
        """Turns gradients, `updates`, into changes to `params` and a new `state`, as in optax.

        `extra_args` go to an optimiser that asks for them, such as the loss as `value`.
        """
        return self._rule().update(updates, state, params, **extra_args)

    def check_memory(self, game: Rules, architecture: Architecture, section: str = "") -> None:
        """Refuses an update of `architecture` for `game` that would not fit on the device.

        In the message, `section` comes before the keys' names.
        """
        weights = jax.eval_shape(untrained, game, architecture, jax.random.key(0)).weights
        # A lower bound: weights, gradients and two moments, and each layer's output at each point.
        outputs = sum(leaf.shape[-1] for leaf in jax.tree.leaves(weights) if leaf.ndim == 4)
        share = self.batch_size // Devices.sharing(self.batch_size).count
        check_memory(
            4 * bytes_of(weights) + 4 * outputs * game.num_points * share,
            "an update",
            f"{section}optimizer.batch_size, or the network's channels or blocks",
        )

    def _rule(self) -> optax.GradientTransformationExtraArgs:
        schedule = {} if "learning_rate" in self._ignored() else {"learning_rate": self.rate}
        rule = self.make(**schedule) if self.plugin else self._built_in()
        if self.plugin and rule is self.plugin.target:
            return as_transformation(rule)
        return optax.chain(
            optax.clip_by_global_norm(self.max_gradient_norm), as_transformation(rule)
        )

    def _ignored(self) -> list[str]:
        if self.plugin is None:
            return []
        rate = self._parameters(self.plugin.target).get("learning_rate")
        has_own_rate = rate is None or (rate.default is not rate.empty and callable(rate.default))
        schedule = ["learning_rate", "horizon", "final_fraction"] * has_own_rate
        is_ready_made = is_optimizer(self.plugin.target) and not callable(self.plugin.target)
        return list({*super()._ignored(), *schedule, *["max_gradient_norm"] * is_ready_made})

    def _built_in(self) -> optax.GradientTransformation:
        def is_kernel(weights: Any) -> Any:
            return jax.tree.map(lambda leaf: leaf.ndim > 1, weights)

        def labels(weights: Any) -> Any:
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
        return rule


def is_optimizer(thing: Any) -> bool:
    """Tells whether a thing has optax's two methods. Some, like `MultiSteps`, share no class."""
    return all(callable(getattr(thing, name, None)) for name in ("init", "update"))


def as_transformation(optimizer: Any) -> optax.GradientTransformationExtraArgs:
    """Returns an optimiser that may be given the loss and its gradient, as a line search needs."""
    if not is_optimizer(optimizer):
        raise UsageError(f"expected an optimiser such as optax.adam(1e-3), not {optimizer!r}")
    if not isinstance(optimizer, optax.GradientTransformation):
        optimizer = optax.GradientTransformation(optimizer.init, optimizer.update)
    return optax.with_extra_args_support(optimizer)
