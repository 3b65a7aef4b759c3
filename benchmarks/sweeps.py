"""What a sweep costs: by its number of cells, by a cell's place in it, and side by side."""

import tempfile
import time
from typing import Any

import cyclopts

import jaxgames
from benchmarks.timing import print_row

_SMALL = {"iterations": 3, "evaluation.every": 0, "evaluation.opponent": "random"}
_NETWORKS = {
    "convolutions": {"network.kind": "residual"},
    "dense layers": {"network.kind": "tuples", "network.channels": 32},
}

app = cyclopts.App(name="python -m benchmarks.sweeps")


@app.command
def growth(*sizes: int) -> None:
    """Time sweeps of so many trivial cells."""
    config = {"game": "tictactoe", "agent": "random", "opponents": ["random"], "games": 2}
    _sweep(config, {"seed": [0]})
    print_row("Cells", "Seconds", "Seconds a cell", is_header=True)
    for size in sizes or (40, 400):
        began = time.perf_counter()
        _sweep(config, {"seed": range(size)})
        seconds = time.perf_counter() - began
        print_row(size, f"{seconds:.1f}", f"{seconds / size:.3f}")


@app.command
def training(cells: int = 4) -> None:
    """Time cells of the preset tictactoe that do the same work, alone and then side by side."""
    print(f"On {jaxgames.machine()}\n")
    print_row("Network", "First cell", "The others", "Side by side", "Gain", is_header=True)
    for name, network in _NETWORKS.items():
        grid = _SMALL | network | {"optimizer.value_weight": [1 + n / 100 for n in range(cells)]}
        (first, *others), (shared, *_) = (
            [row["seconds"] for row in _sweep("tictactoe", grid, games=2, side_by_side=width)]
            for width in (1, cells)
        )
        alone = sum(others) / len(others)
        print_row(name, *(f"{s:.2f} s" for s in (first, alone, shared)), f"{alone / shared:.2f}")


def _sweep(config: Any, grid: dict[str, Any], **options: Any) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        return jaxgames.sweep(config, grid, out=folder, **options).rows


if __name__ == "__main__":
    app()
