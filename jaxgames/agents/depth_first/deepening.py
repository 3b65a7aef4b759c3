"""The root of a program's search: iterative deepening, and the exact result near the end."""

from collections.abc import Callable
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
    Window,
    look_at_each,
)
from jaxgames.base.frozen import Frozen
from jaxgames.core.branches import afterstate
from jaxgames.core.position import Position, for_parent
from jaxgames.core.rules import Rules
from jaxgames.evaluators.base import Evaluator
from jaxgames.games.placement.game import require_stones
from jaxgames.games.placement.state import State

TIE_MARGIN = 1e-6
SOLVER_NODES = 4  # for each of `max_nodes`, as they ask no evaluator
_ASPIRATION = 0.08  # how far from a guess the first window reaches
_NO_LIMIT = 2**31 - 1


class _Root(NamedTuple):
    table: Array
    values: Array  # [A]
    nodes: Array


class _Try(NamedTuple):
    """The last search of one move."""

    table: Array
    nodes: Array
    value: Array
    is_finished: Array


# From a root, a move, the best value before it, its value in the round before, and the most nodes.
_Judge = Callable[[_Root, Array, Array, Array, Array], _Try]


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
        legal, depth = game.legal(state), min(self.depth, game.max_plies)
        # At first, only an end is a leaf.
        first = ToDepth(evaluator=self.evaluator, key=key, last_ply=state.ply + 2, depth=depth)
        # Two plies at a time, since a value leans towards the side that moved last.
        count = (depth + bool(self.quiescence)) // 2

        def note(noted: Any, _: Array, moves: Array, seen: Outlook) -> Any:
            pairs = zip(noted, seen[:2], strict=True)
            return tuple(old.at[moves].set(new, mode="drop") for old, new in pairs)

        nothing = jnp.zeros_like(legal), jnp.full(len(legal), -jnp.inf, jnp.float32)
        everything = jnp.float32(-jnp.inf), jnp.float32(jnp.inf)
        is_over, shallow = look_at_each(first, game, state, legal, everything, note, nothing)
        moves = _Moves(game, state, legal.sum(dtype=jnp.int32), is_over, shallow)

        def deepened(rounds: Array, most: Array) -> _Root:
            def deeper(carry: tuple[Array, _Root]) -> tuple[Array, _Root]:
                round_, root = carry
                horizon = first.replace(
                    last_ply=state.ply + 2 * round_ + depth + 2 - 2 * count,
                    quiescence=self.quiescence,
                    futility=self.futility,
                )
                return round_ + 1, moves.try_all(
                    moves.to_depth(horizon, self.is_all_exact), root, most
                )

            start = _Root(table.empty(game, state, self.entries), shallow, jnp.int32(1))
            return lax.while_loop(
                lambda carry: (carry[0] < rounds) & (carry[1].nodes < most),
                deeper,
                (jnp.int32(0), start),
            )[1]

        most = jnp.int32(self.max_nodes or _NO_LIMIT)
        if not self.solve_empties:
            return deepened(jnp.int32(count), most)[1:]
        require_stones(game, "solve_empties")
        is_near_end = cast(State, state).empty.count() <= self.solve_empties
        if self.max_nodes:  # enough to rely on, should the solver give up
            root = deepened(jnp.int32(count), jnp.where(is_near_end, most // 4, most))
        else:  # enough to order the moves
            root = deepened(jnp.where(is_near_end, min(count, 3), count).astype(jnp.int32), most)
        most = jnp.int32(SOLVER_NODES * self.max_nodes or _NO_LIMIT)
        return lax.cond(
            is_near_end,
            lambda: moves.try_all(moves.to_the_end, root, most, exact=True),
            lambda: root,
        )[1:]


class _Moves(NamedTuple):
    """The moves of the root, and what they lead to at first sight."""

    game: Rules
    state: Position
    count: Array
    is_over: Array
    shallow: Array

    def try_all(self, judge: _Judge, root: _Root, most: Array, *, exact: bool = False) -> _Root:
        """Searches the moves, the best so far first, until the root has the `most` nodes."""
        before = root.values
        order = jnp.argsort(-before).astype(jnp.int32)

        def try_move(number: Array, root: _Root) -> _Root:
            action, best = order[number], root.values.max()
            tried = judge(root, action, best, before[action], most)
            value = jnp.where(tried.is_finished, tried.value, -jnp.inf)
            return _Root(tried.table, root.values.at[action].set(value), tried.nodes)

        root = root._replace(values=jnp.full_like(before, -jnp.inf))
        root = lax.fori_loop(jnp.int32(0), self.count, try_move, root)
        # A move that was cut short is preferred only to none, or to one that is proven to lose.
        best = root.values.max()
        ceiling = jnp.where(best > (-1 if exact else -jnp.inf), best - 2 * TIE_MARGIN, jnp.inf)
        is_known = root.values > -jnp.inf
        return root._replace(values=jnp.where(is_known, root.values, jnp.minimum(before, ceiling)))

    def to_depth(self, horizon: ToDepth, is_all_exact: bool) -> _Judge:
        """Judges by narrow windows, which are widened until they hold the value or refute it."""

        def judge(root: _Root, action: Array, best: Array, guess: Array, most: Array) -> _Try:
            is_first = best == -jnp.inf

            def is_outside(carry: tuple[_Try, Window, Array]) -> tuple[Array, Array]:
                tried, (low, high), _ = carry
                is_low = is_first & (tried.value <= low) & (low > -jnp.inf)
                return is_low, (tried.value >= high) & (high < jnp.inf)

            def again(carry: tuple[_Try, Window, Array]) -> tuple[_Try, Window, Array]:
                (tried, (low, high), step), (is_low, is_high) = carry, is_outside(carry)
                window = (
                    jnp.where(is_low, tried.value - step, low),
                    jnp.where(is_high, tried.value + step, high),
                )
                new = self._search(horizon, tried.table, tried.nodes, action, window, most)
                # A move that has failed high keeps that bound, if its next search is cut short.
                value = jnp.where(new.is_finished, new.value, tried.value)
                return (
                    new._replace(value=value, is_finished=new.is_finished | is_high),
                    window,
                    2 * step,
                )

            def goes_on(carry: tuple[_Try, Window, Array]) -> Array:
                is_new = carry[2] == first_step
                return is_new | carry[0].is_finished & jnp.logical_or(*is_outside(carry))

            # After the first move, a window just around the best finds ties exactly.
            centre = jnp.where(is_first, guess, best)
            reach = (
                jnp.float32(jnp.inf)
                if is_all_exact
                else jnp.where(is_first, np.float32(_ASPIRATION), TIE_MARGIN)
            )
            first_step = jnp.float32(_ASPIRATION)
            untried = _Try(root.table, root.nodes, jnp.float32(jnp.nan), jnp.bool(True))
            start = untried, (centre - reach, centre + reach), first_step
            return lax.while_loop(goes_on, again, start)[0]

        return judge

    def to_the_end(self, root: _Root, action: Array, best: Array, _: Array, most: Array) -> _Try:
        """Judges whether a move wins, draws or loses, as far as that can beat the `best`."""
        window = jnp.where(best < 0, np.float32(-WINDOW), 0), jnp.float32(WINDOW)
        most = jnp.where(best >= 1, 0, most)
        tried = self._search(ToTheEnd(), root.table, root.nodes, action, window, most)
        result = jnp.sign(tried.value)
        value = jnp.where(tried.is_finished & (result > best), result, best - TIE_MARGIN)
        return tried._replace(value=value, is_finished=tried.is_finished | (best >= 1))

    def _search(
        self,
        horizon: Horizon,
        known: Array,
        nodes: Array,
        action: Array,
        window: Window,
        most: Array,
    ) -> _Try:
        game, state, is_over = self.game, self.state, self.is_over[action]
        child = afterstate(game, state, action)
        running = search.begin(
            game, known, child, *search.child_window(state, child, *window), horizon
        )
        running, value = search.advance(game, running, jnp.where(is_over, 0, most - nodes))
        value = jnp.where(is_over, self.shallow[action], for_parent(state, child, value))
        return _Try(running.table, nodes + running.nodes + 1, value, is_over | (running.level < 0))
