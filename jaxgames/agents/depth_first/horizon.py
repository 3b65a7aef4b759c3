"""Where a search stops: at the end of the game, or at a depth. Either judges all moves at once."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.base.frozen import Frozen, Tree, repeat
from jaxgames.base.fusion import once
from jaxgames.core.branches import follow
from jaxgames.core.position import Position, for_mover, for_parent
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import true_indices
from jaxgames.evaluators.base import Evaluator, afterstate_values
from jaxgames.games.placement.game import Game

WINDOW = 2**-10  # narrower than any gap between final scores, such as a win and a draw
# Moves that leave few replies go first, as they are the cheapest to prove. The heuristic, which
# lies in (-1, 1), counts for this many replies.
_HEURISTIC_WEIGHT = 6.0
_AT_ONCE = 16  # moves that an evaluator is asked about
_MOST_ALL_AT_ONCE = 400  # actions, up to which the solver tries the illegal ones too


class Outlook(NamedTuple):
    """What each branch leads to, for the mover."""

    is_leaf: Array
    values: Array  # of the leaves
    priorities: Array  # of the others


class ToTheEnd(Frozen):
    """Values are `final_score`s."""

    def depth_at(self, state: Position) -> Array:
        """Returns the plies left, as a table's entry has them."""
        return jnp.int32(-1)

    def look(self, game: Rules, state: Position, is_open: Array) -> Outlook:
        """Looks at the branches that `is_open` marks, or at more."""

        def judge(child: Any) -> Outlook:
            replies = (
                game.moves(child).count() if isinstance(game, Game) else game.legal(child).sum()
            )
            cost = replies + _HEURISTIC_WEIGHT * game.heuristic(child)
            result = for_parent(state, child, final_score(game, child))
            return Outlook(child.over, result, -jnp.float32(cost))

        if len(is_open) > _MOST_ALL_AT_ONCE:
            return _a_few_at_a_time(game, state, is_open, jax.vmap(judge))
        return jax.vmap(judge)(_children(game, state, jnp.arange(len(is_open), dtype=jnp.int32)))


class ToDepth(Frozen):
    """Values are the evaluator's, and they also order the moves. A roll counts as no ply."""

    evaluator: Evaluator
    key: Array
    last_ply: Array

    def depth_at(self, state: Position) -> Array:
        """Returns the plies left."""
        return self.last_ply - state.ply

    def look(self, game: Rules, state: Position, is_open: Array) -> Outlook:
        """Looks at the branches that `is_open` marks."""

        def judge(children: Position) -> tuple[Array, Array]:
            keys = repeat(self.key, len(children.turn))
            values = afterstate_values(self.evaluator, game, keys, children)
            return children.over | (children.ply >= self.last_ply), for_parent(
                state, children, values
            )

        is_leaf, values = _a_few_at_a_time(game, state, is_open, judge)
        return Outlook(is_leaf, values, values)


Horizon = ToTheEnd | ToDepth


def final_score(game: Rules, state: Any) -> Array:
    """Returns the mover's result in a finished game: its margin if it has one, or its outcome."""
    if not isinstance(game, Game):
        return for_mover(state, game.margin(state) if game.has_margin else game.outcome(state))
    score = jnp.asarray(game.score(state)).astype(jnp.float32)
    return score if game.has_margin else jnp.sign(score)


def _children(game: Rules, state: Position, branches: Array) -> Position:
    # Without the past, which in Go only forbids replies, and so cannot make a game seem over.
    state = state.replace(past=None) if game.places_stones else state
    return jax.vmap(follow, (None, None, 0))(game, state, branches)


def _a_few_at_a_time(
    game: Rules, state: Position, is_open: Array, judge: Callable[..., Tree]
) -> Tree:
    """Returns what `judge` says of each open branch's child, since most actions are illegal."""
    ranks = jnp.arange(min(_AT_ONCE, len(is_open)), dtype=jnp.int32)

    def judge_next(carry: tuple[Array, Tree]) -> tuple[Array, Tree]:
        start, known = carry
        chosen = once(true_indices(is_open, start + ranks))
        found = judge(_children(game, state, chosen))
        known = jax.tree.map(lambda old, new: old.at[chosen].set(new, mode="drop"), known, found)
        return start + len(ranks), known

    like = jax.eval_shape(lambda: judge(_children(game, state, ranks)))
    nothing = jax.tree.map(lambda each: jnp.zeros(len(is_open), each.dtype), like)
    count = is_open.sum(dtype=jnp.int32)
    return lax.while_loop(lambda carry: carry[0] < count, judge_next, (jnp.int32(0), nothing))[1]
