"""A new rule for selecting moves in the tree, which drives self-play, beside PUCT's."""

from pathlib import Path

import cyclopts
import jax
import jax.numpy as jnp

import jaxgames
from experiments.examples.sizes import FULL, SMALLEST
from jaxgames import search, testing


class Thompson(search.Puct):
    """Follows the best of one draw from each move's value, which visits make less uncertain.

    It keeps PUCT's root noise, backup and decision. `spread` becomes the key `search.spread`.
    """

    spread: float = 0.5

    def select(self, node):
        mean = jnp.where(node.visits > 0, node.q, node.value)
        noise = jax.random.normal(node.key, node.q.shape, jnp.float32)
        return node.best(mean + (node.prior + self.spread * noise) / jnp.sqrt(1 + node.visits))


def main(*, smallest: bool = False, out: Path = Path("runs/examples")):
    """Check the rule, train with it and with PUCT, and print each one's rating."""
    config = SMALLEST if smallest else FULL
    testing.check_agent(Thompson(simulations=8), jaxgames.make("tictactoe"))
    grid = {"search": [Thompson, "puct"], "seed": [0] if smallest else [0, 1, 2]}
    result = jaxgames.sweep(config, grid, out=out / "selection_rule")
    print(result)
    return len(result.failures)


if __name__ == "__main__":
    cyclopts.run(main)
