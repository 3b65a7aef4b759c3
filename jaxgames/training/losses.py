"""AlphaZero's loss. Any other is a function of the same two arguments."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike

from jaxgames.core.sampling import MASKED
from jaxgames.networks.outputs import Outputs
from jaxgames.training.batch import Batch

LossFn = Callable[[Outputs, Batch], tuple[Array, dict[str, Array]]]


def policy_value_loss(
    outputs: Outputs,
    batch: Batch,
    value_weight: ArrayLike = 1.0,
    *,
    ownership_weight: ArrayLike | None = None,
    score_weight: ArrayLike | None = None,
) -> tuple[Array, dict[str, Array]]:
    """Adds the policy's cross-entropy over legal moves to the value's squared error.

    Args:
        outputs: The network's heads for the batch.
        batch: The targets.
        value_weight: The weight of the squared error.
        ownership_weight: That of a cross-entropy for whose each point is at the end, or None. It
            applies if the outputs' and the batch's extras both have an `ownership`.
        score_weight: That of a Huber loss for their `score`, or None.

    Returns:
        The total, and as metrics `policy_loss`, `value_loss`, any `ownership_loss` and
        `score_loss`, and the policy's `entropy`. Each loss is a mean over the examples that
        have its target, and exactly 0 if none has. A policy of zeros is no target.

    Example:
        A loss of one's own can start from this:
        ```python
        def loss(outputs, batch):
            total, metrics = policy_value_loss(outputs, batch)
            error = jnp.mean((outputs.extras["margin"] - batch.extras["margin"]) ** 2)
            return total + error, metrics | {"margin_loss": error}
        ```
    """
    logits = jnp.where(batch.legal, outputs.logits, MASKED / 2)
    log_policy = jax.nn.log_softmax(logits) * batch.legal
    metrics = {
        "policy_loss": mean_where(
            -(batch.policy * log_policy).sum(axis=1), batch.policy.any(axis=1)
        ),
        "value_loss": mean_where((outputs.value - batch.value) ** 2, batch.has_value),
        "entropy": -(jnp.exp(log_policy) * log_policy).sum(axis=1).mean(),
    }
    total = metrics["policy_loss"] + value_weight * metrics["value_loss"]
    guesses, targets = outputs.extras, batch.extras
    heads = guesses.keys() & targets.keys()
    if "ownership" in heads and ownership_weight is not None:
        errors = _by_point(guesses["ownership"], targets["ownership"])
        metrics["ownership_loss"] = mean_where(errors, targets["has_ended"])
        total += ownership_weight * metrics["ownership_loss"]
    if "score" in heads and score_weight is not None:
        errors = optax.huber_loss(guesses["score"], targets["score"])
        metrics["score_loss"] = mean_where(errors, targets["has_ended"])
        total += score_weight * metrics["score_loss"]
    return total, metrics


def mean_where(errors: Array, counts: Array) -> Array:
    """Returns the mean of the errors [B] that count, or 0."""
    weights = counts.astype(jnp.float32)
    return (weights * errors).sum() / jnp.maximum(weights.sum(), 1)


def _by_point(logits: Array, owners: Array) -> Array:
    chances = (owners.astype(jnp.float32) + 1) / 2
    return optax.sigmoid_binary_cross_entropy(logits.reshape(owners.shape), chances).mean(axis=1)
