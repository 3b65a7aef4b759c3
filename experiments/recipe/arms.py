"""The study's two boards. Each arm changes one thing in its board's config."""

import re
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

import jaxgames
from experiments.study import SEEDS

HERE, RUNS = Path(__file__).parent, Path("runs/recipe")
RECIPE = "the recipe"


class Board(NamedTuple):
    """`shared` overrides the config in every arm. A last model plays `games` against `opponent`."""

    name: str
    config: Path
    shared: dict[str, Any]
    arms: dict[str, dict[str, Any]]
    opponent: str
    games: int

    def sweep(self, arm: str) -> Any:
        """Trains and rates the arm's seeds, unless that has been done."""
        config, changes = tomllib.loads(self.config.read_text()), self.shared | self.arms[arm]
        if changes.get("learner") == "klent":
            del config["search"]
        config["evaluation"]["opponent"] = self.opponent
        grid = {key: [value] for key, value in changes.items()} | {"seed": list(SEEDS)}
        folder = RUNS / self.name / re.sub(r"\W+", "-", arm)
        return jaxgames.sweep(config, grid, out=folder, games=self.games)


def _klent(iterations: int) -> dict[str, Any]:
    return {
        "learner": "klent",
        "selfplay.moves": 32,
        "optimizer.updates": 32,
        "targets.td_lambda": 0.8825,
        "iterations": iterations,
        "optimizer.horizon": iterations,
        "evaluation.every": iterations // 5,
    }


_ON_BOTH: dict[str, dict[str, Any]] = {
    RECIPE: {},
    "lambda 1, the result": {"targets.td_lambda": 1.0},
    "no mobility planes": {"network.features": ""},
    "no global pooling": {"network.pooling": False},
    "no ownership": {"selfplay.ownership_weight": 0.0},
    "no score": {"selfplay.score_weight": 0.0},
    "rescaled Q": {"search.q_transform": "rescaled", "search.value_scale": 0.1},
    "score utility": {"selfplay.score_utility": 0.75},
}
_SMALL = _ON_BOTH | {
    "lambda 0.5": {"targets.td_lambda": 0.5},
    "raw Q at scale 1": {"search.value_scale": 1.0},
    "no normalisation": {"network.kind": "residual", "network.value_pooling": "sum"},
    "averaged weights": {"optimizer.averaging": 96},
    "playout caps": {"search.simulations": 23, "selfplay.fast_simulations": 3},  # 8 on average
    "sampled openings": {"selfplay.opening_plies": 8},
    "KLENT, equal time": _klent(200),
    "KLENT, equal evaluations": _klent(540),
}
_FULL = _ON_BOTH | {"no sampled openings": {"selfplay.opening_plies": 0}}
_RATING = {
    "evaluation.agent": "gumbel:simulations=8",
    "evaluation.every": 7,
    "evaluation.games": 100,
}
BOARDS = {
    "othello6": Board("othello6", HERE / "othello6.toml", {}, _SMALL, "alphabeta:depth=4", 1200),
    "nogo9": Board("nogo9", HERE / "nogo9.toml", _RATING, _FULL, "policy:model=nogo9", 600),
}
