"""The pupil's first weights, and its loss."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from experiments.distillation.teacher import GAME, Lesson, layer_outputs
from jaxgames import networks

LOGITS, VALUE = "Dense_0", "Dense_2"  # the last layer of each head


class Scales(NamedTuple):
    """How the teacher's hints are spread, and how its value is made of them."""

    mean: Array
    spread: Array
    shares: Array  # [H]: with these weights, a point's hints are its share of the value
    share_spread: Array
    offset: Array

    @classmethod
    def fit(cls, sample: Lesson, planes: int) -> Self:
        """Before its tanh, the value is nearly linear in the sums of the heads' maps."""
        mean, spread = sample.hints.mean(axis=(0, 1, 2)), sample.hints.std(axis=(0, 1, 2)) + 0.05
        hints = (sample.hints - mean) / spread
        sums = np.c_[hints[..., planes:].sum(axis=(1, 2)), np.ones(len(hints))]
        *weights, offset = np.linalg.lstsq(sums, np.arctanh(0.99 * sample.value))[0]
        shares = np.r_[np.zeros(planes), weights]
        return cls(*map(np.float32, (mean, spread, shares, (hints @ shares).std(), offset)))


def first_weights(pupil: networks.Model, scales: Scales) -> dict[str, Any]:
    """The dense layers start as what they would be slow to learn: all points count alike."""
    paper = jax.tree.map(np.array, pupil.weights)
    policy, hidden, value = (paper[f"Dense_{number}"] for number in range(3))
    policy["kernel"] = np.kron(np.eye(GAME.num_points), [[1], [1], [-1], [-1]])
    # Two units carry the sum of the first filter less the second, one for each sign.
    sums = np.tile([[1, -1], [-1, 1]], (GAME.num_points, 1))
    hidden["kernel"][:, :2] = scales.share_spread * sums
    hidden["bias"][:2] = scales.offset, -scales.offset
    hidden["kernel"][:, 2:] *= 0.1
    value["kernel"][:2, 0] = 1, -1
    hints = len(scales.mean)
    reader = {"kernel": np.zeros((len(paper["Conv_2"]["bias"]), hints)), "bias": np.zeros(hints)}
    return jax.tree.map(jnp.float32, {"paper": paper, "hints": reader})


def loss(
    weights: Any,
    pupil: networks.Model,
    scales: Scales,
    batch: Lesson,
    policy_weight: float,
    hint_weight: Array,
) -> tuple[Array, dict[str, Array]]:
    """The teacher's policy and value, each point's share of that value, and the hints."""
    with layer_outputs() as layers:
        logits, value, _ = pupil.replace(weights=weights["paper"]).apply(GAME, batch.planes)
    trunk, maps = jax.nn.relu(layers["Conv_2"]), jax.nn.relu(layers["Heads_0"])
    hints = (batch.hints - scales.mean) / scales.spread
    guesses = trunk @ weights["hints"]["kernel"] + weights["hints"]["bias"]
    shares = hints @ scales.shares / scales.share_spread
    policy = optax.softmax_cross_entropy(jnp.where(batch.legal, logits, -1e4), batch.policy)
    errors = {
        "policy": (policy - jax.scipy.special.entr(batch.policy).sum(axis=1)).mean(),
        "value": ((value - batch.value) ** 2).mean(),
        "shares": ((maps[..., 4] - maps[..., 5] - shares) ** 2).mean(),
        "hints": ((guesses - hints) ** 2).mean(),
    }
    guidance = hint_weight * (6 * errors["shares"] + 10 * errors["hints"])
    return policy_weight * errors["policy"] + 16 * errors["value"] + guidance, errors


def scaled(weights: dict[str, Any], layer: str, factor: float) -> dict[str, Any]:
    """With the output of one of the paper's layers multiplied."""
    paper = weights["paper"]
    return weights | {"paper": paper | {layer: jax.tree.map(lambda x: factor * x, paper[layer])}}
