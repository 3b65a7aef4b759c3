"""Fail-soft alpha-beta, which can be paused after any number of nodes.

A position that awaits a roll is worth the expectation over all rolls, each searched in full.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxgames.agents import ordering
from jaxgames.agents.depth_first.horizon import Horizon, Outlook, look_at_each
from jaxgames.agents.depth_first.table import Entry, look_up, store
from jaxgames.base.frozen import repeat, take
from jaxgames.base.fusion import in_one_kernel
from jaxgames.core.branches import count_branches, follow, roll_chances
from jaxgames.core.position import Position, for_parent
from jaxgames.core.rules import Rules


class _Frame(NamedTuple):
    state: Position
    sort_keys: Array
    last_key: Array
    alpha: Array
    beta: Array
    best: Array
    best_action: Array
    known: Entry  # what the table held on the way down


class Search(NamedTuple):
    """A search under way."""

    table: Array
    stack: _Frame  # a frame for each move and each roll of the longest line
    level: Array  # of the frame on top; -1 once the search is over
    past: Any
    nodes: Array  # since the last pause
    horizon: Horizon


@functools.partial(jax.jit, donate_argnames="table")
def begin(
    game: Rules, table: Array, state: Position, alpha: Array, beta: Array, horizon: Horizon
) -> Search:
    """Starts a search of `state` with the window (alpha, beta). Consumes `table`."""
    zero = jnp.int32(0)
    root = _open(game, table, horizon, state, alpha, beta)
    return Search(
        table,
        repeat(root, horizon.longest_line(game) * (1 + game.has_chance) + 2),
        zero,
        state.past,
        zero,
        horizon,
    )


@functools.partial(jax.jit, donate_argnames="search")
def advance(game: Rules, search: Search, most_nodes: Array) -> tuple[Search, Array]:
    """Goes on until the search is over or has visited so many more nodes. Consumes `search`.

    Also returns the root's value, which once the search is over is exact inside the window, and a
    bound outside it.
    """

    search = in_one_kernel(_advance, game, search, most_nodes)
    return search, search.stack.best[0]


def _advance(game: Rules, search: Search, most_nodes: Array) -> Search:
    def is_top_settled(search: Search) -> Array:
        top = take(search.stack, search.level)
        is_spent = ordering.following(top.sort_keys, top.last_key) == ordering.NONE
        return (search.level >= 0) & (is_spent | (top.best >= top.beta))

    def pop_settled(search: Search) -> Search:
        return lax.while_loop(is_top_settled, lambda search: _pop(game, search), search)

    return lax.while_loop(
        lambda search: (search.level >= 0) & (search.nodes < most_nodes),
        lambda search: pop_settled(_push(game, search)),
        pop_settled(search._replace(nodes=jnp.int32(0))),
    )


def child_window(
    parent: Position, child: Position, alpha: Array, beta: Array
) -> tuple[Array, Array]:
    """Returns the window (alpha, beta) of a `parent` as the mover in its `child` sees it."""
    is_kept = child.turn == parent.turn
    return jnp.where(is_kept, alpha, -beta), jnp.where(is_kept, beta, -alpha)


def _push(game: Rules, search: Search) -> Search:
    stack, level = search.stack, search.level
    top = take(stack, level)
    sort_key = ordering.following(top.sort_keys, top.last_key)
    action = ordering.action_of(sort_key, count_branches(game))
    child = follow(game, top.state.replace(past=search.past), action)
    alpha = _unless_rolling(top.state, jnp.maximum(top.alpha, top.best), top.alpha)
    frame = _open(
        game, search.table, search.horizon, child, *child_window(top.state, child, alpha, top.beta)
    )
    stack = stack._replace(last_key=_put(stack.last_key, sort_key, level))
    return search._replace(
        stack=_put(stack, frame, level + 1),
        level=level + 1,
        past=child.past,
        nodes=search.nodes + 1,
    )


def _pop(game: Rules, search: Search) -> Search:
    stack, level = search.stack, search.level
    top, below = take(stack, level), take(stack, level - 1)
    entry = Entry(
        lower=jnp.where(
            top.best > top.alpha, jnp.maximum(top.best, top.known.lower), top.known.lower
        ),
        upper=jnp.where(
            top.best < top.beta, jnp.minimum(top.best, top.known.upper), top.known.upper
        ),
        action=jnp.where(top.best > top.alpha, top.best_action, top.known.action),
        depth=top.known.depth,
    )
    value = for_parent(below.state, top.state, top.best)
    improves = (level > 0) & (value > below.best)
    tried = ordering.action_of(below.last_key, count_branches(game))
    if game.has_chance:
        expected = below.best + roll_chances(game, below.state)[tried] * value
        value = _unless_rolling(below.state, value, expected)
        improves |= (level > 0) & below.state.rolling
    action = jnp.where(improves, tried, below.best_action)
    return search._replace(
        table=store(search.table, game, top.state.replace(past=search.past), entry),
        stack=stack._replace(
            best=_put(stack.best, jnp.where(improves, value, below.best), level - 1),
            best_action=_put(stack.best_action, action, level - 1),
        ),
        level=level - 1,
    )


def _open(
    game: Rules, table: Array, horizon: Horizon, state: Position, alpha: Array, beta: Array
) -> _Frame:
    """Looks at all branches at once, to score those that are leaves and to order the rest."""
    alpha, beta = _unless_rolling(state, alpha, -jnp.inf), _unless_rolling(state, beta, jnp.inf)
    known = look_up(table, game, state, horizon.depth_at(state))
    is_settled = (known.lower >= beta) | (known.upper <= alpha) | (known.lower == known.upper)
    is_open, standing = horizon.options(game, state)
    is_open &= ~is_settled & (standing < beta)
    count = len(is_open)

    def note(noted: tuple[Array, Array], start: Array, branches: Array, seen: Outlook) -> Any:
        is_leaf = seen.is_leaf & (branches < count)
        best = jnp.maximum(noted[0], jnp.where(is_leaf, seen.values, -jnp.inf).max())
        priorities = jnp.where(branches == known.action, jnp.inf, seen.priorities)
        if game.has_chance:  # whose rolls keep one order, so that their sum is always rounded alike
            shares = roll_chances(game, state)[branches] * seen.values
            best = _unless_rolling(state, best, noted[0] + jnp.where(is_leaf, shares, 0).sum())
            priorities = _unless_rolling(state, priorities, 0)
        keys = ordering.sort_keys(priorities, jnp.where(is_leaf, count, branches), count)
        return best, lax.dynamic_update_slice_in_dim(
            noted[1], keys, start, 0, allow_negative_indices=False
        )

    room = count + -count % horizon.at_once
    nothing, floor = jnp.full(room, ordering.NONE), jnp.maximum(alpha, standing)
    start = _unless_rolling(state, standing, 0), nothing
    best, sort_keys = look_at_each(
        horizon, game, state, is_open, (floor, beta), note, start, lambda noted: noted[0] >= beta
    )
    bound = jnp.where(known.lower >= beta, known.lower, known.upper)
    return _Frame(
        state=state.replace(past=None),
        sort_keys=sort_keys,
        last_key=jnp.asarray(ordering.FIRST),
        alpha=alpha,
        beta=beta,
        best=jnp.where(is_settled, bound, best),
        best_action=known.action,
        known=known,
    )


def _unless_rolling(state: Position, usual: Array, at_chance: ArrayLike) -> Array:
    return usual if state.rolling is None else jnp.where(state.rolling, at_chance, usual)


def _put(stack: Any, values: Any, level: Array) -> Any:
    return jax.tree.map(lambda s, v: lax.dynamic_update_index_in_dim(s, v, level, 0), stack, values)
