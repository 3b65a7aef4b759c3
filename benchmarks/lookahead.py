"""Nodes a second of minimax and alpha-beta on Othello, and the solver on FFO endgames."""

import time
from pathlib import Path
from typing import Any

import cyclopts
import jax
import numpy as np

import jaxgames
from benchmarks.timing import measure, print_row


def main(*, endgames: Path | None = None) -> None:
    """Print the rates. With --endgames, also solve each position of an OBF file and check it."""
    game, key = jaxgames.make("othello"), jax.random.key(0)

    def search(agent: Any, states: jaxgames.State) -> Any:
        return agent.search(game, key, states)[1].sum()

    print(f"{jaxgames.machine()}\n")
    print_row("Search", "Positions at ply 20", "Nodes", "Nodes a second", is_header=True)
    for spec, count in (
        ("minimax:depth=3", 4096),
        ("alphabeta:depth=4", 4096),
        ("alphabeta:depth=5", 256),
    ):
        timing = measure(
            search, jaxgames.agent(spec), jaxgames.random_openings(game, key, count, 20)
        )
        print_row(spec, count, f"{timing.result:,}", f"{timing.result / timing.seconds / 1e6:.1f}M")
    if endgames:
        _solve_all(game, endgames.read_text().splitlines())


def _solve_all(game: jaxgames.Game, lines: list[str]) -> None:
    print()
    print_row("Endgame", "Score", "Best moves", "As published", "Nodes", "Seconds", is_header=True)
    began = time.perf_counter()
    for number, line in enumerate(filter(str.strip, lines), 1):
        position, *moves = line.strip().rstrip(";").split(";")
        published = {
            name.strip().lower(): int(score) for name, score in (m.split(":") for m in moves)
        }
        cells = np.reshape(list(position[:64]), game.shape)
        state = game.setup(cells == "X", cells == "O", int(position[-1] == "O"))
        started = time.perf_counter()
        solution = jaxgames.solve(game, state, progress=False)
        best = max(published.values())
        agrees = solution.score == best and {m for m in published if published[m] == best} == {
            *solution.best_moves
        }
        found = f"{solution.score:+}", " ".join(solution.best_moves), "yes" if agrees else "NO"
        print_row(number, *found, f"{solution.nodes:,}", f"{time.perf_counter() - started:.1f}")
    print(f"\nIn all {time.perf_counter() - began:.0f} s, compiling included.")


if __name__ == "__main__":
    cyclopts.run(main)
