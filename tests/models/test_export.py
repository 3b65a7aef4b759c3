import json

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import pytest

import jaxgames
from experiments.examples.transformer import Transformer
from jaxgames import UsageError, export_network, make, networks
from jaxgames.base.frozen import repeat
from jaxgames.cli.main import main
from jaxgames.models.loading import shipped_models
from tests.own_parts import Normed, NormedNnx
from tests.support import KEY, mixed_positions

ttt = make("tictactoe")
NETWORKS = sorted(shipped_models().keys() - {"othello8-fitted", "othello8-patterns"})
PARTS = [f"go9#{role}" for role in ("reinforce", "rollout", "linear")]


class Padded(nn.Module):
    @nn.compact
    def __call__(self, planes):
        padded = jnp.pad(planes, [(0, 0), (1, 1), (1, 1), (0, 0)])
        maps = nn.Conv(4, (3, 3), padding="VALID")(padded)
        units = nn.Dense(10)(maps.reshape(maps.shape[0], -1))
        return units[:, :9], nn.tanh(units[:, 9])


def opened(path):
    """The file's function, and what it says of itself."""
    if path.suffix == ".stablehlo":
        exported = jax.export.deserialize(bytearray(path.read_bytes()))
        return exported.call, json.loads(exported.fun_name)
    session = onnxruntime.InferenceSession(path)
    about = json.loads(session.get_modelmeta().custom_metadata_map["jaxgames"])
    return lambda planes: session.run(["logits", "value"], {"planes": planes}), about


def check(path, game, model, states):
    forward, about = opened(path)
    reader = getattr(model, "_valuer", model)
    planes = np.asarray(jax.jit(reader.planes)(game, states))
    expected = jax.jit(model.batch)(game, repeat(KEY, len(planes)), states)
    for size in 1, 2, len(planes):
        for found, wanted in zip(forward(planes[:size]), expected, strict=True):
            np.testing.assert_allclose(found, wanted[:size], rtol=2e-3, atol=2e-3)
    assert sum(part["planes"] for part in about["planes"]) == planes.shape[-1]
    assert len(about["actions"]) == game.num_actions
    return about


@pytest.mark.parametrize(
    ("module", "suffix"),
    [
        (Normed, ".onnx"),
        ("batchnorm", ".stablehlo"),
        *(
            pytest.param(m, ".onnx", marks=pytest.mark.slow)
            for m in (NormedNnx, Transformer, Padded, "muzero", "isotropic")
        ),
    ],
)
def test_a_file_gives_our_outputs_at_any_batch_size(module, suffix, tmp_path):
    model, random = networks.build(ttt, module, KEY), np.random.default_rng(0)
    shaken = jax.tree.map(lambda w: w + np.float32(random.normal(0, 0.1, w.shape)), model.weights)
    export_network(model := model.replace(weights=shaken), path := tmp_path / f"a{suffix}")
    about = check(path, ttt, model, mixed_positions(ttt, 7))
    assert make(about["game"]).title == ttt.title and about["actions"][:2] == ["a1", "b1"]


@pytest.mark.slow
@pytest.mark.parametrize("name", NETWORKS + PARTS)
def test_every_shipped_network_does(name, tmp_path):
    path = tmp_path / "a.onnx"
    assert main(["export", name, "--out", str(path)]) == 0
    model = jaxgames.load(name)
    game = model.adapt(make(opened(path)[1]["game"]))
    check(path, game, model, jaxgames.random_openings(game, KEY, 5, 6))


def test_a_table_and_a_strangers_file_are_refused(tmp_path):
    (path := tmp_path / "mine.onnx").write_text("mine")
    with pytest.raises(UsageError, match="is not an export of ours"):
        export_network("nogo9", path)
    with pytest.raises(UsageError, match="only a network"):
        export_network("othello8-patterns", tmp_path / "new.onnx")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine"]
