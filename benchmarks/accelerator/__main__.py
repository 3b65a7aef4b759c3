"""The command line: runs the parts that are asked for, and keeps their rows in one file."""

import datetime
import json
import re
import sys
import time
from pathlib import Path
from typing import Annotated, Literal

import cyclopts
import jax

import jaxgames
from benchmarks.accelerator import agreement, speeds
from benchmarks.papers.results import commit
from benchmarks.timing import print_row

Part = Literal["agreement", "rules", "search", "learning"]

_ACCELERATOR = speeds.Sizes([256, 1024, 4096], channels=128, blocks=6)  # pgx's example's network
_CPU = speeds.Sizes([16, 64], channels=16, blocks=2)
_PARTS = {
    "agreement": lambda sizes: agreement.check(),
    "rules": speeds.rules,
    "search": speeds.search,
    "learning": speeds.learning,
}


def main(
    *parts: Part,
    games: Annotated[
        list[int] | None, cyclopts.Parameter(consume_multiple=True, negative=())
    ] = None,
    out: Path = Path("benchmarks/results/accelerator"),
) -> None:
    """Check the first device against the CPU, and time it beside pgx and mctx.

    Args:
        parts: By default, all.
        games: The batch sizes. Search and learning take only the smallest and the largest.
        out: The folder of the file, which is named after the device. Other parts' rows stay in it.
    """
    if games and min(games) < 1:
        sys.exit("error: --games should be 1 or more")
    sizes = _CPU if jax.default_backend() == "cpu" else _ACCELERATOR
    sizes, machine = sizes._replace(games=games or sizes.games), jaxgames.machine()
    out.mkdir(parents=True, exist_ok=True)
    file = out / f"{re.sub(r'[^A-Za-z0-9]+', '-', machine.rpartition(', JAX')[0])}.json"
    stored, faults = json.loads(file.read_text()) if file.exists() else {}, []
    for part in parts or _PARTS:
        print(f"\n{part.capitalize()}, on {machine}\n")
        began, rows = time.perf_counter(), []
        with jax.default_device(jax.local_devices()[0]):
            for row in _PARTS[part](sizes):
                if not rows:
                    print_row(*row, is_header=True)
                print_row(*(f"{cell:,}" if type(cell) is int else cell for cell in row.values()))
                rows.append(row)
        faults += [row["check"] for row in rows if not row.get("agrees", True)]
        stored[part] = {
            "machine": machine,
            "commit": commit(),
            "date": str(datetime.date.today()),
            "sizes": sizes._asdict(),
            "seconds": round(time.perf_counter() - began),
            "rows": rows,
        }
        file.write_text(json.dumps(stored, indent=2) + "\n")
    print(f"\nWrote {file}")
    if faults:
        sys.exit(f"error: this device disagrees with the CPU in {'; '.join(faults)}")


if __name__ == "__main__":
    cyclopts.run(main)
