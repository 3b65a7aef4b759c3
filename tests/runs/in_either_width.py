"""Plays, searches and trains, and prints as JSON what test_widths.py compares."""

import json
import sys
import warnings

import jax
import jax.numpy as jnp
import numpy as np

import jaxgames
from jaxgames.evaluators import Hashed
from tests.support import KEY, STEADY

QUIET = {"evaluation.every": 0, "evaluation.final_games": 0}
CAPS = {"selfplay.fast_simulations": 2, "selfplay.full_share": 0.5, "selfplay.opening_plies": 2}
RUNS = {
    "go": (STEADY, {"game": "go:size=3", "search.kind": "puct", **CAPS}),
    "table": ("td-nogo4", {"game": "nogo:size=3x4", "table.entries": 4096, "play.games": 8}),
    "network": ({"game": "tictactoe", "learner": "td-network"}, {"play.games": 8}),
}


def train(folder, iterations):
    """Each run goes on from wherever the folder has it."""
    more = QUIET | {"iterations": iterations, "seed": 2**32 + 1}
    runs = (
        jaxgames.train(config, keys | more, out=f"{folder}/{name}", progress=False)
        for name, (config, keys) in RUNS.items()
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
    players = map(jaxgames.agent, ("mc:playouts=2", "uct:simulations=4"))
    match = jaxgames.match(jaxgames.make("nogo:size=4"), *players, games=8, progress=False)
    found.append([list(game.moves) for game in match.played])
    return [*found, tree.children_visits[:, 0].tolist(), solution.score, solution.best_moves]


if __name__ == "__main__":
    warnings.filterwarnings("error", ".*(64|truncated)")
    found = {"played": play(), "trained": train(sys.argv[1], int(sys.argv[2]))}
    print(json.dumps(found | {"float": np.dtype(jnp.zeros(1).dtype).name}))
