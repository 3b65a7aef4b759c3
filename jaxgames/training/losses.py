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
    final_board_weight: ArrayLike = 1.0,
) -> tuple[Array, dict[str, Array]]:
    """Adds the policy's cross-entropy over legal moves to the value's squared error.

    Args:
        outputs: The network's heads for the batch.
        batch: The targets.
        value_weight: The weight of the squared error.
        final_board_weight: That of a cross-entropy for who ends on each point. It applies if the
            outputs' and the batch's extras both have a `final_board`.

    Returns:
        The total, and as metrics `policy_loss`, `value_loss`, any `board_loss`, the policy's
        `entropy`, and the share of examples that are `labelled` with a value.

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
    labelled = batch.has_value.astype(jnp.float32)
    errors = labelled * (outputs.value - batch.value) ** 2
    metrics = {
        "policy_loss": -(batch.policy * log_policy).sum(axis=1).mean(),
        "value_loss": errors.sum() / jnp.maximum(labelled.sum(), 1),
        "labelled": labelled.mean(),
        "entropy": -(jnp.exp(log_policy) * log_policy).sum(axis=1).mean(),
    }
    total = metrics["policy_loss"] + value_weight * metrics["value_loss"]
    if "final_board" in outputs.extras and "final_board" in batch.extras:
        board = batch.extras["final_board"]
        guess = outputs.extras["final_board"].reshape(board.shape)
        errors = optax.sigmoid_binary_cross_entropy(guess, (board + 1) / 2).mean(axis=1)
        metrics["board_loss"] = (errors * board.any(axis=1)).mean()
        total += final_board_weight * metrics["board_loss"]
    return total, metrics
