"""Fresh targets for old positions (Schrittwieser et al., Nature 588, 2020, appendix H)."""

import functools
from typing import Annotated, Any

import jax
import jax.numpy as jnp
import pydantic
from jax import Array, lax

from jaxgames.agents.base import Agent
from jaxgames.base.devices import Devices
from jaxgames.base.frozen import Fraction, Frozen, take
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import below, fold, indexed_keys
from jaxgames.training import Replay, sparse


class Reanalysis(Frozen):
    """A config's `[reanalysis]` section.

    Attributes:
        moves: In each iteration, so many stored positions for each of `selfplay.games` are searched
            again with the newest network, whose policy replaces their target.
        value_share: The share of their value's target that the new search's value replaces.
    """

    moves: Annotated[int, pydantic.Field(ge=0, le=100_000)] = 0
    value_share: Fraction = 0.0

    @functools.partial(jax.jit, donate_argnames="replay")
    def __call__(self, game: Rules, agent: Agent, key: Array, replay: Replay, fresh: int) -> Replay:
        """Searches random positions of `game` in a `replay` again, with an `agent` and one `key`.

        Each game's `fresh` newest positions are left out. Returns the buffer, which it consumes.
        """
        age_key, search_key = jax.random.split(key)
        filled = jnp.minimum(replay.written, replay.length)
        ages = fresh + below(age_key, filled - fresh, (self.moves,))
        places = (replay.written - 1 - jnp.minimum(ages, filled - 1)) % replay.length
        keys = indexed_keys(search_key, len(replay.rows.value))
        shared, own = (self, game, agent, places), (keys, replay.rows)
        return replay.replace(rows=Devices.of(replay.rows).on_each(_search, shared, own, (0,))[0])

    def _ignored(self) -> list[str]:
        return [] if self.moves else ["value_share"]


def _search(shared: tuple[Any, ...], own: tuple[Any, ...]) -> tuple[Any]:
    (section, game, agent, places), (keys, rows) = shared, own

    def search(number: Array, rows: Any) -> Any:
        old = take(rows, at := (slice(None), places[number]))
        _, policy, value = agent.act(game, fold(keys, number), old.states)[0]
        if policy.shape != old.policy.shape:
            policy = jax.vmap(sparse.pack, (None, 0, 0))(game, old.states, policy)
        value = old.value + old.has_value * section.value_share * (value - old.value)
        return rows.replace(
            policy=rows.policy.at[at].set(policy.astype(old.policy.dtype)),
            value=rows.value.at[at].set(value.astype(old.value.dtype)),
        )

    return (lax.fori_loop(jnp.int32(0), jnp.int32(len(places)), search, rows),)
