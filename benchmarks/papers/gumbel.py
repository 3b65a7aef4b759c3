"""Figure 2 of Danihelka et al., "Policy improvement by planning with Gumbel" (2022)."""

from typing import Any

import numpy as np

import jaxgames
from benchmarks.papers.request import Request, Trained
from benchmarks.papers.table import Row, Table
from experiments.study import mean_interval

_KINDS = ["puct", "gumbel"]
_PAPER = {
    "search.simulations": [2, 4, 16, 32, 200],
    "evaluation.agent": "puct:simulations=800,sensible=true",
}
_FULL = {
    "game": "go:size=6,komi=3.5",
    "iterations": 30,
    "network.kind": "batchnorm",
    "network.channels": 16,
    "search.simulations": [2, 4, 16, 32],
    "search.candidates": 16,
    "selfplay.moves": 16,
    "selfplay.replay": 16384,
    "optimizer.kind": "muon",
    "optimizer.batch_size": 128,
    "optimizer.updates": 24,
    "optimizer.learning_rate": 0.01,
    "optimizer.horizon": 30,
    "evaluation.agent": "puct:simulations=16,sensible=true",
}
_QUICK = _FULL | {"iterations": 2, "search.simulations": [2]}
_SMALLEST = _QUICK | {
    "game": "go:size=3,komi=0.5,ko=simple",
    "network.blocks": 0,
    "selfplay.games": 8,
    "evaluation.agent": "policy",
}


def settings(request: Request) -> tuple[str, dict[str, Any]]:
    """The preset, and the sweep's grid without its seeds."""
    if request.size == "paper":
        return "go-gpu", {"search.kind": _KINDS} | _PAPER
    return "go", {"search.kind": _KINDS} | request.pick(_FULL, _QUICK, _SMALLEST)


def few_simulations(request: Request) -> Table:
    """Each search trains a network on as many moves, and each seed's play a round robin."""
    preset, grid = settings(request)
    seeds, games = request.sweep(preset, grid), request.pick(40, 8, 2)
    rows = []
    for count in grid["search.simulations"]:
        puct, gumbel = (f"{kind} {count}" for kind in _KINDS)
        figures = {
            f"PUCT, {count} simulations": (
                "Fails to learn" if count <= 16 else "Learns",
                puct,
                None,
            ),
            f"Gumbel, {count} simulations": ("Learns", gumbel, None),
            f"Gumbel's lead at {count}": ("", gumbel, puct),
        }
        for measure, (published, player, anchor) in figures.items():
            elos, margins = np.array(
                [_rate(request, runs, games, anchor)[player] for runs in seeds]
            ).T
            noise = np.linalg.norm(margins) / len(margins)
            rows.append(Row(measure, published, *mean_interval(elos, noise), style="+.0f"))
    config = seeds[0][0].config
    moves = config["iterations"] * config["selfplay"]["games"] * config["selfplay"]["moves"]
    notes = [
        f"Each run learns `{config['game']}` from {moves:,} moves. A seed's networks then play a "
        f"round robin of {games} games a match, all as `{config['evaluation']['agent']}`.",
        "Figures are Elo above the untrained network. Intervals are Student's over three seeds, "
        "and no narrower than the games' own noise.",
        "The paper has 9x9 Go, far longer runs, and 800 simulations in its matches. "
        "Its searches are MuZero's, on a learnt model; ours use the rules. "
        "It gives curves, so the last column has what its text says of them.",
    ]
    return Table("Gumbel against PUCT, by the simulations of training", rows, notes)


def _rate(
    request: Request, runs: list[Trained], games: int, anchor: str | None
) -> dict[str, tuple[float, float]]:
    models = {"untrained": f"{runs[0].folder}@0"}
    models |= {"{kind} {simulations}".format(**run.config["search"]): run.folder for run in runs}
    spec = runs[0].config["evaluation"]["agent"]
    players = {name: jaxgames.agent(spec, model=model) for name, model in models.items()}
    return request.round_robin(runs[0], players, games, anchor)
