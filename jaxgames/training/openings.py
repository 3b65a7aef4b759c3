"""Openings that are sampled without a search, to vary self-play's games for little cost."""

import functools

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.agents.base import Agent
from jaxgames.base.devices import Devices
from jaxgames.base.frozen import repeat, select
from jaxgames.core.game import Game
from jaxgames.core.sampling import below, fold, indexed_keys
from jaxgames.core.state import State


@functools.partial(jax.jit, static_argnames=("games", "plies"))
def sample_openings(game: Game, agent: Agent, key: Array, games: int, plies: int) -> State:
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

    def play(shared: tuple[Game, Agent], keys: Array) -> tuple[State]:
        game, agent = shared
        lengths = jax.vmap(below, (0, None))(keys, plies + 1)

        def move(ply: Array, states: State) -> State:
            decision, _ = agent.act(game, fold(keys, ply), states)
            after = jax.vmap(game.step)(states, decision.action)
            return select((ply < lengths) & ~after.over, after, states)

        first = repeat(game.init(), len(keys))
        return (lax.fori_loop(jnp.int32(0), jnp.int32(plies), move, first),)

    keys = indexed_keys(key, games)
    return Devices.sharing(games).on_each(play, (game, agent), keys, axes=(0,))[0]
