"""Finds which of a network's ReLU units fire, in any module, by reading its traced program."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
from jax import Array
from jax.extend import core

Result = TypeVar("Result")


def with_firing(forward: Callable[[], Result]) -> tuple[Result, list[Array]]:
    """Returns what `forward` does, and for each `nn.relu` whether each unit ever fired.

    A unit is a place on the last axis: a channel, or a dense layer's output.
    """
    traced, shapes = jax.make_jaxpr(forward, return_shape=True)()
    program = traced.jaxpr
    relus = [step.outvars[0] for step in program.eqns if _is_relu(step)]
    program = program.replace(outvars=[*program.outvars, *relus])
    values = core.jaxpr_as_fun(core.ClosedJaxpr(program, traced.consts))()
    count = len(values) - len(relus)
    firing = [
        (each.reshape(-1, each.shape[-1]) > 0).any(axis=0) for each in values[count:] if each.ndim
    ]
    return jax.tree.unflatten(jax.tree.structure(shapes), values[:count]), firing


def _is_relu(step: Any) -> bool:
    is_custom = step.primitive is core.primitives.custom_jvp_call_p
    return is_custom and step.params["call_jaxpr"].jaxpr.debug_info.func_name == "relu"
