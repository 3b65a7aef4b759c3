"""Prints the tables of waits, each beside a peer or beside the import of JAX."""

from pathlib import Path
from typing import Literal, get_args

import cyclopts

import jaxgames
from benchmarks.waits import network, solver, starts, widths

Table = Literal["starts", "network", "solver", "widths"]


def main(*tables: Table, zebra: Path | None = None, only: str = "") -> None:
    """Print some of the tables, or all. A peer that is not installed is left out.

    Args:
        tables: `solver` reads Pons's and the FFO's positions from the folder JAXGAMES_DATA.
        zebra: Zebra's program scrzebra, which reads its weights from its own folder.
        only: A word that a row's title must have.
    """
    print(f"On {jaxgames.machine()}")
    printers = {
        "starts": starts.main,
        "network": network.main,
        "solver": lambda only: solver.main(only, zebra),
        "widths": widths.main,
    }
    for table in tables or get_args(Table):
        print()
        printers[table](only)


if __name__ == "__main__":
    cyclopts.run(main)
