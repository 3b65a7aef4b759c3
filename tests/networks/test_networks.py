import jax
import numpy as np
import pytest
from scipy import signal

from jaxgames import UsageError, make, networks
from jaxgames.base.frozen import take
from jaxgames.evaluators.trained import describe_game
from jaxgames.networks.architecture import Architecture
from jaxgames.networks.model import Model
from tests.support import KEY, mixed_positions

nogo, ttt = make("nogo"), make("tictactoe")
PAPER = Architecture(kind="paper", features="mover+opponent+last-move+colour")


def noisy(architecture, game):
    rng, model = np.random.default_rng(0), networks.build(game, architecture, KEY)
    return jax.tree.map(lambda w: np.float32(w + 0.03 * rng.standard_normal(w.shape)), model)


def test_the_papers_planes():
    planes = np.asarray(PAPER.planes(nogo, nogo.replay([0, 1, 2])))
    assert [np.flatnonzero(planes[..., i]).tolist() for i in range(4)] == [[1], [0, 2], [2], []]
    assert planes.shape == (9, 9, 4)


def test_the_papers_network_equals_one_written_out_from_its_figure():
    model, x = noisy(PAPER, nogo), np.asarray(PAPER.planes(nogo, nogo.replay([0, 1, 40, 3])))
    (logits, value, _), weights = take(model.apply(nogo, x[None]), 0), model.weights

    def dense(name, x, shape):
        assert weights[name]["kernel"].shape == shape
        return x @ weights[name]["kernel"] + weights[name]["bias"]

    for layer, filters in enumerate((32, 64, 128)):
        kernel, bias = (weights[f"Conv_{layer}"][part] for part in ("kernel", "bias"))
        padded = np.pad(x, ((1, 1), (1, 1), (0, 0)))
        maps = [signal.correlate(padded, kernel[..., f], "valid") for f in range(filters)]
        x = np.maximum(np.concatenate(maps, -1) + bias, 0)
    heads = np.maximum(dense("Heads_0", x, (128, 6)), 0)
    hidden = np.maximum(dense("Dense_1", heads[..., 4:].ravel(), (162, 64)), 0)
    np.testing.assert_allclose(
        logits, dense("Dense_0", heads[..., :4].ravel(), (324, 81)), atol=1e-3
    )
    np.testing.assert_allclose(value, np.tanh(dense("Dense_2", hidden, (64, 1)))[0], atol=1e-3)
    assert len(weights) == 7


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
