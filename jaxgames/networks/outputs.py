"""What a network says of a batch, and the check of a user's module's shapes."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxgames.base.errors import UsageError


class Outputs(NamedTuple):
    """A network's heads, in float32, as a loss gets them.

    Attributes:
        logits: [B, A], with illegal moves not yet masked.
        value: [B], for the side to move.
        extras: Further heads by name, each [B, ...].
    """

    logits: Array
    value: Array
    extras: dict[str, Any]


def checked_outputs(name: str, returned: Any, count: int, num_actions: int) -> Outputs:
    """Returns what the module of that `name` has returned for `count` positions."""
    if not (isinstance(returned, tuple | list) and len(returned) in (2, 3)):
        raise UsageError(
            f"the network {name} should return (logits, value) or (logits, value, extras), "
            f"not {_shapes(returned)}"
        )
    logits, value, extras = returned[0], returned[1], returned[2] if returned[2:] else {}
    if _shapes(logits) != (count, num_actions):
        raise UsageError(
            f"the network {name} should return logits of shape [B, {num_actions}], one for each "
            f"action, any pass included; for B = {count} they have shape {_shapes(logits)}"
        )
    if _shapes(value) != (count,):
        raise UsageError(
            f"the network {name} should return a value of shape [B]; for B = {count} it has "
            f"shape {_shapes(value)}"
        )
    if not isinstance(extras, dict):
        raise UsageError(f"the network {name} should return its further heads in a dict, by name")
    for head, output in extras.items():
        if any(jnp.shape(leaf)[:1] != (count,) for leaf in jax.tree.leaves(output)):
            raise UsageError(
                f"the head {head!r} of the network {name} should have shape [B, ...]; for "
                f"B = {count} it has shape {_shapes(output)}"
            )
    return jax.tree.map(lambda x: jnp.asarray(x, jnp.float32), Outputs(logits, value, extras))


def _shapes(tree: Any) -> Any:
    return jax.tree.map(jnp.shape, tree)
