"""Teaches the NoGo paper's network what a cheaper one has learnt. The same command resumes."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import cyclopts
import jax
import numpy as np
import optax
from flax import serialization
from jax import Array

import jaxgames
from experiments.distillation.pupil import LOGITS, VALUE, Scales, first_weights, loss, scaled
from experiments.distillation.teacher import GAME, Lesson, lesson
from jaxgames import networks, training

BATCH = 128
PLANES = "mover+opponent+last-move+colour"


class Stage(NamedTuple):
    """An iteration learns once from its `positions`, which are new."""

    iterations: int
    updates: int
    positions: Callable[[int], Lesson]
    learning_rate: float
    policy_weight: float
    hint_weight: Callable[[int], float]

    def optimizer(self) -> optax.GradientTransformation:
        """A dense layer's many inputs are all positive, so at the full rate its units would die."""
        section = training.Optimizer(
            kind="muon",
            learning_rate=self.learning_rate,
            updates=self.updates,
            horizon=self.iterations,
            final_fraction=0.01,
            weight_decay=0.02,
        )

        def is_dense(weights: Any) -> Any:
            return jax.tree.map_with_path(lambda path, _: "Dense" in str(path), weights)

        rule = optax.GradientTransformation(section.init, section.update)
        return optax.chain(rule, optax.masked(optax.scale(0.02), is_dense))

    def train(self, weights: Any, pupil: networks.Model, scales: Scales, checkpoint: Path) -> Any:
        """The weights after all iterations. It goes on from `checkpoint`, if that is there."""
        rule = self.optimizer()

        @jax.jit
        def update(weights: Any, moments: Any, batch: Lesson, hint_weight: Array) -> Any:
            gradients, errors = jax.grad(loss, has_aux=True)(
                weights, pupil, scales, batch, self.policy_weight, hint_weight
            )
            changes, moments = rule.update(gradients, moments, weights)
            return optax.apply_updates(weights, changes), moments, errors

        state = 0, weights, rule.init(weights)
        if checkpoint.exists():
            state = serialization.from_bytes(state, checkpoint.read_bytes())
        done, weights, moments = state
        for iteration in range(done + 1, self.iterations + 1):
            positions, history = self.positions(iteration), []
            hint_weight = np.float32(self.hint_weight(iteration))
            for chosen in np.resize(np.arange(len(positions.value)), (self.updates, BATCH)):
                batch = positions.take(chosen)
                weights, moments, errors = update(weights, moments, batch, hint_weight)
                history.append(errors)
            (partial := checkpoint.with_suffix(".part")).write_bytes(
                serialization.to_bytes((iteration, weights, moments))
            )
            partial.replace(checkpoint)
            means = (f"{name} {mean:.4f}" for name, mean in training.mean_metrics(history).items())
            print(f"{iteration}/{self.iterations}, errors:", ", ".join(means), flush=True)
        return weights


def mostly_late(positions: Lesson) -> Lesson:
    """Without half of the first 24 plies, in which the pupil errs least."""
    stones = positions.planes[..., :2].sum(axis=(1, 2, 3))
    return positions.take(np.flatnonzero((stones >= 24) | (np.arange(len(stones)) % 2 == 0)))


def main(
    teacher: str = "nogo9-v2",
    *,
    iterations: int = 440,
    soft_iterations: int = 150,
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
        soft_iterations: Those of a second stage, in which the teacher's policy is softened.
        games: Those of an iteration. The second stage plays a quarter more, and keeps fewer plies.
        hints: The first weight of what is learnt beyond policy and value. It falls to a tenth.
        sharpness: Multiplies the finished value before its tanh. Changing it needs no training.
        seed: For the weights and the games.
        out: A folder.
    """
    key, master = jax.random.key(seed), jaxgames.load(teacher)
    pupil, updates = (
        networks.build(GAME, "paper", key, features=PLANES),
        max(1, games * 68 // BATCH),
    )
    planes = master.planes(GAME, training.start(GAME, 1)).shape[-1]
    scales = Scales.fit(lesson(key, master, pupil, games), planes)

    def plain(iteration: int) -> Lesson:
        return lesson(jax.random.fold_in(key, iteration), master, pupil, games)

    def soft(iteration: int) -> Lesson:
        later_key = jax.random.fold_in(key, max(iterations, 1000) + iteration)
        return mostly_late(lesson(later_key, master, pupil, games * 5 // 4, (0.7, 4))).softened(3)

    out.mkdir(parents=True, exist_ok=True)
    teaching = zlib.crc32(serialization.to_bytes(master.weights))
    terms = f"{teaching:08x}-{iterations}-{games}-{hints}-{seed}"
    first = Stage(iterations, updates, plain, 0.004, 1, lambda n: hints * 0.1 ** (n / iterations))
    weights = first.train(first_weights(pupil, scales), pupil, scales, out / f"{terms}.msgpack")
    if soft_iterations:
        second = Stage(soft_iterations, updates, soft, 0.002, 2.5, lambda _: 0.15 * hints)
        checkpoint = out / f"{terms}-{soft_iterations}.msgpack"
        weights = second.train(scaled(weights, LOGITS, 0.5), pupil, scales, checkpoint)
    # The teacher's values are margins, and too small to be heeded by PUCT at c_puct 5.
    pupil.replace(weights=scaled(weights, VALUE, sharpness)["paper"]).save(out / "model.npz")


if __name__ == "__main__":
    cyclopts.run(main)
