"""Whether rules, search and an update give here what they give on a CPU.

Run as a program, this writes the CPU's answers to the file that it is given.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import optax

import jaxgames
from jaxgames import evaluators, networks, training

_GAMES = 64
# The largest share of games that may differ. Rounding can turn a near tie in a search.
_MAY_DIFFER = {"rules": 0.0, "search": 0.05}
_UPDATE_TOLERANCE = 1e-3


def check() -> Iterator[dict[str, Any]]:
    """A row for each check. The CPU works meanwhile, in a process of its own."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "answers.npz")
        command = [sys.executable, "-m", __name__, str(file)]
        with subprocess.Popen(command, env=os.environ | {"JAX_PLATFORMS": "cpu"}) as cpu:
            # Even on a CPU, take the paths that are written for accelerators.
            with mock.patch.object(jax, "default_backend", lambda: "gpu"):
                own = answers()
            jax.clear_caches()
        if cpu.returncode:
            raise subprocess.CalledProcessError(cpu.returncode, command)
        with np.load(file) as expected:
            yield from (compare(name, own[name], expected[name]) for name in own)


def compare(name: str, own: np.ndarray, expected: np.ndarray) -> dict[str, Any]:
    """Games [B, ...] by the share that differ, and an update by its relative error."""
    if (most := _MAY_DIFFER.get(name.partition(":")[0])) is None:
        most, error = _UPDATE_TOLERANCE, np.linalg.norm(own - expected) / np.linalg.norm(expected)
    else:
        error = (own != expected).reshape(len(own), -1).any(axis=1).mean()
    return {"check": name, "difference": float(error), "limit": most, "agrees": bool(error <= most)}


def answers() -> dict[str, np.ndarray]:
    """What this process's default device computes."""
    found, key = {}, jax.random.key(0)
    # On 3x3, superko often decides what is legal.
    for name, moves in ("othello", 70), ("nogo", 80), ("go", 160), ("go:size=3", 100):
        found[f"rules: {name}"] = _random_games(jaxgames.make(name), key, moves)
    for name, spec in ("othello", "gumbel"), ("go:size=3", "puct"):
        game, agent = (
            jaxgames.make(name),
            jaxgames.agent(spec, model=evaluators.Hashed(), simulations=48),
        )
        states = training.sample_openings(game, jaxgames.agent("random"), key, _GAMES, 16)
        found[f"search: {spec}, {name}"] = agent.search(game, key, states).children_visits[:, 0]
    with jax.default_matmul_precision("highest"):  # a GPU would round products to ten bits
        found["update"] = _change_of_weights(jaxgames.make("othello"), key)
    return jax.device_get(found)


@jax.jit(static_argnames="moves")
def _random_games(game: jaxgames.Game, key: jax.Array, moves: int) -> jax.Array:
    """Each game's masks, planes and results, with moves that integers alone decide."""

    def move(state: jaxgames.State, key: jax.Array) -> tuple[jaxgames.State, jax.Array]:
        lots = jax.random.bits(key, (game.num_actions,), jnp.uint32) | 1
        after = game.step(state, jnp.argmax(lots * game.legal(state)))
        seen = game.legal(after), game.observe(after).ravel(), jnp.sign(game.margin(after))[None]
        state = jax.tree.map(lambda new, old: jnp.where(after.over, new, old), game.init(), after)
        return state, jnp.concatenate(seen).astype(jnp.int8)

    keys = jax.random.split(key, (_GAMES, moves))
    return jax.vmap(lambda keys: jax.lax.scan(move, game.init(), keys)[1])(keys)


def _change_of_weights(game: jaxgames.Game, key: jax.Array) -> jax.Array:
    model = networks.build(game, "batchnorm", key, channels=16, blocks=2)
    states = training.sample_openings(game, jaxgames.agent("random"), key, _GAMES, 16)
    legal, value = jax.vmap(game.legal)(states), np.linspace(-1, 1, _GAMES, dtype=np.float32)
    policy = legal / legal.sum(axis=1, keepdims=True)
    examples = training.Examples(states=states, policy=policy, value=value, has_value=value < 2)
    batch = training.make_batch(game, model, key, examples)
    after, _ = training.gradient_step(training.TrainState.create(model, optax.sgd(1.0)), key, batch)
    pairs = zip(jax.tree.leaves(after.model.weights), jax.tree.leaves(model.weights), strict=True)
    return np.concatenate([np.subtract(new, old).ravel() for new, old in pairs])


if __name__ == "__main__":
    np.savez(sys.argv[1], **answers())
