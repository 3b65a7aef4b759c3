"""TD(lambda) on Othello: how one ply over the network fares against the baselines."""

from pathlib import Path

from matplotlib.figure import Figure

from experiments.study import draw_band, match, over_seeds, train, write_csv

HERE = Path(__file__).parent
OPPONENTS, GAMES = ("random", "alphabeta:depth=1", "alphabeta:depth=2", "alphabeta:depth=3"), 1000


def main() -> None:
    """Writes results.csv and curve.png."""
    runs, rows = train("td-othello", {}), []
    for opponent in OPPONENTS:
        scores = [match(run, "greedy:model=RUN", opponent, GAMES).score for run in runs]
        rows.append([opponent, GAMES, *scores, *over_seeds(scores, GAMES)])
    header = ["opponent", "games_a_seed", "seed_0", "seed_1", "seed_2", "mean", "low", "high"]
    write_csv(HERE / "results.csv", header, rows)

    figure = Figure(figsize=(6, 4), layout="constrained")
    panel = figure.subplots()
    scored = [[row for row in run.metrics if "score" in row] for run in runs]
    scores = [[row["score"] for row in rows] for rows in scored]
    thousands, games = (
        [row["games"] / 1000 for row in scored[0]],
        runs[0].config["evaluation.games"],
    )
    draw_band(panel, thousands, scores, "greedy", "o-", games)
    panel.axhline(0.5, color="grey", linestyle=":")
    panel.set(xlabel="thousands of games of self-play", ylabel="score against alphabeta:depth=2")
    panel.set_title("Mean of three seeds, with its 95% interval", fontsize=10)
    figure.savefig(HERE / "curve.png", dpi=100)


if __name__ == "__main__":
    main()
