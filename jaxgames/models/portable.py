"""A network as a file that other programs run: ONNX, or StableHLO."""

import dataclasses
import inspect
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.interpreters.partial_eval import dce_jaxpr

from jaxgames.base.errors import UsageError
from jaxgames.base.files import require_replaceable, write_atomically
from jaxgames.base.frozen import repeat
from jaxgames.config.specs import split_names
from jaxgames.core.rules import Rules
from jaxgames.evaluators.bundle import ModelBundle
from jaxgames.games.registry import GAMES, PGX, make, spec_of
from jaxgames.models.loading import load
from jaxgames.models.onnx_files import to_onnx
from jaxgames.networks.model import Model

FORMAT, VERSION = "jaxgames-network", 1
SUFFIXES = ".onnx", ".stablehlo"

_Forward = Callable[[Array], tuple[Array, Array]]


def export_network(model: Any, out: str | os.PathLike[str], *, game: Rules | None = None) -> None:
    """Writes a network for other programs, with a description of its game, planes and actions.

    The file maps `planes`, [B, rows, columns, P] for any B, to `logits` [B, A] and a `value` [B].

    Args:
        model: A `networks.Model`, or whatever `load` takes.
        out: An .onnx file, which needs the extra `onnx`; or a .stablehlo file, which
            `jax.export.deserialize` opens. Only an earlier export is replaced.
        game: The rules, if they are your own. By default, those that the model names.
    """
    path = Path(out).expanduser()
    if path.suffix not in SUFFIXES:
        raise UsageError(f"{path.name} should end in .onnx or .stablehlo, or for examples in .npz")
    require_replaceable(path, lambda old: FORMAT.encode() in old.read_bytes(), "an export")
    model = load(model) if isinstance(model, str | os.PathLike) else model
    policy, value = _networks(model)
    game = model.adapt(game or _game_of(model))
    planes = np.asarray(value.planes(game, repeat(game._start(), 3)))
    first = jax.eval_shape(policy.architecture.planes, game, game._start()).shape[-1]

    def forward(planes: Array) -> tuple[Array, Array]:
        with jax.default_matmul_precision("highest"):  # and so no form that only suits XLA's CPU
            logits, values, _ = policy.apply(
                game, planes if value is policy else planes[..., :first]
            )
            return logits, values if value is policy else value.apply(game, planes).value

    description = json.dumps(_description(game, value, planes[0]))
    convert = to_onnx if path.suffix == ".onnx" else _to_stablehlo
    write_atomically(path, convert(_for_one(forward, planes), planes, description))


def _networks(model: Any) -> tuple[Model, Model]:
    """Returns the network that gives the logits, and the one that gives the value."""
    policy, value = (model.leader, model._valuer) if isinstance(model, ModelBundle) else [model] * 2
    if not (isinstance(policy, Model) and isinstance(value, Model)):
        raise UsageError(f"only a network can be exported, and this is a {type(model).__name__}")
    if policy is not value and not policy.architecture.leads(value.architecture):
        raise UsageError("its networks read different planes, so name one, as in MODEL#value")
    return policy, value


def _game_of(model: Any) -> Rules:
    settings = json.loads(model.trained_on or "{}")
    name = settings.pop("name", "")
    if name.partition(":")[0] not in (*GAMES, PGX):  # a file never causes an import
        raise UsageError("this model's game is not built in; name it with --game, or game=")
    game: Rules = make(name, **settings if name in GAMES else {})
    return game


def _for_one(forward: _Forward, planes: np.ndarray) -> _Forward:
    """Traces one position, to be mapped over a batch, so that no module meets a symbolic size."""
    traced = jax.make_jaxpr(lambda one: [head[0] for head in forward(one[None])])(planes[0])
    needed, _ = dce_jaxpr(traced.jaxpr, [True, True], instantiate=True)
    return lambda one: tuple(jax.core.eval_jaxpr(needed, traced.consts, one))


def _description(game: Rules, model: Model, planes: np.ndarray) -> dict[str, Any]:
    network, start, parts = model.architecture, game._start(), []
    for name in split_names(network.features) or ["observation"]:
        build = game.features[name].planes
        text = inspect.getdoc(type(game).observe if name == "observation" else build)
        count = jax.eval_shape(build, game, start).shape[-1]
        parts.append({"name": name, "planes": count, "meaning": text})
    if network.history:
        text = "The mover's stones and the opponent's on each earlier board, newest first."
        parts.append({"name": "history", "planes": 2 * network.history, "meaning": text})
    start = jax.device_get(start)
    return {
        "format": FORMAT,
        "version": VERSION,
        "game": spec_of(game),
        "shape": planes.shape,
        "dtype": planes.dtype.name,
        "planes": parts,
        "actions": [game.move_name(action, start) for action in range(game.num_actions)],
        "before_chance": model.before_chance,
    }


def _to_stablehlo(forward: _Forward, planes: np.ndarray, description: str) -> bytes:
    shape = *jax.export.symbolic_shape("B"), *planes.shape[1:]
    export = jax.export.export(jax.jit(jax.vmap(forward)), platforms=("cpu", "cuda", "tpu"))
    exported = export(jax.ShapeDtypeStruct(shape, planes.dtype))
    return bytes(dataclasses.replace(exported, fun_name=description).serialize())
