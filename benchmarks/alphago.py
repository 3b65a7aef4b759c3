"""What AlphaGo's planes cost on real positions, and its rollouts' speed beside pgx's."""

import itertools
import statistics
from typing import Any

import cyclopts
import jax

import jaxgames
from benchmarks.rules import pgx_moves
from benchmarks.timing import measure, print_row
from jaxgames.base.devices import machine
from jaxgames.base.frozen import repeat
from jaxgames.evaluators.rollout import guided_playouts
from jaxgames.formats.checking import training_games
from jaxgames.training.dataset import scattered, split_games

POSITIONS, GAMES, ROUNDS = 256, 1024, 5


def main(model: str, records: str) -> None:
    """Print both tables, for a run of the preset alphago and a file of 9x9 games."""
    team: Any = jaxgames.load(model)
    game = team.adapt(jaxgames.make("go"))
    dataset = split_games(game, itertools.islice(training_games(records, game), 1024), 0).training
    states = dataset.examples(game, scattered(len(dataset.actions), 0, POSITIONS)).states
    policy = team.members["supervised"]

    def cost(title: str, function: Any, *arguments: Any) -> Any:
        timing = measure(function, *jax.device_put(arguments))
        print_row(title, f"{1e6 * timing.seconds / POSITIONS:.1f}", f"{timing.compile_seconds:.1f}")
        return timing.result

    print(f"{machine()}\n")
    print_row(f"At {POSITIONS} positions", "Microseconds each", "Compiling, s", is_header=True)
    planes = {
        name: cost(name, jax.vmap(lambda state, f=feature: f.planes(game, state)), states)
        for name, feature in game.features.items()
        if name not in ("ones", "zeros", "colour")
    }
    cost("the policy network", policy.architecture.apply, game, policy.weights, planes["alphago"])

    print()
    print_row("Round", "Rollout policy, moves a second", "pgx, random", "Ratio", is_header=True)
    game, ratios = jaxgames.make("go"), []
    keys, starts = jax.random.split(jax.random.key(0), GAMES), repeat(game.init(), GAMES)
    for number in range(1, ROUNDS + 1):
        ours = measure(guided_playouts, game, team.members["rollout"], keys, starts)
        with jax.enable_x64(False):
            moves, theirs = pgx_moves.__wrapped__("go_9x9", GAMES)["playouts"]
        rates = int(ours.result.ply.sum()) / ours.seconds, moves / theirs.seconds
        ratios.append(rates[0] / rates[1])
        print_row(number, *(f"{rate:,.0f}" for rate in rates), f"{ratios[-1]:.1f}")
    margin = 2.776 * statistics.stdev(ratios) / ROUNDS**0.5  # Student's t, for four degrees
    print(f"\nMean ratio {statistics.mean(ratios):.1f} ± {margin:.1f}, at 95%.")


if __name__ == "__main__":
    cyclopts.run(main)
