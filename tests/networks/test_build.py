"""Users' own modules: their shapes, and their files."""

import functools

import flax.linen as nn
import jax
import pytest
from flax import nnx

import jaxgames
from jaxgames import UsageError, networks
from tests.own_parts import Normed, NormedNnx, WithHead
from tests.support import KEY, assert_same

ttt = jaxgames.make("tictactoe")


class Returns(nn.Module):
    heads: object

    @nn.compact
    def __call__(self, planes):
        return self.heads(nn.Dense(10)(planes.reshape(len(planes), -1)))


class Slashed(nn.Module):
    @nn.compact
    def __call__(self, planes):
        outputs = nn.WeightNorm(nn.Dense(10))(planes.reshape(len(planes), -1))
        return outputs[:, 1:], outputs[:, 0]


@pytest.mark.parametrize(
    ("heads", "message"),
    [
        (lambda x: x, r"should return \(logits, value\)"),
        (lambda x: (x, x[:, 0]), r"logits of shape \[B, 9\].* have shape \(2, 10\)"),
        (lambda x: (x[:, 1:], x[:, :1]), r"a value of shape \[B\].* has shape \(2, 1\)"),
        (lambda x: (x[:, 1:], x[:, 0], x), "further heads in a dict"),
        (lambda x: (x[:, 1:], x[:, 0], {"sum": x.sum()}), "the head 'sum'"),
    ],
)
def test_outputs_of_a_wrong_shape_are_named(heads, message):
    with pytest.raises(UsageError, match=message):
        networks.build(ttt, Returns(heads), KEY)


def test_what_is_no_module_or_no_setting_is_refused():
    with pytest.raises(UsageError, match="should be a Flax module"):
        networks.build(ttt, jaxgames.agent("random"), KEY)
    with pytest.raises(UsageError, match="did you mean 'channels'"):
        networks.build(ttt, "residual", KEY, chanels=4)
    with pytest.raises(UsageError, match=r"network\.heads is needed"):
        networks.build(ttt, Returns, KEY)


@pytest.mark.parametrize(
    ("module", "named"),
    [
        ("residual", None),
        (Normed(features=3), Normed),
        (Normed(features=3), "tests.own_parts.Normed"),
        (NormedNnx, NormedNnx),
        (NormedNnx(nnx.Rngs(0), features=3), NormedNnx(nnx.Rngs(1), features=3)),
        (WithHead(nn.sigmoid), WithHead(nn.sigmoid)),
        (functools.partial(NormedNnx, features=3), NormedNnx),
        (Slashed, Slashed),
    ],
    ids=[
        "built in",
        "class",
        "path",
        "nnx class",
        "nnx object",
        "a function in a field",
        "partial",
        "a slash in a name",
    ],
)
@pytest.mark.slow
def test_a_saved_model_loads_with_all_its_collections(module, named, tmp_path):
    model = jax.tree.map(lambda leaf: leaf + 0.125, networks.build(ttt, module, KEY))
    model.save(tmp_path / "model.npz")
    loaded, state = jaxgames.load(tmp_path / "model.npz", network=named), ttt.replay([4])
    assert_same(loaded.variables, model.variables)
    assert_same(loaded(ttt, KEY, state), model(ttt, KEY, state))
    with pytest.raises(UsageError, match="cannot play nogo"):
        loaded.adapt(jaxgames.make("nogo:size=3"))


def test_a_module_whose_fields_were_not_stored_is_not_guessed(tmp_path):
    networks.build(ttt, WithHead(nn.sigmoid), KEY).save(tmp_path / "model.npz")
    with pytest.raises(UsageError, match="give that module itself"):
        jaxgames.load(tmp_path / "model.npz", network=WithHead)
