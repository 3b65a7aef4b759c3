"""Why units die: the optimiser's rate, growing a network, and normalisation, on 6x6 NoGo."""

from pathlib import Path
from typing import Any

import numpy as np

import jaxgames
from experiments.study import NO_MATCHES, SEEDS, write_csv

HERE, RUNS = Path(__file__).parent, Path("runs/dead-units")
# The preset `nogo`, which made `nogo9`, with many small updates on few games.
SMALL = NO_MATCHES | {
    "game": "nogo:size=6",
    "iterations": 30,
    "network": {"channels": 16, "blocks": 2},
    "search": {"simulations": 4},
    "selfplay": {"games": 32, "moves": 16, "replay": 8192},
    "optimizer": {"batch_size": 64, "updates": 32, "horizon": 30, "final_fraction": 1.0},
    "logging": {"checkpoint_every": 30, "tensorboard": False},
}
RATES = 0.001, 0.008


def main() -> None:
    """Writes dead_units.csv. The same command resumes."""
    rows = []
    for kind in "residual", "batchnorm":
        for rate in RATES:
            for name, shares in _stages(kind, rate).items():
                rows.append([kind, rate, name, *np.round(shares, 3)])
                print(*rows[-1], flush=True)
    write_csv(
        HERE / "dead_units.csv", ["kind", "rate", "stage", *map("seed_{}".format, SEEDS)], rows
    )


def _stages(kind: str, rate: float) -> dict[str, list[float]]:
    """The dead share at the end of each seed's first stage, and of a second with one more block."""
    shares: dict[str, list[float]] = {"first": [], "grown": []}
    for seed in SEEDS:
        overrides: dict[str, Any] = {
            "network.kind": kind,
            "optimizer.learning_rate": rate,
            "seed": seed,
        }
        for stage, found in shares.items():
            out = RUNS / f"{kind}-{rate}-{stage}-{seed}"
            run = jaxgames.train("nogo", SMALL | overrides, out=out)
            found.append(run.metrics[-1]["dead_units"])
            overrides |= {"network.blocks": 3, "initial_model": run}
    return shares


if __name__ == "__main__":
    main()
