"""How far the value networks and the rollouts are from a position's true value."""

import sys
from pathlib import Path
from typing import Any

import cyclopts
import jax
import numpy as np

import jaxgames
from experiments.study import mean_interval, write_csv
from jaxgames import evaluators, training

HERE = Path(__file__).parent
POSITIONS, LAST_PLY, GAMES, ROLLOUTS = 256, 50, 8, 32
_WIDTH = 64


def main(*models: str) -> None:
    """Writes values.csv, for the value networks of `models` and the policies of the first."""
    models = models or ("go9", "go9-v2")
    bundles: list[Any] = [jaxgames.load(model) for model in models]
    game = bundles[0].adapt(jaxgames.make("go", size=9, komi=7.5))
    supervised, reinforced = (
        jaxgames.agent("policy:sensible=true,temperature=1", model=bundles[0].member(role))
        for role in ("supervised", "reinforce")
    )
    keys = iter(jax.random.split(jax.random.key(0), 2 + ROLLOUTS))
    states = training.sample_openings(game, supervised, next(keys), POSITIONS, LAST_PLY)
    results = _results(game, reinforced, next(keys), states)
    truth, noise = results.mean(axis=0), results.var(axis=0, ddof=1)

    def judge(evaluator: Any, key: jax.Array) -> np.ndarray:
        return np.asarray(_values(evaluator, game, jax.random.split(key, POSITIONS), states))

    fast = evaluators.GuidedRollout(policy=bundles[0].member("rollout"))
    rollouts = np.array([judge(fast, key) for key in keys])
    guesses = {"always 0": 0 * truth, "one rollout": rollouts[0]}
    guesses[f"{ROLLOUTS} rollouts"] = rollouts.mean(axis=0)
    for name, bundle in zip(models, bundles, strict=True):
        value = guesses[f"value of {name}"] = judge(bundle.member("value"), jax.random.key(0))
        guesses[f"value of {name} and {ROLLOUTS} rollouts"] = (value + rollouts.mean(axis=0)) / 2
    # The truth is itself a mean of a few games, whose variance is taken off.
    errors = {name: (guess - truth) ** 2 - noise / GAMES for name, guess in guesses.items()}
    errors["one game's result"] = noise
    rows = [[name, *mean_interval(error).round(3)] for name, error in errors.items()]
    write_csv(HERE / "values.csv", ["judge", "squared_error", "low", "high"], rows)
    print((HERE / "values.csv").read_text())


def _results(game: jaxgames.Game, agent: Any, key: jax.Array, states: jaxgames.State) -> np.ndarray:
    """[GAMES, POSITIONS], for each position's side to move."""
    ends = jax.tree.map(lambda leaf: np.concatenate([leaf] * GAMES), states)
    while len(going := np.flatnonzero(~ends.over)):
        if ends.ply[going].min() % 10 == 0:
            print(f"{len(going):,} games are still going.", file=sys.stderr)
        for rows in np.resize(going, (-(-len(going) // _WIDTH), _WIDTH)):
            key, own = jax.random.split(key)
            after = _move(game, agent, own, jax.tree.map(lambda leaf, at=rows: leaf[at], ends))
            for whole, part in zip(jax.tree.leaves(ends), jax.tree.leaves(after), strict=True):
                whole[rows] = part
    outcomes = np.asarray(jax.vmap(game.outcome)(ends)).reshape(GAMES, -1)
    return np.where(states.turn == 0, outcomes, -outcomes)


@jax.jit
def _move(game: jaxgames.Game, agent: Any, key: jax.Array, states: Any) -> jaxgames.State:
    return jax.vmap(game.step)(states, agent.act(game, key, states)[0].action)


@jax.jit
def _values(evaluator: Any, game: jaxgames.Game, keys: jax.Array, states: Any) -> jax.Array:
    return evaluator.batch(game, keys, states)[1]


if __name__ == "__main__":
    cyclopts.run(main)
