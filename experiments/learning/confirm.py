"""The presets at full size, against what pgx's recipe has learnt in 30 minutes."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

import jaxgames
from experiments.study import NO_MATCHES, match, write_csv

HERE, PLAYER = Path(__file__).parent, "gumbel:simulations=32,model="
GAMES, ITERATIONS = 200, (10, 20, 40)


def main() -> None:
    """Writes confirm.csv and confirm.png. The same command resumes."""
    figure, rows = Figure(figsize=(6.5, 3.8), layout="constrained"), []
    panel = figure.subplots()
    for game in "nogo", "othello":
        points = against_baseline(game)
        rows += [[game, *point] for point in points]
        _, seconds, _, _, score, low, high = zip(*points, strict=True)
        minutes = [second / 60 for second in seconds]
        (line,) = panel.plot(minutes, score, "o-", label=game)
        panel.fill_between(minutes, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    header = ["game", "iteration", "seconds", "baseline_seconds", "games", "score", "low", "high"]
    write_csv(HERE / "confirm.csv", header, rows)
    panel.axhline(0.5, color="grey", linestyle=":")
    panel.set(xlabel="minutes of training", ylabel="score, with 95% interval", ylim=(0, 1.02))
    panel.set(title="Our presets against the baseline after 30 minutes", xlim=(0, 10))
    panel.legend(frameon=False, loc="lower right")
    panel.grid(alpha=0.25)
    figure.savefig(HERE / "confirm.png", dpi=110)


def against_baseline(game: str) -> list[list[Any]]:
    """A match for some of the preset's snapshots, and for its last within a third of the time."""
    ours, baseline = (
        jaxgames.train(game),
        jaxgames.train("baseline-nogo", NO_MATCHES | {"game": game}),
    )
    seconds = {row["iteration"]: round(row["seconds"]) for row in ours.metrics}
    limit = baseline.config["max_seconds"] / 3
    snapshots = (int(path.stem) for path in ours.folder.glob("snapshots/*.npz"))
    last = max(n for n in snapshots if seconds.get(n, 0) <= limit)
    opponent, opponent_seconds = (
        f"{PLAYER}{baseline.folder}",
        round(baseline.metrics[-1]["seconds"]),
    )
    points = []
    for iteration in [*(n for n in ITERATIONS if n < last), last]:
        result = match(ours, f"{PLAYER}RUN@{iteration}", opponent, GAMES)
        scores = (round(x, 4) for x in (result.score, result.score_low, result.score_high))
        points.append([iteration, seconds[iteration], opponent_seconds, GAMES, *scores])
    return points


if __name__ == "__main__":
    main()
