"""The root of a program's search: iterative deepening, and the exact result near the end."""

from typing import Any, NamedTuple, cast

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxgames.agents.depth_first import search, table
from jaxgames.agents.depth_first.horizon import (
    WINDOW,
    Horizon,
    Outlook,
    ToDepth,
    ToTheEnd,
    look_at_each,
)
from jaxgames.core.branches import afterstate
from jaxgames.core.position import Position, for_parent
from jaxgames.core.rules import Rules
from jaxgames.evaluators.base import Evaluator
from jaxgames.games.placement.game import require_stones
from jaxgames.games.placement.state import State

TIE_MARGIN = 1e-6
_ENTRIES = 2**17


class _Root(NamedTuple):
    table: Array
    values: Array  # [A]
    nodes: Array


def deepen(
    game: Rules,
    evaluator: Evaluator,
    key: Array,
    state: Position,
    depth: int,
    quiescence: int,
    empties: int,
    is_all_exact: bool,
) -> tuple[Array, Array]:
    """Returns each move's value [A] in one position, and the nodes whose moves were looked at.

    Unless `is_all_exact`, a move worse than the best has only a bound. With at most so many
    `empties`, the values are the game's results, and the first best move beats the rest.
    """
    legal, depth = game.legal(state), min(depth, game.max_plies)
    # At first, only an end is a leaf.
    first = ToDepth(evaluator=evaluator, key=key, last_ply=state.ply + 2, depth=depth)
    # Two plies at a time, since a value leans towards the side that moved last.
    count = (depth + bool(quiescence)) // 2

    def note(noted: Any, _: Array, moves: Array, seen: Outlook) -> Any:
        return tuple(
            old.at[moves].set(new, mode="drop") for old, new in zip(noted, seen[:2], strict=True)
        )

    nothing = jnp.zeros_like(legal), jnp.full(len(legal), -jnp.inf, jnp.float32)
    is_over, shallow = look_at_each(first, game, state, legal, jnp.float32(-jnp.inf), note, nothing)

    def try_moves(horizon: Horizon, root: _Root) -> _Root:
        order = jnp.argsort(-root.values).astype(jnp.int32)
        is_exact = isinstance(horizon, ToTheEnd)

        def try_move(number: Array, root: _Root) -> _Root:
            action, best = order[number], root.values.max()
            child = afterstate(game, state, action)
            # The window stays open just below the best, so that ties are found exactly.
            window = jnp.where(is_all_exact, -jnp.inf, best - TIE_MARGIN), jnp.float32(jnp.inf)
            if is_exact:
                window = jnp.where(best < 0, np.float32(-WINDOW), 0), jnp.float32(WINDOW)
            window = search.child_window(state, child, *window)
            needs_none = is_over[action] | (is_exact & (best >= 1))
            running = search.begin(game, root.table, child, *window, horizon)
            most = jnp.where(needs_none, 0, np.int32(2**31 - 1))
            running, value = search.advance(game, running, most)
            value = for_parent(state, child, jnp.sign(value) if is_exact else value)
            value = jnp.where(is_over[action], shallow[action], value)
            if is_exact:
                value = jnp.where(value > best, value, best - TIE_MARGIN)
            nodes = root.nodes + running.nodes + 1
            return _Root(running.table, root.values.at[action].set(value), nodes)

        root = root._replace(values=jnp.full_like(root.values, -jnp.inf))
        return lax.fori_loop(jnp.int32(0), legal.sum(dtype=jnp.int32), try_move, root)

    def deeper(round_: Array, root: _Root) -> _Root:
        last_ply = state.ply + 2 * round_ + depth + 2 - 2 * count
        return try_moves(first.replace(last_ply=last_ply, quiescence=quiescence), root)

    root = _Root(table.empty(game, state, _ENTRIES), shallow, jnp.int32(1))
    if not empties:
        root = lax.fori_loop(jnp.int32(0), jnp.int32(count), deeper, root)
        return root.values, root.nodes
    require_stones(game, "solve_empties")
    is_near_end = cast(State, state).empty.count() <= empties
    # Before an exact search, a shallow one is enough to order the moves.
    rounds = jnp.where(is_near_end, min(count, 3), count)
    root = lax.fori_loop(jnp.int32(0), rounds.astype(jnp.int32), deeper, root)
    root = lax.cond(is_near_end, lambda root: try_moves(ToTheEnd(), root), lambda root: root, root)
    return root.values, root.nodes
