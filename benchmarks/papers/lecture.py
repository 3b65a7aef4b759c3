"""The lecture on game strategy: a table for tic-tac-toe, and what alpha-beta saves."""

import jax
import numpy as np

import jaxgames
from benchmarks.papers.request import Request
from benchmarks.papers.table import Row, Table
from experiments.study import mean_interval, over_seeds

_OUTCOMES = {-1: "Loss", 0: "Draw", 1: "Win"}


def tictactoe(request: Request) -> Table:
    """Tic-tac-toe by temporal difference."""
    runs = request.train_seeds("td-tictactoe", request.pick({}, {}, {"iterations": 1}))
    game, games = jaxgames.make("tictactoe"), request.pick(2000, 200, 2)
    players, rows = [f"greedy:model={run.folder}" for run in runs], []
    for seat, name in enumerate(["first", "second"]):
        worst = min(
            jaxgames.worst_outcome(game, jaxgames.agent(p), seat, ties=True) for p in players
        )
        rows.append(Row(f"Worst result moving {name}, over every line", "Draw", _OUTCOMES[worst]))
    for when, suffix in ("before", "@0"), ("after", ""):
        scores = [
            request.match(
                "tictactoe",
                spec + suffix,
                "random",
                games,
                seed=run.config["seed"],
                opening_plies=0,
            ).score
            for run, spec in zip(runs, players, strict=True)
        ]
        measure = f"Against random play {when} learning, {games:,} games a seed"
        rows.append(Row(measure, "", *over_seeds(scores, games)))
    note = (
        f"The preset `td-tictactoe` learns from {runs[0].metrics[-1]['games']:,} games. The worst "
        "result is over three seeds, and intervals are Student's over them. The lecture gives no "
        "figure; a draw is the game's value."
    )
    return Table("Tic-tac-toe by temporal difference", rows, [note], "Theory")


def alphabeta(request: Request) -> Table:
    """Minimax against alpha-beta."""
    game, key = jaxgames.make("othello"), jax.random.key(request.seed)
    positions, depth = request.pick((256, 5), (32, 4), (2, 2))
    states = jaxgames.random_openings(game, key, positions, 20)
    (values, nodes), (pruned_values, pruned) = (
        jax.device_get(jaxgames.agent(kind, depth=depth).search(game, key, states))
        for kind in ("minimax", "alphabeta")
    )
    same = np.sum(values.max(axis=1) == pruned_values.max(axis=1))
    rows = [
        Row("Positions given the same value", "All", f"{same} of {positions}"),
        Row("Minimax's nodes", "", *mean_interval(nodes).clip(0), ",.0f"),
        Row("Alpha-beta's nodes", "Fewer", *mean_interval(pruned).clip(0), ",.0f"),
    ]
    note = f"Means over {positions} random Othello positions at ply 20, searched to depth {depth}."
    return Table("Minimax against alpha-beta", rows, [note])
