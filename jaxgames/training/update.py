"""One gradient step, for any network, loss and optimiser."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax
from jax.custom_derivatives import SymbolicZero
from jax.tree_util import Partial

from jaxgames.base.devices import Devices, is_cpu, paced
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Frozen
from jaxgames.networks.firing import with_firing
from jaxgames.networks.model import Model
from jaxgames.networks.outputs import Outputs
from jaxgames.training.batch import Batch
from jaxgames.training.losses import LossFn, policy_value_loss
from jaxgames.training.optimizer import Optimizer, as_transformation
from jaxgames.training.types import Metrics

_ROUNDING = 1e-6


class Latest(NamedTuple):
    """The network after the last update, and the number of updates."""

    model: Model
    updates: Array


class TrainState(Frozen):
    """A network in training: a pytree of all that a gradient step changes.

    Attributes:
        model: The network as it stands, ready to play.
        opt_state: The optimiser's state.
        optimizer: The optimiser.
        latest: If the optimiser averages, the weights that it moves, of which `model` has the mean.
    """

    model: Model
    opt_state: Any
    optimizer: Any
    latest: Latest | None = None

    @classmethod
    def create(cls, model: Model, optimizer: optax.GradientTransformation | Optimizer) -> Self:
        """Creates the state before any update.

        Args:
            model: From `networks.build` or `jaxgames.load`.
            optimizer: Any optax optimiser, or an `Optimizer`.
        """
        if not isinstance(model, Model):
            raise UsageError(f"expected a Model, from networks.build, not {type(model).__name__}")
        if not isinstance(optimizer, Optimizer):  # as a pytree with no leaves
            optimizer = jax.tree.map(Partial, as_transformation(optimizer))
        opt_state, traced = _initial(optimizer, model.weights)
        latest = Latest(model, jnp.int32(0)) if getattr(optimizer, "averaging", 0) else None
        return cls(model=model, opt_state=opt_state, optimizer=traced, latest=latest)


def gradient_step(
    state: TrainState, key: Array, batch: Batch, loss: LossFn = policy_value_loss
) -> tuple[TrainState, dict[str, Array]]:
    """Takes one step of the optimiser, with the network in training mode.

    Call it from Python: on the CPU, a convolution's gradient is far slower inside `lax.scan`.

    Args:
        state: The network and its optimiser.
        key: One random key, for dropout.
        batch: From `make_batch`.
        loss: A function from `(outputs, batch)` to the total and a dict of metrics. Each new
            function is compiled anew, so define it once, outside your loop.

    Returns:
        The new state, and the metrics before the step, with the total as `loss`. They also hold the
        `gradient_norm`, before any clipping, and if the network calls `nn.relu`, the share of
        `dead_units`: channels and dense units that fired nowhere in the batch.
        `constant_policy` and `constant_value` are 1 if that head says the same of every position.

    Raises:
        UsageError: If the network has a further head that the loss does not train.
    """
    is_function = jax.tree_util.all_leaves([loss])
    return paced(_step(state, key, batch, Partial(loss) if is_function else loss))


def mean_metrics(history: Sequence[Mapping[str, Array]]) -> Metrics:
    """Averages a `history` of metrics from `gradient_step`, to plain numbers on the host.

    A `NAME_loss` of exactly 0 had no target, and is left out. If all were, it becomes None.
    """
    history = jax.device_get(history)
    metrics: Metrics = {}
    for name in history[0]:
        known = [row[name] for row in history if row[name] != 0 or not name.endswith("_loss")]
        metrics[name] = float(np.mean(known)) if known else None
    return metrics


def health(metrics: Mapping[str, Any]) -> Metrics:
    """Returns those of an update's metrics that every learner of a network logs."""
    names = "gradient_norm", "dead_units", "constant_policy", "constant_value"
    return {name: metrics[name] for name in names if name in metrics}


@jax.jit
def _initial(optimizer: Any, weights: Any) -> tuple[optax.OptState, Any]:
    return optimizer.init(weights), optimizer


@jax.jit
def _step(
    state: TrainState, key: Array, batch: Batch, loss: LossFn
) -> tuple[TrainState, dict[str, Array]]:
    """Takes the step. The loss is the whole batch's, so among devices XLA sums the gradients."""
    devices, model = Devices.of(batch), (state.latest or state).model
    batch = devices.split(batch)
    inputs = {"planes": batch.planes}
    if model.has_dynamics:
        if "steps" not in batch.extras:
            raise UsageError("MuZero's dynamics learn only from unrolled examples: learner=muzero")
        inputs["actions"] = jnp.stack([step["action"] for step in batch.extras["steps"]], axis=1)
    count = _count_pieces(model, batch.planes) if devices.count == 1 else 1
    pieces = [{n: jnp.array_split(inputs[n], count)[k] for n in inputs} for k in range(count)]

    def objective(weights: Any) -> tuple[Array, Any]:
        variables = model.variables | {"params": weights}
        forward = functools.partial(model.architecture._apply, batch.legal.shape[1], variables)
        passes, firing = zip(
            *(
                with_firing(functools.partial(forward, key=jax.random.fold_in(key, n), **piece))
                for n, piece in enumerate(pieces)
            ),
            strict=True,
        )
        outputs, sown = jax.tree.map(
            lambda *parts: jnp.concatenate(parts), *(p[::2] for p in passes)
        )
        # A head that is sown, as the built-in ownership is, need not be trained.
        outputs = _watched(outputs) if outputs.extras else outputs
        extras = jax.tree.map(jnp.float32, sown) | outputs.extras
        total, metrics = _checked(loss(outputs._replace(extras=extras), batch))
        metrics = {**metrics, **_constancy(outputs, batch)}
        if firing[0]:
            fired = jnp.stack([jnp.concatenate(layers) for layers in firing]).any(axis=0)
            metrics = {**metrics, "dead_units": (~fired).mean(dtype=jnp.float32)}
        return total, (metrics, passes[0][1])

    (total, (metrics, collections)), gradients = jax.value_and_grad(objective, has_aux=True)(
        model.weights
    )
    for_line_search = {"value": total, "grad": gradients, "value_fn": lambda w: objective(w)[0]}
    changes, opt_state = state.optimizer.update(
        gradients, state.opt_state, model.weights, **for_line_search
    )
    weights = optax.apply_updates(model.weights, changes)
    state = _with_model(state, model.replace(weights=weights, collections=collections or None))
    state = state.replace(
        # With 64-bit types on, a Python number in an optimiser can widen its state.
        opt_state=jax.tree.map(lambda new, old: new.astype(old.dtype), opt_state, state.opt_state),
    )
    return devices.copy(
        (state, {**metrics, "loss": total, "gradient_norm": optax.tree.norm(gradients)})
    )


def _constancy(outputs: Outputs, batch: Batch) -> dict[str, Array]:
    """Tells, for each head, whether it gives one output for positions that differ."""

    def is_constant(rows: Array) -> Array:
        return (jnp.ptp(lax.stop_gradient(rows), axis=0) <= _ROUNDING).all()

    heads = {"constant_policy": outputs.logits, "constant_value": outputs.value}
    have_variety = ~is_constant(batch.planes)
    return {name: jnp.float32(is_constant(head) & have_variety) for name, head in heads.items()}


def _with_model(state: TrainState, model: Model) -> TrainState:
    if state.latest is None:
        return state.replace(model=model)
    # The mean starts short, or the first weights would linger in it.
    share = jnp.maximum(
        1 / state.optimizer.averaging, 4 / (state.latest.updates.astype(jnp.float32) + 4)
    )

    def blend(mean: Array, new: Array) -> Array:
        return mean + share * (new - mean) if jnp.issubdtype(new.dtype, jnp.floating) else new

    latest = Latest(model, state.latest.updates + 1)
    return state.replace(model=jax.tree.map(blend, state.model, model), latest=latest)


def _checked(returned: Any) -> tuple[Array, Mapping[str, Array]]:
    is_pair = isinstance(returned, tuple) and len(returned) == 2
    if not (is_pair and isinstance(returned[1], Mapping)):
        raise UsageError("a loss should return its total and a dict of metrics, which may be empty")
    for name, number in [("total", returned[0]), *returned[1].items()]:
        if jnp.shape(number):
            raise UsageError(
                f"a loss's {name} should be one number, not of shape {jnp.shape(number)}"
            )
    return returned


@jax.custom_vjp
def _watched(heads: Outputs) -> Outputs:
    """Returns the heads. Its gradient refuses a further one that the loss does not depend on."""
    return heads


def _refuse_untrained(_: None, gradients: Outputs) -> tuple[Outputs]:
    for name, gradient in gradients.extras.items():
        if any(isinstance(leaf, SymbolicZero) for leaf in jax.tree.leaves(gradient)):
            raise UsageError(
                f"the network has a head {name!r} that the loss does not train; add a term for "
                f"outputs.extras[{name!r}] to the loss, if only with a weight of 0, or drop it"
            )
    return (gradients,)


_watched.defvjp(
    lambda heads: (jax.custom_derivatives.custom_vjp_primal_tree_values(heads), None),
    _refuse_untrained,
    symbolic_zeros=True,
)


def _count_pieces(model: Model, planes: Array) -> int:
    """Splits a batch, as a CPU may give one convolution one core, but runs several at once."""
    is_worth_it = is_cpu() and planes[..., 0].size >= 8192
    # Any other module may look across the batch, as batch normalisation does.
    is_apart = model.architecture._is_network and not model.collections
    return 4 if is_worth_it and is_apart else 1
