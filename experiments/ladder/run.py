"""Elo against time per move for every baseline, from a round robin on each of two games."""

from pathlib import Path

from matplotlib.figure import Figure

import jaxgames
from experiments.study import write_csv

HERE = Path(__file__).parent
GAMES = 40
SETTINGS = {
    "othello": {
        "minimax:depth": (1, 3),
        "alphabeta:depth": (1, 3, 4),
        "mc:playouts": (2, 8, 32),
        "uct:simulations": (32, 256),
    },
    "nogo": {
        "minimax:depth": (1, 2),
        "alphabeta:depth": (1, 2),
        "mc:playouts": (1, 4, 16),
        "uct:simulations": (32, 256),
    },
}


def main() -> None:
    """Writes results.csv and ladder.png. The games go to runs/, where the study resumes."""
    figure, rows = Figure(figsize=(10, 4.2), layout="constrained"), []
    for panel, (name, families) in zip(figure.subplots(1, 2), SETTINGS.items(), strict=True):
        specs = ["random", *(f"{key}={n}" for key, values in families.items() for n in values)]
        players = {spec: jaxgames.agent(spec) for spec in specs}
        result = jaxgames.tournament(jaxgames.make(name), players, GAMES, out=f"runs/ladder-{name}")
        print(result)
        table = {
            row.name: (
                round(1000 * row.seconds_per_move, 4),
                round(row.elo),
                round(row.elo_high - row.elo),
            )
            for row in result.standings
        }
        rows += [[name, spec, *table[spec]] for spec in specs]
        for family in "random", *families:
            members = [spec for spec in specs if spec.startswith(family)]
            panel.errorbar(
                *zip(*(table[spec] for spec in members), strict=True),
                fmt="o-",
                capsize=2,
                label=family,
            )
            for spec in members:
                panel.annotate(
                    spec.partition("=")[2],
                    table[spec][:2],
                    (5, -10),
                    textcoords="offset points",
                    fontsize=8,
                )
        panel.set(
            title=name, xscale="log", xlabel=f"milliseconds a move, {GAMES // 2} games at once"
        )
        panel.grid(alpha=0.25)
    figure.axes[0].set_ylabel("Elo above random, with 95% interval")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.suptitle(jaxgames.machine(), fontsize=10)
    figure.savefig(HERE / "ladder.png", dpi=100)
    header = ["game", "agent", "ms_per_move", "elo", "elo_margin"]
    write_csv(HERE / "results.csv", header, rows)


if __name__ == "__main__":
    main()
