"""Changes one thing at a time in a recipe, and rates each variant at equal wall time."""

import tempfile
from pathlib import Path
from typing import Any

import cyclopts

import jaxgames
from experiments.study import SEEDS, write_csv
from jaxgames.progress import note
from jaxgames.runs.config import folder_name

HERE, RUNS = Path(__file__).parent, Path("runs/learning")
RECIPE, BOARDS, GAMES = HERE / "small.toml", ("nogo:size=6", "othello:size=6"), 400

# A variant whose iterations cost more or less has a horizon to suit.
VARIANTS: dict[str, dict[str, Any]] = {
    "the recipe": {},
    "without the final board": {"selfplay.final_board_weight": 0.0},
    "search values in the target": {"selfplay.td_lambda": 0.95},
    "AdamW": {"optimizer.kind": "adamw", "optimizer.learning_rate": 0.004},
    "the value from means": {"network.kind": "residual"},
    "global pooling": {"network.kind": "pooled", "optimizer.horizon": 19},
    "weight averaging": {"weight_averaging": 0.9},
    "playout-cap randomisation": {"selfplay.fast_moves": 16, "optimizer.horizon": 18},
    "2 simulations throughout": {"search.simulations": 2, "optimizer.horizon": 34},
    "2 simulations rising to 8": {
        "search": {"first_simulations": 2, "doubling_every": 10},
        "optimizer.horizon": 28,
    },
    "each position used once": {"optimizer.updates": 16, "optimizer.horizon": 28},
    "each position used four times": {"optimizer.updates": 64, "optimizer.horizon": 14},
}


def main(*names: str) -> None:
    """Write screen.csv, for all variants or those named. The same command resumes."""
    rows = []
    for board in BOARDS:
        compile_first(board, {})
        rival = jaxgames.train(
            RECIPE, {"game": board, "seed": 100}, out=RUNS / folder_name(board), progress=False
        )
        opponent = f"gumbel:simulations=8,model={rival.folder}"
        for name in names or VARIANTS:
            out = RUNS / folder_name(f"{board}-{name}")
            if not out.exists():
                compile_first(board, VARIANTS[name])
            grid = {"game": board, **VARIANTS[name], "seed": SEEDS}
            (row,) = jaxgames.sweep(
                RECIPE, grid, out=out, opponents=[opponent], games=GAMES, progress=False
            ).rows
            columns = ["elo", "elo_low", "elo_high", "seconds", "games", "evaluations"]
            rows.append([board, name, *(row[column] for column in columns)])
            note(", ".join(map(str, rows[-1])))
    write_csv(HERE / "screen.csv", ["board", "variant", *columns], rows)


def compile_first(board: str, variant: dict[str, Any]) -> None:
    """A run that is thrown away, so that no seed's time goes on compiling."""
    iterations = 2 * variant.get("search", {}).get("doubling_every", 0) + 2
    with tempfile.TemporaryDirectory() as folder:
        brief = {"game": board, "iterations": iterations, "max_seconds": 0}
        jaxgames.train(RECIPE, variant | brief, out=folder, progress=False)


if __name__ == "__main__":
    cyclopts.run(main)
