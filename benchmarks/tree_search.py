"""Simulations a second with a free evaluator: our loop beside mctx's own policies."""

from typing import Any

import cyclopts
import jax
import jax.numpy as jnp

import jaxgames
from benchmarks.mctx_search import Mctx
from benchmarks.timing import measure, print_row
from jaxgames import State
from jaxgames.evaluators import Hashed

_SIZES = "1x400", "256x8", "64x32", "256x128", "64x400", "64x1600"


def main(*sizes: str, game: str = "nogo") -> None:
    """Print a row for each search and each of `sizes`, which are GAMESxSIMULATIONS."""
    rules, key = jaxgames.make(game), jax.random.key(0)

    def act(agent: jaxgames.Agent, states: State) -> Any:
        return agent.act(rules, key, states)

    print(f"{game} on {jaxgames.machine()}\n")
    print_row("Search", "Games", "Simulations", "Ours", "mctx", "Ratio", is_header=True)
    for kind in "gumbel", "puct":
        for games, simulations in (map(int, size.split("x")) for size in sizes or _SIZES):
            states = jax.vmap(rules.step, (None, 0))(
                rules.init(), jnp.arange(games) % rules.num_points
            )
            ours, rates = jaxgames.agent(kind, model=Hashed(), simulations=simulations), []
            theirs = Mctx(
                evaluator=Hashed(), kind=kind, simulations=simulations, is_rescaled=kind == "gumbel"
            )
            # mctx would take many minutes over the largest.
            for agent in (ours, theirs)[: 1 + (games * simulations**2 < 5e7)]:
                rates.append(games * simulations / measure(act, agent, states).seconds)
            peer = (
                (f"{rates[1] / 1e3:.1f}k", f"{rates[0] / rates[1]:.1f}") if rates[1:] else ("", "")
            )
            print_row(kind, games, simulations, f"{rates[0] / 1e3:.0f}k", *peer)


if __name__ == "__main__":
    cyclopts.run(main)
