"""Nodes a second of minimax and alpha-beta on Othello."""

from typing import Any

import cyclopts
import jax

import jaxgames
from benchmarks.timing import measure, print_row


def main() -> None:
    """Print the rates."""
    game, key = jaxgames.make("othello"), jax.random.key(0)

    def search(agent: Any, states: jaxgames.State) -> Any:
        return agent.search(game, key, states)[1].sum()

    print(f"{jaxgames.machine()}\n")
    print_row("Search", "Positions at ply 20", "Nodes", "Nodes a second", is_header=True)
    for spec, count in (
        ("minimax:depth=3", 4096),
        ("alphabeta:depth=4", 4096),
        ("alphabeta:depth=5", 256),
        ("othello8-patterns:depth=8", 16),
        ("othello8-fitted", 4),
    ):
        timing = measure(
            search, jaxgames.agent(spec), jaxgames.random_openings(game, key, count, 20)
        )
        print_row(spec, count, f"{timing.result:,}", f"{timing.result / timing.seconds / 1e6:.2f}M")


if __name__ == "__main__":
    cyclopts.run(main)
