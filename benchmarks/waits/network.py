"""A residual network's calls from Python, beside its trunk in OpenVINO, both in float32."""

import functools
import importlib.util
import itertools
import statistics
import timeit
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

import jaxgames
from benchmarks.timing import print_row, repeat

_BLOCKS = 4


def main(only: str) -> None:
    """Prints the microseconds for each position. Ours have the heads, and the peer's have none."""
    game = jaxgames.make("nogo")
    print_row("Channels", "Positions", "Ours", "OpenVINO", "Times as long", is_header=True)
    for channels, batch in itertools.product((32, 64), (1, 8, 128)):
        key = jax.random.key(0)
        model = jaxgames.networks.build(game, "residual", key, channels=channels, blocks=_BLOCKS)
        planes = model.planes(game, repeat(game.init(), batch))
        calls = [_ours(game, model, planes)]
        if importlib.util.find_spec("openvino"):
            calls.append(_openvino(model.weights, np.asarray(planes)))
        ours, *peer = (seconds / batch * 1e6 for seconds in _in_turns(calls))
        beside = (f"{peer[0]:.0f}", f"{ours / peer[0]:.2f}") if peer else ("", "")
        print_row(channels, batch, f"{ours:.0f}", *beside)


def _ours(game: jaxgames.Rules, model: Any, planes: jax.Array) -> Callable[[], Any]:
    apply = jax.jit(lambda planes: model.apply(game, planes)[:2])
    return lambda: jax.block_until_ready(apply(planes))


def _openvino(weights: Any, planes: np.ndarray) -> Callable[[], Any]:
    import openvino
    from openvino import opset13 as ops

    def convolved(features: Any, number: int) -> Any:
        layer, ones = jax.device_get(weights[f"Conv_{number}"]), [[1, 1]] * 4
        kernel = np.ascontiguousarray(layer["kernel"].transpose(3, 2, 0, 1))
        return ops.add(
            ops.convolution(features, kernel, *ones), layer["bias"][:, None, None].copy()
        )

    planes = np.ascontiguousarray(planes.transpose(0, 3, 1, 2))
    parameter = ops.parameter(planes.shape, np.float32)
    features = ops.relu(convolved(parameter, 0))
    for block in range(_BLOCKS):
        inner = ops.relu(convolved(features, 2 * block + 1))
        features = ops.relu(ops.add(features, convolved(inner, 2 * block + 2)))
    trunk, hints = openvino.Model([features], [parameter]), {"INFERENCE_PRECISION_HINT": "f32"}
    return functools.partial(openvino.Core().compile_model(trunk, "CPU", hints), planes)


def _in_turns(calls: list[Callable[[], Any]]) -> list[float]:
    """Returns each call's median seconds, from rounds in which they take turns."""
    rounds = [[timeit.timeit(call, number=30) / 30 for call in calls] for _ in range(9)]
    return [statistics.median(each) for each in zip(*rounds, strict=True)]
