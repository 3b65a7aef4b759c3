"""The processes of a run under `jax.distributed`. All must call these in the same order.

The first, the leader, is the only one that writes. With one process, nothing here costs anything.
"""

import json
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Tree

T = TypeVar("T")

_LONGEST_ERROR = 600  # characters, each of which JSON may write as twelve
_MESSAGE_BYTES = 8192


def is_leader() -> bool:
    """Tells whether this process writes the run's folder."""
    return jax.process_index() == 0


def anyone(flag: bool) -> bool:
    """Tells whether any process raises the flag."""
    if jax.process_count() == 1:
        return flag
    return bool(multihost_utils.process_allgather(np.int32(flag)).any())


def on_host(tree: Tree) -> Tree:
    """Returns the whole of each array in NumPy, wherever its parts are."""

    def whole(leaf: Any) -> Any:
        is_here = not isinstance(leaf, jax.Array) or leaf.is_fully_addressable
        return leaf if is_here else multihost_utils.process_allgather(leaf, tiled=True)

    return jax.device_get(jax.tree.map(whole, tree))


def by_leader(work: Callable[[], T]) -> T:
    """Runs `work` in the leader alone. All get its small JSON result, or raise its UsageError."""
    if jax.process_count() == 1:
        return work()
    message: dict[str, Any]
    try:
        message = {"result": work() if is_leader() else None}
    except (UsageError, OSError) as error:
        message = {"error": str(error)[:_LONGEST_ERROR]}
    padded = np.frombuffer(json.dumps(message).encode().ljust(_MESSAGE_BYTES), np.uint8)
    message = json.loads(
        np.asarray(multihost_utils.broadcast_one_to_all(padded), np.uint8).tobytes()
    )
    if "error" in message:
        raise UsageError(message["error"])
    return message["result"]
