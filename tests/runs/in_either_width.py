"""Plays, searches and trains, and prints as JSON what test_without_x64.py compares."""

import json
import sys
import warnings

import jax
import jax.numpy as jnp
import numpy as np

import jaxgames
from jaxgames.evaluators import Hashed
from tests.support import KEY, TINY

QUIET = {"evaluation.every": 0, "evaluation.final_games": 0}
TABLE = {"game": "nogo:size=3x4", "table.entries": 4096, "play.games": 8, "exploration.rate": 0.0}


def train(folder, iterations):
    """Each run goes on from wherever the folder has it."""
    small_go = {"game": "go:size=3", "iterations": iterations}
    runs = (
        jaxgames.train(TINY, QUIET | small_go, out=f"{folder}/go", progress=False),
        jaxgames.train(
            "td-nogo4",
            QUIET | TABLE | {"iterations": iterations},
            out=f"{folder}/td",
            progress=False,
        ),
    )
    return [[run.metrics[-1][name] for name in ("games", "loss")] for run in runs]


def play():
    found = []
    for spec in "othello", "nogo", "go":
        game = jaxgames.make(spec)
        finals = jax.vmap(game.playout, (0, None))(jax.random.split(KEY, 8), game.init())
        found.append([finals.mover.to_grid().tolist(), jax.vmap(game.margin)(finals).tolist()])
    go = jaxgames.make("go:size=2,komi=0.5")  # superko inside the tree
    states = jaxgames.random_openings(go, KEY, 4, plies=3)
    tree = jaxgames.agent("puct", model=Hashed(), simulations=64).search(go, KEY, states)
    solution = jaxgames.solve(jaxgames.make("othello:size=4"), progress=False)
    return [*found, tree.children_visits[:, 0].tolist(), solution.score, solution.best_moves]


if __name__ == "__main__":
    warnings.filterwarnings("error", ".*(64|truncated)")
    found = {"played": play(), "trained": train(sys.argv[1], int(sys.argv[2]))}
    print(json.dumps(found | {"float": np.dtype(jnp.zeros(1).dtype).name}))
