"""Tables against theory, and a constant against a decaying step when the opponent changes."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import jaxgames
from experiments.study import NO_MATCHES, SEEDS, draw_band, over_seeds, train, write_csv

HERE = Path(__file__).parent
TABLES = {
    "td-tictactoe": ("td-tictactoe", {}),
    "td-tictactoe, search": ("td-tictactoe", {"lookahead": "search"}),
    "td-othello4": ("td-othello4", {}),
    "td-nogo4": ("td-nogo4", {}),
}
STEPS = {"constant 0.5": (0.5, 0.0), "constant 0.1": (0.1, 0.0), "decaying, 1/n": (1.0, 1.0)}
HABIT = "experiments.td_tables.habit.Habit:strategy="
SPARRING = {
    **NO_MATCHES,
    "iterations": 100,
    "play": {"games": 16, "moves": 128},
    "table.symmetries": False,
    "exploration.rate": 0.05,
    "logging": {"checkpoint_every": 100, "snapshot_every": 10, "tensorboard": False},
}
RANDOM = {"play.opponent": "random"}
CHANGE = {"play.opponent": f"{HABIT}0", "play.later_opponent": f"{HABIT}1", "play.later_from": 51}


def against_theory(panel: Axes) -> list[list[Any]]:
    """Each preset's worst result over every line, and its curve against random play."""
    rows = []
    for label, (preset, overrides) in TABLES.items():
        runs = train(preset, overrides)
        for seed, run in zip(SEEDS, runs, strict=True):
            game, player = jaxgames.make(run.config["game"]), jaxgames.agent("greedy", model=run)
            worst = [jaxgames.worst_outcome(game, player, seat, ties=True) for seat in (0, 1)]
            last = run.metrics[-1]
            rows.append(
                [label, seed, last["games"], round(last["seconds"]), last["entries"], *worst]
            )
        scored = [[row for row in run.metrics if "score" in row] for run in runs]
        scores = [[row["score"] for row in rows] for rows in scored]
        draw_band(
            panel,
            [row["games"] for row in scored[0]],
            scores,
            label,
            "o-",
            runs[0].config["evaluation.games"],
        )
    panel.set(
        title="self-play, tested against random", xlabel="games", xscale="log", ylabel="score"
    )
    panel.legend(frameon=False, fontsize=9)
    return rows


def step_sizes(adapting: Axes, settling: Axes) -> list[list[Any]]:
    """The score in training when the opponent changes, and the values' drift when it does not."""
    rows = []
    for label, (size, decay) in STEPS.items():
        config = SPARRING | {"step_size": size, "step_decay": decay}
        runs = train("td-tictactoe", config | CHANGE)
        scores = np.array([[row["learner_score"] for row in run.metrics] for run in runs])
        draw_band(adapting, np.arange(1.5, 100, 2), scores.reshape(len(runs), -1, 2).mean(2), label)
        for first, last in (41, 50), (51, 60), (91, 100):
            means = scores[:, first - 1 : last].mean(axis=1)
            rows.append([label, f"score, iterations {first}-{last}", *over_seeds(means)])
        drifts = np.array([drift(run) for run in train("td-tictactoe", config | RANDOM)])
        draw_band(settling, range(10, 101, 10), drifts, label, "o-")
        rows.append([label, "drift, iterations 90-100", *over_seeds(drifts[:, -1])])
    adapting.set(title="the opponent changes halfway", ylabel="score in training")
    settling.set(title="against random play", ylabel="drift of the values", yscale="log")
    for panel in adapting, settling:
        panel.set_xlabel("iteration")
        panel.legend(frameon=False, fontsize=9, title="step size")
    return rows


def drift(run: Any) -> list[float]:
    """How far the values move in each ten iterations: a root mean square, weighted by updates."""
    tables = [jaxgames.load(f"{run.folder}@{iteration}") for iteration in range(0, 101, 10)]
    return [
        np.sqrt(np.average((new.values - old.values) ** 2, weights=new.visits - old.visits))
        for old, new in itertools.pairwise(tables)
    ]


def main() -> None:
    """Writes theory.csv, steps.csv and tables.png."""
    figure = Figure(figsize=(14, 4), layout="constrained")
    first, *others = figure.subplots(1, 3)
    header = ["preset", "seed", "games", "seconds", "entries", "worst_as_black", "worst_as_white"]
    write_csv(HERE / "theory.csv", header, against_theory(first))
    write_csv(HERE / "steps.csv", ["step", "measure", "mean", "low", "high"], step_sizes(*others))
    figure.suptitle("Mean of three seeds, with its 95% interval", fontsize=10)
    figure.savefig(HERE / "tables.png", dpi=90)


if __name__ == "__main__":
    main()
