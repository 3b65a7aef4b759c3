"""One change at a time to the recipe, on a small board and at full size. Each command resumes."""

import json
from typing import Any, Literal, NamedTuple

import cyclopts
import numpy as np
from matplotlib.figure import Figure

import jaxgames
from experiments.recipe.arms import BOARDS, HERE, RECIPE, RUNS, Board
from experiments.recipe.exact import Solved, solved_endgames
from experiments.study import leads, score_noise, write_csv

Name = Literal["othello6", "nogo9"]
MEASURES = {
    "elo": "Elo",
    "value_error": "value's squared error",
    "wrong_moves": "policy's share of wrong moves",
}
COSTS = ["games", "evaluations", "seconds"]

app = cyclopts.App()
ELO_SLOPE = 1600 / np.log(10)  # Elo for each unit of an even score


class Arm(NamedTuple):
    """What an arm's S seeds came to."""

    costs: list[int]
    measures: np.ndarray  # [S, M]: the first M of MEASURES
    curve: np.ndarray  # [2, matches]: seconds of training, and the mean score then


@app.command
def train(board: Name, *arms: str) -> None:
    """Trains and rates some arms, by default all. Several of these can share the arms out."""
    for arm in arms or BOARDS[board].arms:
        print(f"{arm}\n{BOARDS[board].sweep(arm)}", flush=True)


@app.command
def table(board: Name) -> None:
    """Writes the board's figures and pictures, after training any arm that is missing."""
    small = jaxgames.make("othello:size=6")
    solved = solved_endgames(small, RUNS / "solved.npz") if board == "othello6" else None
    arms = {name: _measure(BOARDS[board], name, solved) for name in BOARDS[board].arms}
    samples = np.array([arm.measures for arm in arms.values()])
    means, (lead, margin) = samples.mean(axis=1), leads(samples)
    # No lead in Elo is known better than two even players' games would tell it.
    noise = ELO_SLOPE * score_noise(0.5, samples.shape[1] * BOARDS[board].games / 2)
    margin[0] = max(margin[0], noise)
    names = list(MEASURES)[: means.shape[1]]
    header = [f"{name}{end}" for name in names for end in ("", "_lead", "_half_width")]
    figures = np.stack(np.broadcast_arrays(means, lead, margin), axis=-1).round(3)
    rows = [
        [name, *arm.costs, *map(round, elo), *np.ravel(errors)]
        for (name, arm), (elo, *errors) in zip(arms.items(), figures, strict=True)
    ]
    write_csv(HERE / f"{board}.csv", ["arm", *COSTS, *header], rows)
    _draw_leads(list(arms), lead, margin).savefig(HERE / f"{board}.png", dpi=110)
    _draw_curves(arms, BOARDS[board].opponent).savefig(HERE / f"{board}-curves.png", dpi=110)


def _measure(board: Board, name: str, solved: Solved | None) -> Arm:
    swept, measures, curves = board.sweep(name), [], []
    for cell in swept.cells:
        run, match = swept.folder / cell["run"], swept.folder / cell["matches"][0]
        errors = solved.errors(jaxgames.load(run)) if solved else ()
        measures.append([_elo(json.loads((match / "match.json").read_bytes())["result"]), *errors])
        rows: Any = map(json.loads, (run / "metrics.jsonl").read_bytes().splitlines())
        curves.append([(row["seconds"], row["score"]) for row in rows if "score" in row])
    costs = [round(swept.rows[0][cost]) for cost in COSTS]
    return Arm(costs, np.array(measures), np.mean(curves, axis=0).T)


def _elo(result: dict[str, Any]) -> float:
    """With one more draw, so that an arm which loses every game still has a rating."""
    wins, losses = (result[name] + (result["draws"] + 1) / 2 for name in ("wins", "losses"))
    return float(400 * np.log10(wins / losses))


def _draw_leads(arms: list[str], lead: np.ndarray, margin: np.ndarray) -> Figure:
    figure = Figure(figsize=(3.6 + 2.2 * len(margin), 1 + len(arms) / 4), layout="constrained")
    (panels,) = figure.subplots(1, len(margin), sharey=True, squeeze=False)
    for panel, label, values, error in zip(panels, MEASURES.values(), lead.T, margin, strict=False):
        panel.errorbar(values[1:], arms[1:], xerr=error, fmt="o", ms=4)
        panel.axvline(0, color="grey", linestyle=":")
        panel.set_xlabel(label)
        panel.grid(alpha=0.25)
    panels[0].invert_yaxis()
    figure.suptitle("Each arm less the recipe, with 95% intervals")
    return figure


def _draw_curves(arms: dict[str, Arm], opponent: str) -> Figure:
    """A panel for each arm, since so many curves in one cannot be told apart."""
    others = [name for name in arms if name != RECIPE]
    rows = -(-len(others) // 4)
    figure = Figure(figsize=(10, 0.6 + 1.8 * rows), layout="constrained")
    panels = figure.subplots(rows, 4, sharex=True, sharey=True)
    for panel, name in zip(panels.flat, others, strict=False):
        panel.plot(*arms[RECIPE].curve, ":", color="grey")
        panel.plot(*arms[name].curve, "o-", ms=3)
        panel.set_title(name, size="medium")
        panel.grid(alpha=0.25)
    for panel in panels.flat[len(others) :]:
        panel.set_visible(False)
    figure.supxlabel("seconds of training")
    figure.supylabel(f"score against {opponent}")
    figure.suptitle("Means over the seeds; the recipe is dotted")
    return figure


if __name__ == "__main__":
    app()
