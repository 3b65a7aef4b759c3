"""MuZero against AlphaZero in Connect Four, after equal numbers of games and after equal time."""

from pathlib import Path

import numpy as np

from experiments.study import match, over_seeds, train, write_csv

HERE = Path(__file__).parent
GAMES = 200
PLAYERS = "gumbel:simulations=32,model={}", "policy:model={}"


def main() -> None:
    """Train both with three seeds, and write results.csv."""
    config = str(HERE / "connect4.toml")
    muzeros, alphazeros = (train(config, {"learner": name}) for name in ("muzero", "alphazero"))
    rows = []
    for equal in "games", "seconds":
        rivals = [
            min(alphazero.metrics, key=lambda row: abs(row[equal] - muzero.metrics[-1][equal]))
            for muzero, alphazero in zip(muzeros, alphazeros, strict=True)
        ]
        costs = [
            round(np.mean([row[cost] for row in each]))
            for each in ([run.metrics[-1] for run in muzeros], rivals)
            for cost in ("games", "seconds")
        ]
        for player in PLAYERS:
            scores = [
                match(
                    muzero,
                    player.format("RUN"),
                    player.format(f"{alphazero.folder}@{rival['iteration']}"),
                    GAMES,
                ).score
                for muzero, alphazero, rival in zip(muzeros, alphazeros, rivals, strict=True)
            ]
            rows.append([equal, player.partition(":")[0], *costs, *over_seeds(scores, GAMES)])
            print(*rows[-1])
    costs = [f"{name}_{cost}" for name in ("muzero", "alphazero") for cost in ("games", "seconds")]
    write_csv(HERE / "results.csv", ["equal", "agent", *costs, "score", "low", "high"], rows)


if __name__ == "__main__":
    main()
