"""The solver on Pascal Pons's positions of Connect Four, beside BitBully if that is installed."""

import importlib.util
import time
from collections.abc import Callable
from pathlib import Path

import cyclopts
import numpy as np
from rich.console import Console
from rich.progress import track

import jaxgames
from benchmarks.timing import print_row

Solver = Callable[[str], int]  # from moves to the mover's score, of which the sign counts


def main(*sets: Path) -> None:
    """Find who wins in each position of these files, each time from an empty table."""
    solvers = {"jaxgames": _ours()}
    if importlib.util.find_spec("bitbully"):
        solvers["BitBully"] = _bitbully()
    print(f"On {jaxgames.machine()}\n")
    print_row("Set", "Solver", "Right", "Seconds", is_header=True)
    for path in sets:
        positions = [line.split() for line in path.read_text().splitlines()]
        for name, solve in solvers.items():
            solve(positions[0][0])  # which compiles
            began = time.perf_counter()
            right = sum(
                np.sign(solve(moves)) == np.sign(int(score))
                for moves, score in track(
                    positions, name, console=Console(stderr=True), transient=True
                )
            )
            seconds = time.perf_counter() - began
            print_row(path.name, name, f"{right} of {len(positions)}", f"{seconds:.1f}")


def _ours() -> Solver:
    game = jaxgames.make("connect4")
    return lambda moves: (
        jaxgames.solve(game, game.replay(moves), progress=False, best_moves=False).value
    )


def _bitbully() -> Solver:
    """With no opening book. It finds the exact score, which is more than who wins."""
    from bitbully import bitbully_core

    solver = bitbully_core.BitBullyCore()

    def solve(moves: str) -> int:
        board = bitbully_core.BoardCore()
        board.setBoard([int(column) - 1 for column in moves])
        solver.resetTranspositionTable()
        return int(solver.mtdf(board, 0))

    return solve


if __name__ == "__main__":
    cyclopts.run(main)
