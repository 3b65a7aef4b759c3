"""The worst result that an agent can be held to, by trying every line of play against it."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.agents.base import Agent
from jaxgames.base.frozen import repeat, take
from jaxgames.core.branches import count_branches, follow, open_branches
from jaxgames.core.decision import require_room
from jaxgames.core.play import first_of_each
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules

_WIDTH = 1024  # one shape, so one compilation


def worst_outcome(game: Rules, player: Agent, seat: int, ties: bool = False) -> float:
    """Tries every line of play against an agent, in a small game.

    Args:
        game: The rules. Every roll of the dice is tried too.
        player: The agent.
        seat: 0 for it to be Black, or 1 for White.
        ties: Whether to try every move in its policy, and not only the one that it plays.

    Returns:
        Its worst outcome: +1 if it always wins, 0 if it never loses, or else -1.
    """
    key, worst, width = jax.random.key(0), game.max_outcome, count_branches(game)
    states = jax.device_get(repeat(game.init(), 1))
    while count := len(states.turn):
        children = []
        for start in range(0, count, _WIDTH):
            chunk = take(states, np.arange(start, start + _WIDTH) % count)
            moves = np.asarray(_legal(game, chunk))
            if (is_own := (chunk.turn == seat) & np.logical_not(chunk.rolling)).any():
                decision, _ = player.act(game, key, chunk)
                require_room(decision.action)
                played = np.arange(game.num_actions) == np.asarray(decision.action)[:, None]
                own = np.asarray(decision.policy) > 0 if ties else played
                moves = np.where(
                    is_own[:, None], np.pad(own, [(0, 0), (0, width - len(own.T))]), moves
                )
            moves = moves & (np.arange(start, start + _WIDTH) < count)[:, None]
            children.append(take(jax.device_get(_successors(game, chunk)), moves))
        states, outcomes = jax.tree.map(lambda *parts: np.concatenate(parts), *children)
        worst = np.min(outcomes[states.over] * (1 - 2 * seat), initial=worst)
        states = take(states, first_of_each(game, states))
    return int(worst) if worst == int(worst) else float(worst)


@jax.jit
def _legal(game: Rules, states: Position) -> Array:
    return jax.vmap(open_branches, (None, 0))(game, states)


@jax.jit
def _successors(game: Rules, states: Position) -> tuple[Position, Array]:
    def one(state: Position, branch: Array) -> tuple[Position, Array]:
        after = follow(game, state, branch)
        return after, game.outcome(after)

    return jax.vmap(jax.vmap(one, (None, 0)), (0, None))(states, jnp.arange(count_branches(game)))
