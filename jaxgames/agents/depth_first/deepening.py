"""The root of a program's search: iterative deepening, and the exact result near the end."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxgames.agents.depth_first import search, table
from jaxgames.agents.depth_first.horizon import WINDOW, Horizon, ToDepth, ToTheEnd
from jaxgames.core.game import Game
from jaxgames.core.state import State, for_parent
from jaxgames.evaluators.base import Evaluator

TIE_MARGIN = 1e-6
_ENTRIES = 2**17


class _Root(NamedTuple):
    table: Array
    values: Array  # [A]
    nodes: Array


def deepen(
    game: Game, evaluator: Evaluator, key: Array, state: State, depth: int, empties: int
) -> tuple[Array, Array]:
    """Each move's value [A] in one position, and the nodes whose moves were looked at.

    With at most so many `empties`, the values are exact, and the first best move beats the rest.
    """
    legal, depth = game.legal(state), min(depth, game.max_plies)
    first = ToDepth(evaluator=evaluator, key=key, depth=jnp.int32(2))  # so only an end is a leaf
    is_over, shallow, _ = first.look(game, state, legal, jnp.int32(0))
    shallow = jnp.where(legal, shallow, -jnp.inf)

    def try_moves(horizon: Horizon, root: _Root) -> _Root:
        order = jnp.argsort(-root.values).astype(jnp.int32)
        is_exact = isinstance(horizon, ToTheEnd)

        def try_move(number: Array, root: _Root) -> _Root:
            action, best = order[number], root.values.max()
            child = game.step(state, action)
            # The window stays open just below the best, so that ties are found exactly.
            window = best - TIE_MARGIN, jnp.float32(jnp.inf)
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
        # Two plies at a time, since a value leans towards the side that moved last.
        return try_moves(first.replace(depth=2 * round_ + 1 + depth % 2), root)

    root = _Root(table.empty(game, state, _ENTRIES), shallow, jnp.int32(1))
    is_near_end = state.empty.count() <= empties
    # Before an exact search, a shallow one is enough to order the moves.
    rounds = jnp.where(is_near_end & (empties > 0), min(depth // 2, 3), depth // 2)
    root = lax.fori_loop(jnp.int32(0), rounds.astype(jnp.int32), deeper, root)
    if empties:
        root = lax.cond(
            is_near_end, lambda root: try_moves(ToTheEnd(), root), lambda root: root, root
        )
    return root.values, root.nodes
