"""Monte Carlo with a network: the paper's two experiments, its claim, and the list's length."""

from pathlib import Path
from typing import Any

import cyclopts
import numpy as np
from matplotlib.figure import Figure

from experiments.study import NO_MATCHES, draw_band, match, over_seeds, train, write_csv

HERE = Path(__file__).parent
BUDGET, LENGTHS, GAMES = 96, (1, 3, 8, 24), 60
PLAIN, TRAINED, UNTRAINED = f"mc:budget={BUDGET}", "shortlist:model=RUN", "shortlist:model=RUN@0"
FIRST_GAMES = 400  # against its untrained self


def with_length(length: int) -> str:
    """The trained player, with the same playouts in all."""
    return TRAINED if length == 3 else f"{TRAINED},length={length},playouts={BUDGET // length}"


def main(*, records: str = "") -> None:
    """Write results.csv and shortlist.png. --records names games to start from."""
    runs = train("shortlist-go", NO_MATCHES | ({"starts.records": records} if records else {}))
    rows: list[list[Any]] = []

    def play(label: str, first: str, second: str, games: int = GAMES) -> list[float]:
        results = [match(run, first, second, games) for run in runs]
        scores = [round(result.score, 4) for result in results]
        ratio = np.mean([result.seconds[0] / result.seconds[1] for result in results])
        rows.append(
            [label, first, second, games, *scores, *over_seeds(scores, games), round(ratio, 2)]
        )
        return scores

    bars = {"against its untrained self": play("experiment 2", TRAINED, UNTRAINED, FIRST_GAMES)}
    by_length = []
    for length in LENGTHS:
        player, name = with_length(length), f"list of {length}"
        by_length.append(play(f"{name}, equal playouts", player, PLAIN))
        if length in (3, 8):
            slower = f"mc:budget={round(BUDGET * rows[-1][-1])}"
            bars[f"{name}, equal playouts"] = by_length[-1]
            for label, first, second in (
                (f"{name}, equal time", player, slower),
                (f"random {name}", f"{player},epsilon=1", PLAIN),
            ):
                bars[label] = play(label, first, second)
    header = ["test", "agent", "opponent", "games_a_seed", "seed_0", "seed_1", "seed_2"]
    write_csv(HERE / "results.csv", [*header, "mean", "low", "high", "time_ratio"], rows)
    plot(runs, bars, np.transpose(by_length))


def plot(runs: list[Any], bars: dict[str, list[float]], by_length: np.ndarray) -> None:
    """The learning curve, the matches, and the lengths."""
    figure = Figure(figsize=(14, 3.8), layout="constrained")
    learning, matches, lengths = figure.subplots(1, 3)
    ended = [[row for row in run.metrics if row["learner_score"] is not None] for run in runs]
    shared = min(map(len, ended))
    scores = [[row["learner_score"] for row in rows[-shared:]] for rows in ended]
    draw_band(learning, [row["iteration"] for row in ended[0][-shared:]], scores, "", "o-")
    learning.set(title="training against the untrained player", xlabel="iteration", ylabel="score")
    games = [FIRST_GAMES, *[GAMES] * (len(bars) - 1)]
    mean, low, high = over_seeds(np.transpose(list(bars.values())), games)
    matches.barh(list(bars), mean, xerr=[mean - low, high - mean], capsize=3, height=0.5)
    matches.axvline(0.5, color="grey", linestyle=":")
    matches.set(title="against mc, but for the first", xlabel="score", xlim=(0, 1.02))
    matches.invert_yaxis()
    draw_band(lengths, LENGTHS, by_length, "", "o-", GAMES)
    lengths.set(title=f"against mc, {BUDGET} playouts each", xscale="log", ylabel="score")
    lengths.set_xticks(LENGTHS, map(str, LENGTHS))
    lengths.set(xlabel="moves on the list", ylim=(-0.02, 1.02))
    lengths.minorticks_off()
    figure.suptitle("Mean of three seeds, with its 95% interval", fontsize=10)
    figure.savefig(HERE / "shortlist.png", dpi=90)


if __name__ == "__main__":
    cyclopts.run(main)
