"""Teaches the NoGo paper's network what a cheaper one has learnt. The same command resumes."""

import zlib
from pathlib import Path
from typing import Any, NamedTuple, Self

import cyclopts
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import serialization
from jax import Array

import jaxgames
from experiments.distillation.teacher import GAME, Lesson, layer_outputs, lesson
from jaxgames import networks, training

BATCH = 128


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
    weights: Any, pupil: networks.Model, scales: Scales, batch: Lesson, hint_weight: Array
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
    return errors["policy"] + 16 * errors["value"] + guidance, errors


def optimizer(iterations: int, updates: int) -> optax.GradientTransformation:
    """A dense layer's many inputs are all positive, so at the full rate its units would die."""
    section = training.Optimizer(
        kind="muon",
        learning_rate=0.004,
        updates=updates,
        horizon=iterations,
        final_fraction=0.01,
        weight_decay=0.02,
    )

    def is_dense(weights: Any) -> Any:
        return jax.tree.map_with_path(lambda path, _: "Dense" in str(path), weights)

    rule = optax.GradientTransformation(section.init, section.update)
    return optax.chain(rule, optax.masked(optax.scale(0.02), is_dense))


def sharpened(paper: dict[str, Any], factor: float) -> dict[str, Any]:
    """The teacher's values are margins, and too small to be heeded by PUCT at c_puct 5."""
    return paper | {"Dense_2": jax.tree.map(lambda weights: factor * weights, paper["Dense_2"])}


def main(
    teacher: str = "nogo9-v2",
    *,
    iterations: int = 440,
    games: int = 128,
    hints: float = 1.0,
    sharpness: float = 1.5,
    seed: int = 0,
    out: Path = Path("runs/distillation"),
) -> None:
    """Writes the pupil as model.npz.

    Args:
        teacher: A NoGo model of the kind batchnorm.
        iterations: Each learns once from the positions of some new games.
        games: Those of an iteration.
        hints: The first weight of what is learnt beyond policy and value. It falls to a tenth.
        sharpness: Multiplies the finished value before its tanh. Changing it needs no training.
        seed: For the weights and the games.
        out: A folder.
    """
    key, master = jax.random.key(seed), jaxgames.load(teacher)
    pupil, updates = networks.build(GAME, "paper", key), max(1, games * 68 // BATCH)
    planes = master.planes(GAME, training.start(GAME, 1)).shape[-1]
    scales = Scales.fit(lesson(key, master, pupil, games), planes)
    rule, weights = optimizer(iterations, updates), first_weights(pupil, scales)

    @jax.jit
    def update(weights: Any, moments: Any, batch: Lesson, hint_weight: Array) -> Any:
        gradients, errors = jax.grad(loss, has_aux=True)(weights, pupil, scales, batch, hint_weight)
        changes, moments = rule.update(gradients, moments, weights)
        return optax.apply_updates(weights, changes), moments, errors

    state = 0, weights, rule.init(weights)
    teaching = zlib.crc32(serialization.to_bytes(master.weights))
    terms = f"{teaching:08x}-{iterations}-{games}-{hints}-{seed}"
    if (checkpoint := out / f"{terms}.msgpack").exists():
        state = serialization.from_bytes(state, checkpoint.read_bytes())
    done, weights, moments = state
    out.mkdir(parents=True, exist_ok=True)
    for iteration in range(done + 1, iterations + 1):
        positions = lesson(jax.random.fold_in(key, iteration), master, pupil, games)
        hint_weight, history = np.float32(hints * 0.1 ** (iteration / iterations)), []
        for chosen in np.resize(np.arange(len(positions.value)), (updates, BATCH)):
            batch = Lesson(*(column[chosen] for column in positions))
            weights, moments, errors = update(weights, moments, batch, hint_weight)
            history.append(errors)
        (partial := checkpoint.with_suffix(".part")).write_bytes(
            serialization.to_bytes((iteration, weights, moments))
        )
        partial.replace(checkpoint)
        means = (f"{name} {error:.4f}" for name, error in training.mean_metrics(history).items())
        print(f"{iteration}/{iterations}, errors:", ", ".join(means), flush=True)
    pupil.replace(weights=sharpened(weights["paper"], sharpness)).save(out / "model.npz")


if __name__ == "__main__":
    cyclopts.run(main)
