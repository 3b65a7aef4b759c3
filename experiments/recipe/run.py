"""One change at a time to the recipe, on 6x6 Othello. Each command resumes."""

import re
import tomllib
from pathlib import Path
from typing import Any

import cyclopts
import numpy as np
from matplotlib.figure import Figure

import jaxgames
from experiments.recipe.exact import Solved, solved_endgames
from experiments.study import SEEDS, mean_interval, write_csv

HERE, RUNS = Path(__file__).parent, Path("runs/recipe")
GAME = jaxgames.make("othello:size=6")
OPPONENT, GAMES = "alphabeta:depth=4", 400

_KLENT = {
    "learner": "klent",
    "selfplay.moves": 32,
    "optimizer.updates": 32,
    "targets.td_lambda": 0.8825,
}
ARMS: dict[str, dict[str, Any]] = {
    "the recipe": {},
    "lambda 1, the result": {"targets.td_lambda": 1.0},
    "lambda 0.5": {"targets.td_lambda": 0.5},
    "no ownership": {"selfplay.ownership_weight": 0.0},
    "no score": {"selfplay.score_weight": 0.0},
    "raw Q at scale 1": {"search.value_scale": 1.0},
    "rescaled Q": {"search.q_transform": "rescaled", "search.value_scale": 0.1},
    "no global pooling": {"network.pooling": False},
    "no mobility planes": {"network.features": ""},
    "no normalisation": {"network.kind": "counting"},
    "averaged weights": {"optimizer.averaging": 24},
    "playout caps": {"search.simulations": 23, "selfplay.fast_simulations": 3},  # 8 on average
    "sampled openings": {"selfplay.opening_plies": 8},
    "KLENT, equal iterations": _KLENT,
    "KLENT, equal evaluations": _KLENT | {"iterations": 180, "optimizer.horizon": 180},
}
MEASURES = {
    "elo": f"Elo above {OPPONENT}",
    "value_error": "value's squared error",
    "wrong_moves": "policy's share of wrong moves",
}

app = cyclopts.App()


@app.command
def train(*arms: str) -> None:
    """Trains and rates some arms, by default all. Several of these can share the arms out."""
    for name in arms or ARMS:
        print(f"{name}\n{_sweep(name)}", flush=True)


@app.command
def table() -> None:
    """Writes ablations.csv and ablations.png, after training any arm that is missing."""
    solved = solved_endgames(GAME, RUNS / "solved.npz")
    rows = [_measure(name, solved) for name in ARMS]
    figures = [f"{measure}{end}" for measure in MEASURES for end in ("", "_low", "_high")]
    write_csv(HERE / "ablations.csv", ["arm", "games", "evaluations", *figures], rows)
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    panels = figure.subplots(1, len(MEASURES), sharey=True)
    columns = np.array([row[3:] for row in rows]).T.reshape(len(MEASURES), 3, -1)
    for panel, label, (mean, low, high) in zip(panels, MEASURES.values(), columns, strict=True):
        panel.errorbar(mean, list(ARMS), xerr=[mean - low, high - mean], fmt="o", ms=4)
        panel.axvline(mean[0], color="grey", linestyle=":")
        panel.set_xlabel(label)
        panel.grid(alpha=0.25)
    panels[0].invert_yaxis()
    figure.suptitle("Means of three seeds, with 95% intervals")
    figure.savefig(HERE / "ablations.png", dpi=110)


def _sweep(name: str) -> Any:
    config = tomllib.loads((HERE / "othello6.toml").read_text())
    if ARMS[name].get("learner") == "klent":
        del config["search"]
    grid = {key: [value] for key, value in ARMS[name].items()} | {"seed": list(SEEDS)}
    folder = RUNS / re.sub(r"\W+", "-", name)
    return jaxgames.sweep(config, grid, out=folder, opponents=[OPPONENT], games=GAMES)


def _measure(name: str, solved: Solved) -> list[Any]:
    swept = _sweep(name)
    (row,), runs = swept.rows, [swept.folder / cell["run"] for cell in swept.cells]
    errors = mean_interval([solved.errors(GAME, jaxgames.load(run)) for run in runs])
    costs = (round(cost) for cost in (row["games"], row["evaluations"]))
    elo = (round(row[column]) for column in ("elo", "elo_low", "elo_high"))
    return [name, *costs, *elo, *errors.T.ravel().round(3)]


if __name__ == "__main__":
    app()
