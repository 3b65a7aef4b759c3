"""Positions from a teacher's games, with all that it makes of them."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import jaxgames
from jaxgames import networks, training

GAME = jaxgames.make("nogo")
PLIES = 76  # few games are longer


class Lesson(NamedTuple):
    """B positions. The pupil sees `planes` and `legal`; the rest is the teacher's."""

    planes: Array
    legal: Array
    policy: Array
    value: Array
    hints: Array  # [B, rows, columns, H]: its input planes, and then its heads' maps

    def take(self, places: np.ndarray) -> "Lesson":
        """Some of the positions."""
        return Lesson(*(column[places] for column in self))

    def softened(self, temperature: float) -> "Lesson":
        """With the policy at a temperature, which shows how it ranks the moves that it shuns."""
        weights = np.asarray(self.policy, float) ** (1 / temperature)
        policy: Any = weights / weights.sum(axis=1, keepdims=True)
        return self._replace(policy=policy.astype(np.float32))


@contextlib.contextmanager
def layer_outputs() -> Iterator[dict[str, Array]]:
    """What each layer returns within the block, by the layer's name."""
    outputs = {}

    def keep(call: Any, arguments: Any, options: Any, context: Any) -> Any:
        returned = call(*arguments, **options)
        if context.method_name == "__call__":
            outputs[context.module.name] = returned
        return returned

    with nn.intercept_methods(keep):
        yield outputs


def lesson(
    key: Array,
    teacher: networks.Model,
    pupil: networks.Model,
    games: int,
    heat: tuple[float, float] = (0.5, 2.5),
) -> Lesson:
    """The positions of some games that the teacher's policy plays, shuffled, on the host.

    Each side draws its own temperature from the range `heat`, so that many games are one-sided.
    """
    heat_key, play_key = jax.random.split(key)
    low, high = np.log(heat)
    temperatures = jnp.exp(jax.random.uniform(heat_key, (2, games), jnp.float32, low, high))
    states, plies = training.start(GAME, games), []
    for ply, key in enumerate(jax.random.split(play_key, PLIES)):
        states, seen = _move(key, teacher, pupil, states, temperatures[ply % 2])
        plies.append(seen)
    whole = jax.tree.map(lambda *parts: np.concatenate(parts), *plies)
    random = np.random.default_rng(np.asarray(jax.random.key_data(play_key)))
    order = random.permutation(np.flatnonzero(whole.legal.any(axis=1)))
    return whole.take(order)


@jax.jit
def _move(
    key: Array, teacher: networks.Model, pupil: networks.Model, states: Any, temperatures: Array
) -> tuple[Any, Lesson]:
    planes, legal = teacher.planes(GAME, states), jax.vmap(GAME.legal)(states)
    with layer_outputs() as layers:
        logits, value, _ = teacher.apply(GAME, planes)
    logits = jnp.where(legal, logits, -1e4)
    actions = jax.random.categorical(key, logits / temperatures[:, None])
    hints = jnp.concatenate([planes, layers["Heads_0"]], axis=-1)
    seen = Lesson(pupil.planes(GAME, states), legal, jax.nn.softmax(logits), value, hints)
    return jax.vmap(GAME.step)(states, actions), seen
