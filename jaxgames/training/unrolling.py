"""MuZero's targets and loss: a position, and then each of the next few moves."""

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike

from jaxgames.base.frozen import take
from jaxgames.core.position import for_parent
from jaxgames.networks.outputs import Outputs
from jaxgames.training.batch import Batch
from jaxgames.training.losses import mean_where, policy_value_loss
from jaxgames.training.selfplay import Trajectory
from jaxgames.training.targets import Examples


def transitions(trajectory: Trajectory) -> dict[str, Array]:
    """Gives what the dynamics learn of each move in a `trajectory`, as `Examples.extras`.

    Returns:
        [T, B] arrays: the `action`, the mover's `reward`, and the `discount`, which is 0 if the
        move ends the game, -1 if it changes the turn, and 1 if it keeps it.
    """
    sign = for_parent(trajectory.states, trajectory.next_states, jnp.int8(1))
    discount = jnp.where(trajectory.done, 0, sign)
    return {"action": trajectory.action, "reward": trajectory.reward, "discount": discount}


def unrolled(sequences: Examples, is_stored: Array) -> Examples:
    """Turns consecutive examples into their first, with the targets of the K moves that follow.

    Args:
        sequences: [B, K + 1] examples with `transitions`, from `Replay.sample_sequences`.
        is_stored: bool[B, K + 1], likewise.

    Returns:
        [B] examples whose extras also hold `steps`: a list with a dict for each move. That has its
        one-hot `action`, `reward` and `discount`, which count where it `is_made`; and the next
        position's `policy` and `value`, which count unless they are zeros or lack `has_value`.
    """
    extras, width = sequences.extras, sequences.policy.shape[-1]
    ends = extras["discount"] == 0
    is_reached = is_stored & (jnp.cumsum(ends, axis=1) - ends == 0)
    steps = [
        {
            "action": jax.nn.one_hot(extras["action"][:, k], width, dtype=jnp.float32),
            "reward": extras["reward"][:, k],
            "discount": jnp.float32(extras["discount"][:, k]),
            "is_made": is_reached[:, k],
            "policy": sequences.policy[:, k + 1] * is_reached[:, k + 1, None],
            "value": jnp.float32(sequences.value[:, k + 1]),
            "has_value": (sequences.has_value & is_reached)[:, k + 1],
        }
        for k in range(is_stored.shape[1] - 1)
    ]
    first = take(sequences, (slice(None), 0))
    return first.replace(extras=first.extras | {"steps": steps})


def unrolled_loss(
    outputs: Outputs, batch: Batch, value_weight: ArrayLike = 1.0, **weights: ArrayLike
) -> tuple[Array, dict[str, Array]]:
    """Adds the mean loss of the unrolled steps to `policy_value_loss`.

    No move is masked, since below the root only the policy can keep a search from illegal ones.

    Args:
        outputs: The heads of `networks.MuZero`.
        batch: Made from `unrolled` examples.
        value_weight: The weight of the squared errors of values, rewards and discounts.
        **weights: Those of further heads at the root, as `policy_value_loss` takes them.

    Returns:
        The total, and as further metrics `unrolled_policy_loss`, `unrolled_value_loss`,
        `reward_loss` and `discount_loss`.
    """
    unmasked = batch._replace(legal=jnp.ones_like(batch.legal))
    total, metrics = policy_value_loss(outputs, unmasked, value_weight, **weights)
    guess = outputs.extras["unrolled"]
    target = jax.tree.map(lambda *steps: jnp.stack(steps, axis=1), *batch.extras["steps"])
    surprise = optax.softmax_cross_entropy(guess.logits, target["policy"])
    policy = mean_where(surprise, target["policy"].any(axis=-1))
    errors = {
        "unrolled_value_loss": mean_where(
            (guess.value - target["value"]) ** 2, target["has_value"]
        ),
        "reward_loss": mean_where((guess.reward - target["reward"]) ** 2, target["is_made"]),
        "discount_loss": mean_where((guess.discount - target["discount"]) ** 2, target["is_made"]),
    }
    total += policy + value_weight * sum(errors.values())
    return total, metrics | errors | {"unrolled_policy_loss": policy}
