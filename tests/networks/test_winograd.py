import jax
import numpy as np
import pytest
from scipy import signal

from jaxgames import make, networks
from jaxgames.networks.flops import evaluation_flops
from tests.support import KEY


class OneLayer(networks.Network):
    def setup(self):
        self.layer = self.conv(3, 3)

    def __call__(self, features):
        return self.layer(features)


def layer_and_input(rows, columns, channels=32, dtype="float32"):
    rng = np.random.default_rng(rows)
    kernel = np.float32(rng.normal(size=(3, 3, channels, 3)) / 17)
    features = np.float32(rng.normal(size=(2, rows, columns, channels)))

    def layer(kernel, features):
        weights = {"layer": {"kernel": kernel, "bias": np.zeros(3, np.float32)}}
        return OneLayer(1, 1, 1, dtype).apply({"params": weights}, features)

    return layer, kernel, features


def convolutions(layer, *inputs):
    return str(jax.make_jaxpr(layer)(*inputs)).count("conv_general_dilated")


@pytest.mark.parametrize("shape", [(6, 7), (7, 6), (8, 8), (9, 1), (19, 4)], ids=str)
def test_it_equals_scipys_correlation_whatever_rows_are_left_over(shape):
    layer, kernel, features = layer_and_input(*shape)
    assert convolutions(layer, kernel, features) == 5
    padded = np.pad(np.float64(features[1]), ((1, 1), (1, 1), (0, 0)))
    maps = [signal.correlate(padded, kernel[..., f], "valid") for f in range(3)]
    found = jax.jit(layer)(kernel, features)[1]
    np.testing.assert_allclose(found, np.concatenate(maps, axis=-1), atol=2e-5)


def test_a_stated_precision_gets_the_plain_way_and_the_same_gradients():
    layer, *inputs = layer_and_input(8, 5)
    gradients = jax.jit(jax.grad(lambda *inputs: (layer(*inputs) ** 2).mean(), (0, 1)))
    found = gradients(*inputs)
    with jax.default_matmul_precision("highest"):
        assert convolutions(layer, *inputs) == 1
        for ours, plain in zip(found, gradients(*inputs), strict=True):
            np.testing.assert_allclose(ours, plain, atol=1e-5)


def test_bfloat16_and_accelerators_get_the_plain_way(monkeypatch):
    assert convolutions(*layer_and_input(9, 9, dtype="bfloat16")) == 1
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert convolutions(*layer_and_input(9, 9)) == 1


def test_flops_are_those_of_the_plain_way():
    game = make("nogo")
    pairs = 25**2  # of a point and a tap of the kernel, where both are on the board
    products = 2 * pairs * (4 * 32 + 32 * 64 + 64 * 128)
    model = networks.build(game, "paper", KEY, features="mover+opponent+last-move+colour")
    assert evaluation_flops(game, model) == pytest.approx(products, rel=0.03)
