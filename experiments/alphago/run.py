"""Measures a finished run of the preset alphago. Games go to runs/, where each command resumes."""

from pathlib import Path
from typing import Any

import cyclopts
import numpy as np
from matplotlib.figure import Figure

import jaxgames
from experiments.engines import GNUGO
from experiments.study import saved_match, write_csv

HERE, GAMES = Path(__file__).parent, Path("runs/alphago-study")
GO = jaxgames.make("go", size=9, komi=7.5)

# The paper's Extended Data Table 7: each variant's parts, and its Elo above GNU Go's 431.
PUBLISHED = {
    "GNU Go": 0,
    "policy": 1517 - 431,
    "rollouts": 1457 - 431,
    "rollouts+policy": 2416 - 431,
    "value": 1655 - 431,
    "value+policy": 2177 - 431,
    "rollouts+value": 2077 - 431,
    "rollouts+value+policy": 2890 - 431,
}

app = cyclopts.App()


@app.command
def ablation(model: str, *, simulations: int = 32, games: int = 20) -> None:
    """A round robin of the paper's seven variants and GNU Go."""
    result = round_robin(model, list(PUBLISHED), simulations, games, GAMES / "ablation")
    print(result)
    rows = [
        [row.name, *map(round, (row.elo, row.elo_low, row.elo_high)), PUBLISHED[row.name]]
        for row in result.standings
    ]
    _write("ablation", ["player", "elo", "low", "high", "published_elo"], rows)


@app.command
def mix(model: str, *, simulations: int = 32, games: int = 40) -> None:
    """Each lambda against the paper's 0.5."""
    spec = f"alphago:model={model},simulations={simulations}"
    # At either end, switching a part off gives the same search for less.
    settings = {0: "rollouts=false", 0.25: "mix=0.25", 0.75: "mix=0.75", 1: "value=false"}
    rows = [
        [share, *_figures(saved_match(GAMES, GO, f"{spec},{setting}", spec, games=games))]
        for share, setting in settings.items()
    ]
    _write("mix", ["lambda", *_FIGURES], rows)


@app.command
def draw() -> None:
    """The ablation and the sweep, from their tables."""
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[1.4, 1])
    table = _read("ablation")[::-1]
    left.errorbar(table["elo"], table["player"], xerr=table["high"] - table["elo"], fmt="o")
    left.plot(table["published_elo"], table["player"], "x", label="published, 19x19")
    left.containers[0].set_label("ours, 9x9, with 95% interval")
    left.set(xlabel="Elo above GNU Go", title="The seven variants")
    figure.legend(frameon=False, loc="outside lower left", ncols=2)
    table = _read("mix")
    bars = [table["score"] - table["low"], table["high"] - table["score"]]
    right.errorbar(table["lambda"], table["score"], bars, fmt="o")
    right.plot(0.5, 0.5, "o", color="C0", fillstyle="none")
    right.set(xlabel="lambda: 0 is the value network, 1 the rollouts", ylim=(0, 1))
    right.set(ylabel="score, with 95% interval", title="Against lambda = 0.5")
    for panel in left, right:
        panel.grid(alpha=0.25)
    figure.savefig(HERE / "ablation.png", dpi=110)


def round_robin(
    model: str, names: list[str], simulations: int, games: int, out: Path, seed: int = 0
) -> jaxgames.TournamentResult:
    """Among some of the players that PUBLISHED names."""
    bundle: Any = jaxgames.load(model)
    entrants = {name: _variant(bundle, name, simulations) for name in names}
    return jaxgames.tournament(GO, entrants, games, seed=seed, out=out)


def _variant(bundle: Any, name: str, simulations: int) -> Any:
    if name == "GNU Go":
        return jaxgames.agent(GNUGO)
    if name == "policy":
        return jaxgames.agent("policy:sensible=true", model=bundle.member("supervised"))
    uses = {part: part in name for part in ("policy", "value", "rollouts")}
    # With only the parts that it can use, a player stays the same while later stages are trained.
    roles = ["supervised", "rollout", *["value"] * uses["value"]]
    model = bundle.replace(members={role: bundle.members[role] for role in roles})
    return jaxgames.agent("alphago", model=model, simulations=simulations, **uses)


_FIGURES = ["games", "distinct_games", "score", "low", "high"]


def _figures(result: Any) -> list[float]:
    print(result)
    interval = np.round([result.score, result.score_low, result.score_high], 4)
    return [result.games, result.distinct_games, *interval]


def _write(name: str, header: list[str], rows: list[list[Any]]) -> None:
    write_csv(HERE / f"{name}.csv", header, rows)
    print((HERE / f"{name}.csv").read_text())


def _read(name: str) -> np.ndarray:
    return np.genfromtxt(HERE / f"{name}.csv", delimiter=",", names=True, dtype=None)


if __name__ == "__main__":
    app()
