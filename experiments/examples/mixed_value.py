"""A value target that mixes the game's result with the search's value, swept by its own key."""

from pathlib import Path

import cyclopts

import jaxgames
from experiments.examples.sizes import FULL, SMALLEST
from jaxgames import training


def mixed(game, trajectory, search_share: float = 0.5):
    """Each keyword parameter is a config key: this one is `targets.search_share`."""
    examples = training.examples(trajectory, bootstrap=False)
    value = (1 - search_share) * examples.value + search_share * trajectory.value
    return examples.replace(value=value)


def main(*, smallest: bool = False, out: Path = Path("runs/examples")):
    """Train with three shares, and print each one's rating."""
    config = (SMALLEST if smallest else FULL) | {"targets": mixed}
    grid = {
        "targets.search_share": [0.0, 0.5] if smallest else [0.0, 0.5, 1.0],
        "seed": [0] if smallest else [0, 1, 2],
    }
    result = jaxgames.sweep(config, grid, out=out / "mixed_value")
    print(result)
    return len(result.failures)


if __name__ == "__main__":
    cyclopts.run(main)
