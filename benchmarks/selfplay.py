"""How self-play's time divides between the network, the search and the rules.

The three are fused into one program, so each is timed on its own: the network and the rules once
for each evaluation that self-play makes, and the search as self-play with a free evaluator, less
the rules. Their sum stands beside the time of real self-play, as a check.
"""

from typing import Any

import cyclopts
import jax
import jax.numpy as jnp
from jax import Array, lax

import jaxgames
from benchmarks.timing import measure, print_row
from jaxgames import Evaluator, State, training
from jaxgames.config.specs import parse_pairs
from jaxgames.evaluators import Heuristic
from jaxgames.runs.config import read_config


def main(config: str = "nogo", /, *overrides: str) -> None:
    """Time one iteration of an AlphaZero config, such as `nogo search.kind=puct`."""
    checked, key = read_config(config, parse_pairs(overrides)), jax.random.key(0)
    learner = checked.learner
    game = learner.adapt(checked.game)
    state, metrics = learner.step(game, key, learner.init(game, key))
    states, calls = state.states, metrics["evaluations"] // learner.selfplay.games
    actions = jax.vmap(game.legal)(states).argmax(axis=1)

    def selfplay(evaluator: Evaluator, states: State) -> Any:
        agent = learner.search.agent(evaluator)
        return training.self_play(game, agent, key, states, learner.selfplay.moves)

    def rules(states: State, actions: Array) -> Any:
        def one(state: State, action: Array) -> Any:
            after = game.step(state, action)
            return (
                after,
                game.legal(after),
                game.outcome(after),
                learner.network.planes(game, after),
            )

        def call(_: Any, actions: Array) -> tuple[Any, None]:
            return jax.vmap(one)(states, actions), None

        return lax.scan(call, call(None, actions)[0], jnp.tile(actions, (calls - 1, 1)))[0]

    def network(model: Any, planes: Array) -> Any:
        return model.apply(game, planes)

    def update(train_state: Any, replay: Any) -> Any:
        return learner._update(game, key, jnp.uint32(0), train_state, replay)

    whole = measure(selfplay, learner.model(state), states, at_least=15).seconds
    on_rules = measure(rules, states, actions)
    parts = {
        "network": calls
        * measure(network, learner.model(state), on_rules.result[-1], at_least=15).seconds,
        "search": measure(selfplay, Heuristic(), states).seconds - on_rules.seconds,
        "rules and planes": on_rules.seconds,
    }
    updates = learner.optimizer.updates * measure(update, state.train_state, state.replay).seconds

    print(f"{' '.join([config, *overrides])} on {jaxgames.machine()}\n")
    print_row("Part", "Seconds an iteration", "Share", is_header=True)
    for name, seconds in parts.items():
        print_row(name, f"{seconds:.3f}", f"{seconds / sum(parts.values()):.1%}")
    print(
        f"\nThe parts add up to {sum(parts.values()):.2f} s. Real self-play takes {whole:.2f} s "
        f"({metrics['evaluations'] / whole:,.0f} evaluations a second), "
        f"and the updates {updates:.2f} s."
    )


if __name__ == "__main__":
    cyclopts.run(main)
