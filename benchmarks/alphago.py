"""What AlphaGo's planes cost on real positions, and its rollouts' speed beside pgx's."""

import itertools
from typing import Any

import cyclopts
import jax
import numpy as np

import jaxgames
from benchmarks.rules import pgx_games
from benchmarks.timing import measure, print_row, repeat
from experiments.study import mean_interval
from jaxgames import training
from jaxgames.evaluators.rollout import guided_playouts

POSITIONS, GAMES, ROUNDS = 256, 1024, 5


def main(model: str, records: str) -> None:
    """Print both tables, for a run of the preset alphago and a file of 9x9 games."""
    bundle: Any = jaxgames.load(model)
    game = bundle.adapt(jaxgames.make("go"))
    dataset = training.split_games(
        game, itertools.islice(jaxgames.training_games(records, game), 1024), 0
    ).training
    states = dataset.examples(
        game, np.linspace(0, len(dataset.actions) - 1, POSITIONS, dtype=int)
    ).states
    policy = bundle.members["supervised"]

    def cost(title: str, function: Any, *arguments: Any) -> Any:
        timing = measure(function, *jax.device_put(arguments))
        print_row(title, f"{1e6 * timing.seconds / POSITIONS:.1f}", f"{timing.compile_seconds:.1f}")
        return timing.result

    print(f"{jaxgames.machine()}\n")
    print_row(f"At {POSITIONS} positions", "Microseconds each", "Compiling, s", is_header=True)
    planes = {
        name: cost(name, jax.vmap(lambda state, f=feature: f.planes(game, state)), states)
        for name, feature in game.features.items()
        if name not in ("ones", "zeros", "colour")
    }
    cost("the policy network", type(policy).apply, policy, game, planes["alphago"])

    print()
    print_row("Round", "Rollout policy, moves a second", "pgx, random", "Ratio", is_header=True)
    game, ratios = jaxgames.make("go"), []
    keys, starts = jax.random.split(jax.random.key(0), GAMES), repeat(game.init(), GAMES)
    for number in range(1, ROUNDS + 1):
        ours = measure(guided_playouts, game, bundle.members["rollout"], keys, starts)
        with jax.enable_x64(False):
            *_, actions, theirs = pgx_games.__wrapped__("go_9x9", GAMES)
        rates = int(ours.result.ply.sum()) / ours.seconds, actions.size / theirs.seconds
        ratios.append(rates[0] / rates[1])
        print_row(number, *(f"{rate:,.0f}" for rate in rates), f"{ratios[-1]:.1f}")
    print(
        "\nMean ratio {:.1f}, with a 95% interval of {:.1f} to {:.1f}.".format(
            *mean_interval(ratios)
        )
    )


if __name__ == "__main__":
    cyclopts.run(main)
