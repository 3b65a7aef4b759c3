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
    planes = value.planes(game, repeat(game._start(), 3))
    forward = _for_any_batch(game, policy, value, planes[0])
    description = json.dumps(_description(game, value, planes[0]))
    convert = _to_onnx if path.suffix == ".onnx" else _to_stablehlo
    write_atomically(path, convert(forward, np.asarray(planes), description))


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


def _for_any_batch(game: Rules, policy: Model, value: Model, planes: Array) -> _Forward:
    """Traces one position and maps that over a batch, so that no module meets a symbolic size."""
    first = jax.eval_shape(policy.architecture.planes, game, game._start()).shape[-1]

    def one(planes: Array) -> tuple[Array, Array]:
        logits, values, _ = policy.apply(game, planes[None, ..., :first])
        values = values if value is policy else value.apply(game, planes[None]).value
        return logits[0], values[0]

    with jax.default_matmul_precision("highest"):  # and so none of the forms that suit XLA's CPU
        traced = jax.make_jaxpr(one)(planes)
    needed, _ = dce_jaxpr(traced.jaxpr, [True, True], instantiate=True)
    return jax.vmap(lambda planes: tuple(jax.core.eval_jaxpr(needed, traced.consts, planes)))


def _description(game: Rules, model: Model, planes: Array) -> dict[str, Any]:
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
    export = jax.export.export(jax.jit(forward), platforms=("cpu", "cuda", "tpu"))
    exported = export(jax.ShapeDtypeStruct(shape, planes.dtype))
    return bytes(dataclasses.replace(exported, fun_name=description).serialize())


def _to_onnx(forward: _Forward, planes: np.ndarray, description: str) -> bytes:
    try:
        import jax2onnx
        import onnxruntime
    except ImportError as error:
        raise UsageError(
            f'ONNX needs the extra onnx, as in pip install ".[onnx]": {error}'
        ) from None
    expected = forward(planes)  # type: ignore[arg-type]
    names = {"input_names": ["planes"], "output_names": ["logits", "value"]}
    try:
        like = jax.ShapeDtypeStruct(("B", *planes.shape[1:]), planes.dtype)
        graph = jax2onnx.to_onnx(forward, [like], model_name="jaxgames", **names)
        graph.metadata_props.add(key="jaxgames", value=description)
        content: bytes = graph.SerializeToString()
        session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
        for found, wanted in zip(session.run(None, {"planes": planes}), expected, strict=True):
            np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-3)
    except Exception as error:  # the converter raises many kinds, for an operation that it lacks
        cause = str(error).strip().partition("\n")[0]
        raise UsageError(
            f"jax2onnx cannot convert this network; .stablehlo can: {cause}"
        ) from error
    return content
