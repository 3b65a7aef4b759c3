"""Changes one thing at a time in a recipe, and rates each variant at equal wall time."""

import tempfile
from pathlib import Path
from typing import Any

import jaxgames
from experiments.study import SEEDS, write_csv
from jaxgames.progress import note
from jaxgames.runs.config import folder_name

HERE, RUNS = Path(__file__).parent, Path("runs/learning")
RECIPE, GAMES = HERE / "small.toml", 400
COLUMNS = "elo", "elo_low", "elo_high", "seconds", "games", "evaluations"

Keys = dict[str, Any]

# A variant whose iterations cost more or less has a horizon to suit.
ADAMW = {"optimizer.kind": "adamw", "optimizer.learning_rate": 0.004}
ONCE = {"optimizer.updates": 16, "optimizer.horizon": 28}
TWICE = {"optimizer.updates": 32, "optimizer.horizon": 21}
RISING = {"search.doubling_every": 10, "optimizer.horizon": 28}

FIRST = {"game": "othello:size=6"}
FIRST_VARIANTS: dict[str, Keys] = {
    "the recipe": {},
    "the result alone as the value target": {"selfplay.td_lambda": 1.0},
    "lambda 0.5": {"selfplay.td_lambda": 0.5},
    "AdamW": ADAMW,
    "the value from means": {"network.kind": "residual"},
    "global pooling": {"network.kind": "pooled", "optimizer.horizon": 25},
    "the final board as a target": {"selfplay.final_board_weight": 1.0},
    "weight averaging": {"weight_averaging": 0.9},
    "playout-cap randomisation": {"selfplay.fast_moves": 32, "optimizer.horizon": 19},
    "4 simulations rising to 16": RISING
    | {"search.first_simulations": 4, "search.simulations": 16},
    "each position used twice": TWICE,
    "each position used half a time": {"optimizer.updates": 8, "optimizer.horizon": 34},
}

# With the three changes that gained in the first round.
SECOND = {
    "game": "nogo:size=6",
    "selfplay.td_lambda": 1.0,
    "selfplay.final_board_weight": 1.0,
    **TWICE,
}
SECOND_VARIANTS: dict[str, Keys] = {
    "the recipe": {},
    "without the final board": {"selfplay.final_board_weight": 0.0},
    "search values in the target": {"selfplay.td_lambda": 0.95},
    "AdamW": ADAMW,
    "the value from means": {"network.kind": "residual"},
    "global pooling": {"network.kind": "pooled", "optimizer.horizon": 19},
    "weight averaging": {"weight_averaging": 0.9},
    "playout-cap randomisation": {"selfplay.fast_moves": 16, "optimizer.horizon": 18},
    "2 simulations throughout": {"search.simulations": 2, "optimizer.horizon": 34},
    "2 simulations rising to 8": RISING | {"search.first_simulations": 2},
    "each position used once": ONCE,
    "each position used four times": {"optimizer.updates": 64, "optimizer.horizon": 14},
}

# Later in training. All runs go on from one model, so their seeds also differ less.
START = SECOND | {"game": "othello:size=6", "max_seconds": 64, "optimizer.horizon": 64}
THIRD = START | {
    "initial_model": str(RUNS / "start"),
    "max_seconds": 32,
    "optimizer.learning_rate": 0.006,
    "optimizer.horizon": 32,
}
THIRD_VARIANTS: dict[str, Keys] = {
    "the recipe": {},
    "lambda 0.9": {"selfplay.td_lambda": 0.9},
    "lambda 0.7": {"selfplay.td_lambda": 0.7},
    "weight averaging": {"weight_averaging": 0.95},
    "16 simulations": {"search.simulations": 16, "optimizer.horizon": 23},
    "playout-cap randomisation": {"selfplay.fast_moves": 16, "optimizer.horizon": 28},
}


def main() -> None:
    """Writes screen.csv. The same command resumes."""
    jaxgames.train(RECIPE, START | {"seed": 200}, out=THIRD["initial_model"])
    rows = [
        *screen("othello", FIRST, FIRST_VARIANTS),
        *screen("nogo", SECOND, SECOND_VARIANTS),
        *screen("othello-later", THIRD, THIRD_VARIANTS),
    ]
    write_csv(HERE / "screen.csv", ["round", "variant", *COLUMNS], rows)


def screen(board: str, recipe: Keys, variants: dict[str, Keys]) -> list[list[Any]]:
    """A sweep over the seeds for each variant, against the recipe's model from another seed."""
    rows = []
    compile_first(recipe)
    rival = jaxgames.train(RECIPE, recipe | {"seed": 100}, out=RUNS / folder_name(board))
    opponents = [f"gumbel:simulations=8,model={rival.folder}"]
    for name, variant in variants.items():
        out = RUNS / folder_name(f"{board}-{name}")
        if not out.exists():
            compile_first(recipe | variant)
        grid = recipe | variant | {"seed": SEEDS}
        (row,) = jaxgames.sweep(RECIPE, grid, out=out, opponents=opponents, games=GAMES).rows
        rows.append([board, name, *(row[column] for column in COLUMNS)])
        note(", ".join(map(str, rows[-1])))
    return rows


def compile_first(keys: Keys) -> None:
    """A run that is thrown away, so that no seed's time goes on compiling."""
    brief = {"iterations": 2 * keys.get("search.doubling_every", 0) + 2, "max_seconds": 0}
    with tempfile.TemporaryDirectory() as folder:
        jaxgames.train(RECIPE, keys | brief, out=folder, progress=False)


if __name__ == "__main__":
    main()
