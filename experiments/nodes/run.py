"""Nodes against depth, for minimax and for alpha-beta with and without move ordering."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from matplotlib.figure import Figure

import jaxgames
from experiments.study import write_csv
from jaxgames import Game, State
from jaxgames.evaluators import Heuristic

HERE = Path(__file__).parent
POSITIONS, PLY = 32, 20


class Unordered(Heuristic):
    """The same values, with moves tried row by row."""

    def __call__(self, game: Game, key: Array, state: State) -> tuple[Array, Array]:
        return jnp.zeros(game.num_actions), super().__call__(game, key, state)[1]


def main() -> None:
    """Writes results.csv and nodes.png."""
    game, key = jaxgames.make("othello"), jax.random.key(0)
    states = jaxgames.random_openings(game, key, POSITIONS, PLY)
    searches = {
        "minimax": ("minimax", Heuristic(), 5),
        "alpha-beta, unordered": ("alphabeta", Unordered(), 7),
        "alpha-beta": ("alphabeta", Heuristic(), 7),
    }
    figure, rows, values_at = Figure(figsize=(6, 4), layout="constrained"), [], {}
    panel = figure.subplots()
    for label, (kind, evaluator, deepest) in searches.items():
        depths, counts = range(1, deepest + 1), []
        for depth in depths:
            values, nodes = jaxgames.agent(kind, model=evaluator, depth=depth).search(
                game, key, states
            )
            best = values.max(axis=1)
            np.testing.assert_array_equal(best, values_at.setdefault(depth, best))
            counts.append(
                [round(float(x)) for x in (nodes.mean(), *np.percentile(nodes, [25, 75]))]
            )
            rows.append([label, depth, *counts[-1]])
            print(f"{label}, depth {depth}: {counts[-1][0]:,} nodes", flush=True)
        mean, low, high = np.transpose(counts)
        panel.plot(depths, mean, "o-", label=label)
        panel.fill_between(depths, low, high, alpha=0.15)
    panel.set(yscale="log", xlabel="depth", ylabel="nodes: mean, and middle half")
    panel.set_title(f"{POSITIONS} Othello positions at ply {PLY}", fontsize=11)
    panel.legend(frameon=False)
    panel.grid(alpha=0.25)
    figure.savefig(HERE / "nodes.png", dpi=100)
    header = ["search", "depth", "mean_nodes", "lower_quartile", "upper_quartile"]
    write_csv(HERE / "results.csv", header, rows)


if __name__ == "__main__":
    main()
