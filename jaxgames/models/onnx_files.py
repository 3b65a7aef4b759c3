"""Converts a network to ONNX by jax2onnx, and checks the result in onnxruntime."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxgames.base.errors import UsageError

_INPUTS, _OUTPUTS = ["planes"], ["logits", "value"]
_ONLY_FATAL = 4


def to_onnx(forward: Callable[..., Any], planes: np.ndarray, description: str) -> bytes:
    """Returns a file for any batch, given the function of one position and a batch to try."""
    try:
        import jax2onnx
        import onnxruntime
    except ImportError as error:
        raise UsageError(
            f'ONNX needs the extra onnx, as in pip install ".[onnx]": {error}'
        ) from None
    expected, quiet = jax.jit(jax.vmap(forward))(planes), onnxruntime.RunOptions()
    quiet.log_severity_level = _ONLY_FATAL
    for convert in _batched, _looped:
        try:
            model = convert(jax2onnx.to_onnx, forward, planes)
            model.metadata_props.add(key="jaxgames", value=description)
            content: bytes = model.SerializeToString()
            session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
            heads = session.run(_OUTPUTS, {"planes": planes}, quiet)
            for found, wanted in zip(heads, expected, strict=True):
                np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-3)
            return content
        except Exception as error:  # the converter raises many kinds, for what it lacks
            cause = str(error).strip().partition("\n")[0]
    raise UsageError(f"jax2onnx cannot convert this network, but .stablehlo can hold it: {cause}")


def _batched(convert: Callable[..., Any], forward: Callable[..., Any], planes: np.ndarray) -> Any:
    like = jax.ShapeDtypeStruct(("B", *planes.shape[1:]), planes.dtype)
    return convert(jax.vmap(forward), [like], input_names=_INPUTS, output_names=_OUTPUTS)


def _looped(convert: Callable[..., Any], forward: Callable[..., Any], planes: np.ndarray) -> Any:
    """Takes the positions one by one, since the converter pads only at fixed sizes."""
    from onnx import helper

    model = convert(forward, [jax.ShapeDtypeStruct(planes.shape[1:], planes.dtype)])

    def batches(names: list[str], singles: Any) -> list[Any]:
        tensors = (each.type.tensor_type for each in singles)
        return [
            helper.make_tensor_value_info(
                n, t.elem_type, ["B", *(d.dim_value for d in t.shape.dim)]
            )
            for n, t in zip(names, tensors, strict=True)
        ]

    scan = helper.make_node("Scan", _INPUTS, _OUTPUTS, body=model.graph, num_scan_inputs=1)
    ends = batches(_INPUTS, model.graph.input), batches(_OUTPUTS, model.graph.output)
    model.graph.CopyFrom(helper.make_graph([scan], "jaxgames", *ends))
    return model
