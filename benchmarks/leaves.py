"""Several leaves for each network call: the speed of one game's move, and the cost in Elo."""

from typing import Any

import cyclopts
import jax

import jaxgames
from benchmarks.timing import measure, print_row

_CASES = (
    ("othello", "gumbel:model=othello8-v2", 4),
    ("othello", "puct:model=othello8-v2", 8),
    ("nogo", "puct:model=nogo9-v2", 8),
    ("go", "puct:model=go9", 8),
)

app = cyclopts.App(name="python -m benchmarks.leaves")


@app.command
def speed(simulations: int = 800) -> None:
    """Time a move in the middle game."""
    print(f"On {jaxgames.machine()}\n")
    print_row("Game", "Player", "Leaves", "With one", "With those", "Ratio", is_header=True)
    for name, spec, leaves in _CASES:
        agents = [jaxgames.agent(spec, simulations=simulations, leaves=n) for n in (1, leaves)]
        game = agents[0].adapt(jaxgames.make(name))
        states = jaxgames.random_openings(game, jax.random.key(0), 1, 16)
        one, many = (measure(_move, game, agent, states, at_least=2).seconds for agent in agents)
        print_row(name, f"`{spec}`", leaves, f"{one:.3f} s", f"{many:.3f} s", f"{one / many:.1f}")


@app.command
def strength(simulations: int = 800, games: int = 400) -> None:
    """In Othello, compare Gumbel's moves with those of one leaf, and play PUCT against one leaf."""
    game = jaxgames.make("othello")
    gumbel, puct = (
        [jaxgames.agent(spec, simulations=simulations, leaves=n) for n in (leaves, 1)]
        for _, spec, leaves in _CASES[:2]
    )
    states = jaxgames.random_openings(game, jax.random.key(0), 64, 20)
    many, one = (_move(game, agent, states) for agent in gumbel)
    print(f"Gumbel makes the same move in {(many == one).sum()} of 64 positions", flush=True)
    print(f"PUCT:\n{jaxgames.cached_match(game, *puct, games, folder='runs/leaves')}")


def _move(game: jaxgames.Game, agent: jaxgames.Agent, states: jaxgames.State) -> Any:
    return agent.act(game, jax.random.key(0), states)[0].action


if __name__ == "__main__":
    app()
