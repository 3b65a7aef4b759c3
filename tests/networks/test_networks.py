import jax
import numpy as np
import pytest
from scipy import signal

from jaxgames import UsageError, load, make, networks
from jaxgames.base.frozen import take
from jaxgames.evaluators.trained import describe_game
from jaxgames.networks.architecture import Architecture
from jaxgames.networks.isotropic import IsotropicConv
from jaxgames.networks.model import Model
from tests.support import KEY, mixed_positions

nogo, ttt = make("nogo"), make("tictactoe")
PAPER = Architecture(kind="paper", features="mover+opponent+legal")


def noisy(architecture, game):
    rng, model = np.random.default_rng(0), networks.build(game, architecture, KEY)
    return jax.tree.map(lambda w: np.float32(w + 0.03 * rng.standard_normal(w.shape)), model)


def marked(planes):
    return [np.flatnonzero(plane).tolist() for plane in np.moveaxis(planes, -1, 0)]


def test_planes_by_name():
    network = Architecture(features="mover+opponent+last-move+colour")
    assert marked(network.planes(nogo, nogo.replay([0, 1, 2]))) == [[1], [0, 2], [2], []]


def test_the_papers_planes_show_where_each_side_may_play():
    # Black has 1 and 9, which shut White out of the corner, 0.
    white, black, whites_points, blacks_points = marked(PAPER.planes(nogo, nogo.replay([1, 80, 9])))
    assert (white, black) == ([80], [1, 9])
    assert set(range(81)) - set(blacks_points) == {1, 9, 80}
    assert set(range(81)) - set(whites_points) == {0, 1, 9, 80}


def folded(weights):
    """Moves the constants of centred heads into the weights and biases of plain ones."""

    def layer(name, before, centre, gain, shift):
        kernel, bias = before * weights[name]["kernel"], weights[name]["bias"]
        return {"kernel": gain * kernel, "bias": gain * (bias - centre * kernel.sum(0)) + shift}

    return weights | {
        "Heads_0": layer("Heads_0", 1, 0, 0.3, 1),
        "Dense_0": layer("Dense_0", 0.3, 1, 1, 0),
        "Dense_1": layer("Dense_1", 1, 1, 0.3, 1),
        "Dense_2": layer("Dense_2", 1, 1, 0.1, 0),
    }


def as_in_its_figure(weights, x):
    """Runs the paper's network in NumPy, and holds each layer to the paper's shape."""

    def dense(name, x, shape):
        assert weights[name]["kernel"].shape == shape
        return x @ weights[name]["kernel"] + weights[name]["bias"]

    assert len(weights) == 7 and all(each.keys() == {"kernel", "bias"} for each in weights.values())
    for layer, shape in enumerate([(4, 32), (32, 64), (64, 128)]):
        kernel, bias = (weights[f"Conv_{layer}"][part] for part in ("kernel", "bias"))
        assert kernel.shape == (3, 3, *shape)
        padded = np.pad(x, ((1, 1), (1, 1), (0, 0)))
        maps = [signal.correlate(padded, kernel[..., f], "valid") for f in range(shape[1])]
        x = np.maximum(np.concatenate(maps, -1) + bias, 0)
    heads = np.maximum(dense("Heads_0", x, (128, 6)), 0)
    hidden = np.maximum(dense("Dense_1", heads[..., 4:].ravel(), (162, 64)), 0)
    value = np.tanh(dense("Dense_2", hidden, (64, 1)))[0]
    return dense("Dense_0", heads[..., :4].ravel(), (324, 81)), value


@pytest.mark.parametrize("source", ["plain", "centred", "nogo9-paper", "nogo9-paper-selfplay"])
def test_the_papers_network_equals_one_written_out_from_its_figure(source):
    network = PAPER.replace(centred_heads=source == "centred")
    model = load(source) if "nogo9" in source else noisy(network, nogo)
    x = np.asarray(model.architecture.planes(nogo, nogo.replay([0, 1, 40, 3])))
    logits, value, extras = take(model.apply(nogo, x[None]), 0)
    weights = jax.device_get(model.weights)
    expected = as_in_its_figure(folded(weights) if model.architecture.centred_heads else weights, x)
    np.testing.assert_allclose(logits, expected[0], atol=1e-3)
    np.testing.assert_allclose(value, expected[1], atol=1e-3)
    assert not extras and model.collections is None


@pytest.mark.slow
def test_bfloat16_computes_nearly_the_same_from_float32_weights():
    game, full, half = make("othello", size=4), Architecture(), Architecture(dtype="bfloat16")
    assert {leaf.dtype.name for leaf in jax.tree.leaves(networks.build(game, half, KEY))} == {
        "float32"
    }
    model, state = noisy(full, game), game.init()
    exact, _ = model(game, KEY, state)
    rough, value = model.replace(architecture=half)(game, KEY, state)
    assert rough.shape == (17,) and rough.dtype == value.dtype == np.float32
    assert 0 < np.abs(exact - rough).max() < 0.1


def test_a_batch_gives_what_single_positions_do():
    model = noisy(Architecture(), ttt)
    states = mixed_positions(ttt, 4)
    together = take(model.batch(ttt, jax.random.split(KEY, 4), states), 2)
    for alone, in_batch in zip(model(ttt, KEY, take(states, 2)), together, strict=True):
        np.testing.assert_allclose(alone, in_batch, atol=1e-5)


def test_history_planes_show_earlier_boards_from_the_movers_side():
    architecture = Architecture(history=1)
    game = architecture.adapt(ttt)
    planes = np.asarray(architecture.planes(game, game.replay([0, 1, 2])))
    assert [np.flatnonzero(planes[..., i]).tolist() for i in (-2, -1)] == [[1], [0]]
    with pytest.raises(UsageError, match="history=1"):
        architecture.planes(ttt, ttt.init())


def test_a_model_knows_its_game():
    model = Model(
        architecture=Architecture(), weights={}, trained_on=describe_game(make("go", komi=6.1))
    )
    for other in "nogo", "go:size=13":
        with pytest.raises(UsageError, match="trained on go:size=9, and cannot play"):
            model.adapt(make(other))
    with pytest.warns(UserWarning, match=r"komi=6\.1, not 7\.5"):
        model.adapt(make("go"))
    with pytest.warns(UserWarning, match="ko=positional, not simple"):
        model.adapt(make("go", komi=6.1, ko="simple"))
    with pytest.raises(UsageError, match="connect=5, not 4"):
        model.replace(trained_on=describe_game(make("gomoku"))).adapt(make("gomoku", connect=4))


def test_an_isotropic_network_turns_with_its_planes_as_a_plain_one_does_not():
    game, planes = make("go", size=5), np.random.default_rng(0).normal(size=(5, 5, 2))
    images = np.float32([planes, np.rot90(planes), planes.swapaxes(0, 1)])
    for kind in "isotropic", "batchnorm":
        network = Architecture(kind=kind, channels=8, blocks=1, features="mover+opponent")
        logits, values, _ = jax.jit(Model.apply)(noisy(network, game), game, images)
        first, turned, reflected = np.reshape(logits[:, :25], (3, 5, 5))
        gaps = turned - np.rot90(first), reflected - first.T, np.ptp(values), np.ptp(logits[:, 25])
        assert all((np.abs(gap).max() < 1e-5) == (kind == "isotropic") for gap in gaps)


def test_an_isotropic_layer_is_a_convolution_with_a_round_kernel():
    layer, x = IsotropicConv(1, 2.0, True, np.float32), np.random.default_rng(0).normal(size=(4, 6))
    variables = layer.init(KEY, x[None, ..., None])
    centre, side, corner = variables["params"]["kernel"].ravel() * np.array([1, 0.5, 0.5])
    kernel = [[corner, side, corner], [side, centre, side], [corner, side, corner]]
    found = layer.apply(variables, x[None, ..., None])[0, ..., 0]
    np.testing.assert_allclose(found, signal.correlate(x, kernel, "same"), atol=1e-5)
