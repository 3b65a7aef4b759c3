"""Openings that are sampled without a search, to vary self-play's games for little cost."""

import functools

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.agents.base import Agent
from jaxgames.base.devices import Devices
from jaxgames.base.frozen import select
from jaxgames.core.play import start_all, step_all
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import below, fold, indexed_keys


@functools.partial(jax.jit, static_argnames=("games", "plies"))
def sample_openings(game: Rules, agent: Agent, key: Array, games: int, plies: int) -> Position:
    """Plays a random number of moves from the start of each game, as `self_play`'s `starts`.

    Args:
        game: The rules.
        agent: Makes the moves, such as `agents.Policy(evaluator=model, temperature=1.0)`.
        key: One random key.
        games: B.
        plies: The most moves. Each game makes from 0 to this many, and none that would end it.

    Returns:
        [B] unfinished positions, spread over the devices as `start` spreads them.
    """

    def play(shared: tuple[Rules, Agent], keys: Array) -> tuple[Position]:
        game, agent = shared
        lengths = jax.vmap(below, (0, None))(keys, plies + 1)

        def move(ply: Array, states: Position) -> Position:
            decision, _ = agent.act(game, fold(keys, ply), states)
            after = step_all(game, keys, states, decision.action)
            return select((ply < lengths) & ~after.over, after, states)

        return (lax.fori_loop(jnp.int32(0), jnp.int32(plies), move, start_all(game, keys)),)

    keys = indexed_keys(key, games)
    return Devices.sharing(games).on_each(play, (game, agent), keys, axes=(0,))[0]
