"""One way to initialise and to apply a module of either of Flax's interfaces, linen and nnx.

Variables are nested dicts of arrays by collection, as in linen.
"""

import dataclasses
import inspect
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax import nnx, traverse_util
from jax import Array

Module = nn.Module | nnx.Module
Variables = dict[str, Any]

# The names under which modules ask whether they are being trained, with the answer for yes.
TRAINING_FLAGS = dict.fromkeys(("train", "training", "is_training"), True) | dict.fromkeys(
    ("deterministic", "use_running_average"), False
)


def initial_variables(module: Module, key: Array, planes: Array) -> Variables:
    """Returns the variables in float32. An nnx module has made its own, and needs no `key`."""
    if isinstance(module, nnx.Module):
        flat = _read(module)
    else:
        variables = nn.unbox(
            _in_mode(module, False).init(key, planes, **training_flags(module, False))
        )
        flat = traverse_util.flatten_dict(variables)
        flat = {path: leaf for path, leaf in flat.items() if not isinstance(leaf, tuple)}  # sown
    return {"params": {}} | traverse_util.unflatten_dict(jax.tree.map(_in_32_bits, flat))


def apply(
    module: Module, variables: Variables, planes: Array, key: Array | None, **inputs: Any
) -> tuple[Any, Variables, dict[str, Array]]:
    """Returns the module's outputs, its other collections afterwards, and its `auxiliary`.

    With a `key` it is in training, and without one its collections stay as they are.
    """
    collections = {name: tree for name, tree in variables.items() if name != "params"}
    flags = training_flags(module, key is not None) | inputs
    if isinstance(module, nnx.Module):
        module = _with_variables(module, variables, key)
        if "rngs" in inspect.signature(module.__call__).parameters:
            flags["rngs"] = nnx.Rngs(0 if key is None else key)
        returned, changed = module(planes, **flags), _read(module)
    else:
        # Linen draws any stream of random numbers that it is not given from "params".
        rngs, mutable = (None, []) if key is None else ({"params": key}, list(collections))
        returned, after = _in_mode(module, key is not None).apply(
            variables, planes, rngs=rngs, mutable=[*mutable, "auxiliary"], **flags
        )
        changed = traverse_util.flatten_dict(after)
    sown = {path[-1]: changed[path][-1] for path in changed if path[0] == "auxiliary"}
    if key is not None:
        flat = traverse_util.flatten_dict(collections).items()
        collections = traverse_util.unflatten_dict({p: changed[p].astype(x.dtype) for p, x in flat})
    return returned, collections, sown


def training_flags(module: Module, is_training: bool) -> dict[str, Any]:
    """Returns the arguments by which a module's `__call__` asks whether it `is_training`."""
    asked = inspect.signature(module.__call__).parameters
    return {name: yes == is_training for name, yes in TRAINING_FLAGS.items() if name in asked}


def _in_mode(module: nn.Module, is_training: bool) -> nn.Module:
    """Sets a module's flags for training or for play, if it has any as fields."""
    fields = {field.name for field in dataclasses.fields(module)}
    flags: dict[str, Any] = {
        n: yes == is_training for n, yes in TRAINING_FLAGS.items() if n in fields
    }
    return module.clone(**flags) if flags else module


def _in_32_bits(leaf: Array) -> Array:
    leaf = jnp.asarray(leaf)
    return leaf.astype(jnp.float32) if jnp.issubdtype(leaf.dtype, jnp.floating) else leaf


def _place(path: tuple[Any, ...], variable: Any) -> tuple[str, ...]:
    """Returns an nnx variable's place among linen's collections."""
    is_plain = not isinstance(variable, nnx.Variable)
    kinds = (("params", nnx.Param), ("batch_stats", nnx.BatchStat))
    known = (name for name, kind in kinds if isinstance(variable, kind))
    return next(known, "constants" if is_plain else type(variable).__name__), *map(str, path)


def _read(module: nnx.Module) -> dict[tuple[str, ...], Array]:
    return {
        _place(path, variable): variable[...]
        for path, variable in nnx.to_flat_state(nnx.state(module))
        if not isinstance(variable, nnx.RngState | nnx.Intermediate)
    }


def _with_variables(module: nnx.Module, variables: Variables, key: Array | None) -> nnx.Module:
    flat, (graph, state) = traverse_util.flatten_dict(variables), nnx.split(module)
    filled = []
    for number, (path, variable) in enumerate(nnx.to_flat_state(state)):
        if isinstance(variable, nnx.RngKey):
            stream = jax.random.fold_in(jax.random.key(0) if key is None else key, number)
            value = jax.random.split(stream, variable.get_value().shape)
        elif isinstance(variable, nnx.RngCount):
            value = jnp.zeros(variable.get_value().shape, jnp.uint32)
        else:
            value = flat[_place(path, variable)]
        is_plain = not isinstance(variable, nnx.Variable)
        filled.append((path, value if is_plain else variable.replace(value)))
    module = nnx.merge(graph, nnx.from_flat_state(filled), copy=True)
    module.eval() if key is None else module.train()
    return module
