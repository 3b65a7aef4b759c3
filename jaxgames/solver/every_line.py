"""The worst result that an agent can be held to, by trying every line of play against it."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.agents.base import Agent
from jaxgames.base.frozen import repeat, take
from jaxgames.core.game import Game
from jaxgames.core.hashing import fingerprint
from jaxgames.core.state import State
from jaxgames.core.words import as_stored

_WIDTH = 1024  # one shape, so one compilation


def worst_outcome(game: Game, player: Agent, seat: int, ties: bool = False) -> int:
    """Tries every line of play against an agent, in a small game.

    Args:
        game: Rules in which the stones and the turn are the whole position.
        player: The agent.
        seat: 0 for it to be Black, or 1 for White.
        ties: Whether to try every move in its policy, and not only the one that it plays.

    Returns:
        +1 if it always wins, 0 if it never loses, or else -1.
    """
    key, worst = jax.random.key(0), 1
    states = jax.device_get(repeat(game.init(), 1))
    while count := len(states.turn):
        children = []
        for start in range(0, count, _WIDTH):
            chunk = take(states, np.arange(start, start + _WIDTH) % count)
            moves = np.asarray(_legal(game, chunk))
            if (is_own := chunk.turn == seat).any():
                decision, _ = player.act(game, key, chunk)
                played = np.arange(game.num_actions) == np.asarray(decision.action)[:, None]
                own = np.asarray(decision.policy) > 0 if ties else played
                moves = np.where(is_own[:, None], own, moves)
            moves = moves & (np.arange(start, start + _WIDTH) < count)[:, None]
            children.append(take(jax.device_get(_successors(game, chunk)), moves))
        states, outcomes, hashes = jax.tree.map(lambda *parts: np.concatenate(parts), *children)
        worst = min(worst, np.min(outcomes[states.over] * (1 - 2 * seat), initial=1))
        positions = np.rec.fromarrays([as_stored(hashes), states.turn])
        distinct = np.unique(positions, return_index=True)[1]
        states = take(states, distinct[~states.over[distinct]])
    return int(worst)


@jax.jit
def _legal(game: Game, states: State) -> Array:
    return jax.vmap(game.legal)(states)


@jax.jit
def _successors(game: Game, states: State) -> tuple[State, Array, Array]:
    def one(state: State, action: Array) -> tuple[State, Array, Array]:
        after = game.step(state, action)
        return after, game.outcome(after), fingerprint(after.mover, after.opponent)

    return jax.vmap(jax.vmap(one, (None, 0)), (0, None))(states, jnp.arange(game.num_actions))
