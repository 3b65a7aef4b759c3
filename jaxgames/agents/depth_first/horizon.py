"""Where a search stops: at the end of the game, or at a depth. Either judges all moves at once."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxgames.base.frozen import Frozen, repeat
from jaxgames.base.fusion import once
from jaxgames.core.game import Game
from jaxgames.core.state import State, for_parent
from jaxgames.evaluators.base import Evaluator, evaluate

WINDOW = 2**-10  # narrower than any gap between final scores, such as a win and a draw
# Moves that leave few replies go first, as they are the cheapest to prove. The heuristic, which
# lies in (-1, 1), counts for this many replies.
_HEURISTIC_WEIGHT = 6.0
_AT_ONCE = 16  # moves that an evaluator is asked about


class Outlook(NamedTuple):
    """Of each move [A], for the mover."""

    is_leaf: Array
    values: Array  # of the leaves
    priorities: Array  # of the others


class ToTheEnd(Frozen):
    """Values are `final_score`s."""

    def depth_at(self, level: Array) -> Array:
        """The plies left, as a table's entry has them."""
        return jnp.int32(-1)

    def look(self, game: Game, state: State, is_open: Array, level: Array) -> Outlook:
        """At the moves that `is_open` marks, or more."""
        actions = jnp.arange(game.num_actions, dtype=jnp.int32)
        # Without the past, which only forbids replies, and so cannot make a game seem over.
        children = jax.vmap(game.step, (None, 0))(state.replace(past=None), actions)
        costs = jax.vmap(
            lambda child: game.moves(child).count() + _HEURISTIC_WEIGHT * game.heuristic(child)
        )(children)
        results = for_parent(state, children, jax.vmap(final_score, (None, 0))(game, children))
        return Outlook(children.over, results, -costs.astype(jnp.float32))


class ToDepth(Frozen):
    """Values are the evaluator's, and they also order the moves."""

    evaluator: Evaluator
    key: Array
    depth: Array

    def depth_at(self, level: Array) -> Array:
        """The plies left."""
        return self.depth - level

    def look(self, game: Game, state: State, is_open: Array, level: Array) -> Outlook:
        """At the moves that `is_open` marks, a few at a time, since most actions are illegal."""
        actions, width = np.arange(game.num_actions, dtype=np.int32), min(_AT_ONCE, len(is_open))
        ranks = (is_open & (actions < actions[:, None])).sum(axis=1, dtype=jnp.int32)
        ranks = jnp.where(is_open, ranks, -1)

        def judge(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            start, values, over = carry
            is_chosen = ranks == start + np.arange(width, dtype=np.int32)[:, None]
            chosen = once((is_chosen * actions).max(axis=1))
            children = jax.vmap(game.step, (None, 0))(state.replace(past=None), chosen)
            _, found = evaluate(self.evaluator, game, repeat(self.key, width), children)
            place, is_new = ranks - start, ranks >= start
            values = jnp.where(is_new, for_parent(state, children, found)[place], values)
            return start + width, values, jnp.where(is_new, children.over[place], over)

        nothing = jnp.int32(0), jnp.zeros(len(actions), jnp.float32), jnp.zeros_like(is_open)
        _, values, over = lax.while_loop(lambda carry: carry[0] <= ranks.max(), judge, nothing)
        return Outlook(over | (self.depth_at(level) <= 1), values, values)


Horizon = ToTheEnd | ToDepth


def final_score(game: Game, state: State) -> Array:
    """The mover's result in a finished game: its margin if it has one, else +1, 0 or -1."""
    score = jnp.asarray(game.score(state)).astype(jnp.float32)
    return score if game.has_margin else jnp.sign(score)
