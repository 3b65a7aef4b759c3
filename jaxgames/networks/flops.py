"""Floating-point operations of a network, by XLA's own count: a cost that no machine changes.

They are counted for the CPU and before optimisation. The body of a loop counts once.
"""

import functools
from typing import Any

import jax
from jax import Array
from jaxlib import xla_client

from jaxgames.base.frozen import repeat
from jaxgames.core.rules import Rules
from jaxgames.evaluators.trained import bare
from jaxgames.networks.model import Model

_POSITIONS = 64  # so that work on the weights alone hardly counts


def evaluation_flops(game: Rules, model: Any) -> int | None:
    """Counts the operations to judge one position, or returns None unless it is one network."""
    return _flops(_forward, game, model)


def update_flops(game: Rules, model: Any) -> int | None:
    """Counts the operations for one example of an update, without the optimiser's."""
    return _flops(_backward, game, model)


def _flops(function: Any, game: Rules, model: Any) -> int | None:
    if not isinstance(model, Model) or model.has_dynamics:
        return None
    leaves, structure = jax.tree.flatten((bare(model), game))
    types = map(jax.typeof, leaves)
    return _count(function, structure, *(jax.ShapeDtypeStruct(t.shape, t.dtype) for t in types))


@functools.lru_cache(256)
def _count(function: Any, structure: Any, *shapes: jax.ShapeDtypeStruct) -> int:
    def planes_of(model: Model, game: Rules) -> Array:
        return model.planes(game, repeat(model.architecture.adapt(game)._start(), _POSITIONS))

    model, game = jax.tree.unflatten(structure, shapes)
    with jax.default_matmul_precision("highest"):  # so convolutions count in full
        planes = jax.eval_shape(planes_of, model, game)
        lowered = jax.jit(function).trace(model, game, planes).lower(lowering_platforms=("cpu",))
    module = lowered.compiler_ir("hlo").as_hlo_module()
    analysis = xla_client._xla.hlo_module_cost_analysis(_cpu_client(), module)
    return round(analysis.get("flops", 0) / _POSITIONS)


@functools.cache
def _cpu_client() -> Any:
    """Makes a client to count with, since JAX has none for the CPU under JAX_PLATFORMS=cuda."""
    return xla_client.make_cpu_client(num_devices=1)


def _forward(model: Model, game: Rules, planes: Array) -> tuple[Array, Array]:
    return model.apply(game, planes)[:2]


def _backward(model: Model, game: Rules, planes: Array) -> Any:
    def total(weights: Any) -> Array:
        logits, values = _forward(model.replace(weights=weights), game, planes)
        return logits.sum() + values.sum()

    return jax.value_and_grad(total)(model.weights)
