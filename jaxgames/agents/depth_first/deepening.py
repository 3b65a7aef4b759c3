"""A program's search: iterative deepening, and the exact result near the end."""

from typing import cast

import jax.numpy as jnp
from jax import Array, lax

from jaxgames.agents.depth_first import table
from jaxgames.agents.depth_first.horizon import ToDepth
from jaxgames.agents.depth_first.root import Root, Round
from jaxgames.base.frozen import Frozen
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.evaluators.base import Evaluator
from jaxgames.games.placement.game import require_stones
from jaxgames.games.placement.state import State

_SOLVER_NODES = 4  # for each of `max_nodes`, as they ask no evaluator
_NO_LIMIT = 2**31 - 1


class Deepening(Frozen):
    """The search of one position. `AlphaBeta` says what its settings mean.

    Attributes:
        is_all_exact: Whether every move gets its value, and not only a bound if it is not the best.
        entries: Those of the transposition table.
    """

    evaluator: Evaluator
    depth: int
    quiescence: int = 0
    futility: float = 0.0
    solve_empties: int = 0
    max_nodes: int = 0
    is_all_exact: bool = False
    entries: int = 2**17

    _OFF_AT_ZERO = ("futility",)

    def __call__(self, game: Rules, key: Array, state: Position) -> tuple[Array, Array]:
        """Returns each move's value [A], and the nodes whose moves were looked at.

        Where the solver finishes, the values are results, and the first best move beats the rest.
        """
        depth = min(self.depth, game.max_plies)
        first = ToDepth(evaluator=self.evaluator, key=key, last_ply=state.ply + 2, depth=depth)
        root = Root.of(game, state, first)
        # Two plies at a time, since a value leans towards the side that moved last.
        count = (depth + bool(self.quiescence)) // 2

        def deepened(rounds: Array, most: Array) -> Round:
            def goes_on(carry: tuple[Array, Round]) -> Array:
                return (carry[0] < rounds) & (carry[1].nodes < most)

            def deeper(carry: tuple[Array, Round]) -> tuple[Array, Round]:
                number, before = carry
                horizon = first.replace(
                    last_ply=state.ply + 2 * number + depth + 2 - 2 * count,
                    quiescence=self.quiescence,
                    futility=self.futility,
                )
                return number + 1, root.to_depth(horizon, before, most, self.is_all_exact)

            start = Round(table.empty(game, state, self.entries), root.shallow, jnp.int32(1))
            return lax.while_loop(goes_on, deeper, (jnp.int32(0), start))[1]

        rounds, most = jnp.int32(count), jnp.int32(self.max_nodes or _NO_LIMIT)
        if not self.solve_empties:
            return deepened(rounds, most)[1:]
        require_stones(game, "solve_empties")
        is_near_end = cast(State, state).empty.count() <= self.solve_empties
        if self.max_nodes:  # enough to rely on, should the solver give up
            most = jnp.where(is_near_end, most // 4, most)
        else:  # enough to order the moves
            rounds = jnp.where(is_near_end, min(count, 3), rounds)
        found = deepened(rounds, most)
        most = jnp.int32(_SOLVER_NODES * self.max_nodes or _NO_LIMIT)
        return lax.cond(is_near_end, lambda: root.to_the_end(found, most), lambda: found)[1:]
