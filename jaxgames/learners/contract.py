"""What `jaxgames.train` needs of a learner, with a message for each way to fall short."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from jaxgames.base.errors import UsageError
from jaxgames.evaluators.base import Evaluator
from jaxgames.learners.base import Learner
from jaxgames.training.types import Metrics

Layout = dict[str, str]  # the dtype and shape of each array of a state, by its path


def require_methods(learner: Learner) -> None:
    """Refuses one that lacks `init`, `step` or `model`."""
    for method in "init", "step", "model":
        if getattr(type(learner), method) is getattr(Learner, method):
            raise UsageError(f"the learner {type(learner).__name__} should define {method}")


def layout_of(learner: Learner, state: Any) -> Layout:
    """Refuses a state that a checkpoint cannot hold."""
    layout = {}
    for path, leaf in jax.tree.leaves_with_path(state):
        name = f"state{jax.tree_util.keystr(path)}"
        if isinstance(leaf, bool | int | float):
            layout[name] = "a number"
        elif isinstance(leaf, jax.Array | np.ndarray | np.generic):
            layout[name] = f"{leaf.dtype}{list(leaf.shape)}" if leaf.shape else "a number"
        else:
            raise UsageError(
                f"{type(learner).__name__}'s {name} is a {type(leaf).__name__}; a state is a "
                "pytree of arrays, so keep anything else in the learner's fields or its code"
            )
    if not layout:
        raise UsageError(f"{type(learner).__name__}'s state holds no array, so nothing is learnt")
    return layout


def change_in(learner: Learner, before: Layout, state: Any) -> str | None:
    """Says how a step has changed the state's layout, if it has."""
    after = layout_of(learner, state)
    for name in before | after:
        if before.get(name) != after.get(name):
            return (
                f"{type(learner).__name__}.step changes {name} from {before.get(name, 'nothing')} "
                f"to {after.get(name, 'nothing')}, so the run cannot be resumed; give it its "
                "final shape in init"
            )
    return None


def checked_step(learner: Learner, returned: Any) -> tuple[Any, Metrics]:
    """Returns what `step` has returned, with its metrics as plain values."""
    name = f"{type(learner).__name__}.step"
    is_pair = isinstance(returned, tuple | list) and len(returned) == 2
    if not (is_pair and isinstance(returned[1], Mapping)):
        raise UsageError(f"{name} should return the next state and a dict of metrics")
    state, metrics = returned
    if "loss" not in metrics:
        raise UsageError(f"the metrics from {name} should hold 'loss', which may be None")
    plain = {}
    for key, value in metrics.items():
        array = np.asarray(value)
        if array.size != 1 or not isinstance(array.item(), int | float | str | None):
            found = f"of shape {array.shape}" if array.size != 1 else f"a {type(value).__name__}"
            raise UsageError(f"the metric {key!r} from {name} should be one number, not {found}")
        plain[key] = array.item()
    return state, plain


def checked_model(learner: Learner, state: Any) -> Evaluator:
    """Returns `learner.model(state)`, and refuses one that is no evaluator."""
    if not isinstance(model := learner.model(state), Evaluator):
        raise UsageError(
            f"{type(learner).__name__}.model should return an Evaluator, such as the Model that "
            f"networks.build makes, not a {type(model).__name__}"
        )
    return model
