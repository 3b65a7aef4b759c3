"""The preset nogo-quick against the recipe of ../recipe, which gets twice as much time."""

from pathlib import Path
from typing import Any

import numpy as np

import jaxgames
from experiments.study import NO_MATCHES, SEEDS, match, over_seeds, write_csv

HERE, RUNS = Path(__file__).parent, Path("runs/faster")
RECIPE = str(HERE.parent / "recipe/nogo9.toml")
GAMES = 400
# What each game changes in both configs, and the preset's iterations that take half of the time.
BOARDS: dict[str, tuple[dict[str, Any], int]] = {
    "nogo": ({}, 160),
    "go": (
        {
            "game": "go:size=7,komi=9,ko=simple",
            "network.features": "",
            "search.sensible": True,
            "selfplay.opening_plies": 24,
        },
        195,
    ),
}


def compare(board: str) -> list[Any]:
    """Trains both with three seeds, and returns their seconds and the score of the preset."""
    changes, iterations = BOARDS[board]
    shortened = {"iterations": iterations, "optimizer.horizon": iterations}
    seconds, scores = [], []
    for seed in SEEDS:
        shared = NO_MATCHES | changes | {"seed": seed, "evaluation.opponent": "none"}
        recipe = jaxgames.train(RECIPE, shared, out=RUNS / f"{board}-recipe-{seed}")
        preset = jaxgames.train("nogo-quick", shared | shortened, out=RUNS / f"{board}-{seed}")
        seconds.append([run.metrics[-1]["seconds"] for run in (recipe, preset)])
        players = (f"policy:model={run.folder},sensible=true" for run in (preset, recipe))
        scores.append(match(preset, *players, GAMES).score)
        print(board, seed, seconds[-1], scores[-1], flush=True)
    return [board, *np.mean(seconds, axis=0).round(), *over_seeds(scores, GAMES)]


if __name__ == "__main__":
    rows = [compare(board) for board in BOARDS]
    header = ["game", "recipe_seconds", "preset_seconds", "score", "low", "high"]
    write_csv(HERE / "results.csv", header, rows)
