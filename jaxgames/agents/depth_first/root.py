"""One round of a program's search: each move of the root in turn, the best so far first."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxgames.agents.depth_first import search
from jaxgames.agents.depth_first.horizon import (
    WINDOW,
    Horizon,
    Outlook,
    ToDepth,
    ToTheEnd,
    Window,
    look_at_each,
)
from jaxgames.core.branches import afterstate
from jaxgames.core.position import Position, for_parent
from jaxgames.core.rules import Rules

TIE_MARGIN = 1e-6
_ASPIRATION = np.float32(0.08)  # how far the first move's window reaches from its last value


class Round(NamedTuple):
    """What the rounds so far have come to."""

    table: Array
    values: Array  # [A]
    nodes: Array


class _Try(NamedTuple):
    """The last search of one move."""

    table: Array
    nodes: Array
    value: Array
    is_finished: Array


class Root(NamedTuple):
    """A position, and what each of its moves leads to at first sight."""

    game: Rules
    state: Position
    is_over: Array  # [A]
    shallow: Array  # [A] values

    @classmethod
    def of(cls, game: Rules, state: Position, horizon: ToDepth) -> Self:
        """Looks at each move, with a `horizon` at which only an end is a leaf."""

        def note(noted: Any, _: Array, moves: Array, seen: Outlook) -> Any:
            pairs = zip(noted, seen[:2], strict=True)
            return tuple(old.at[moves].set(new, mode="drop") for old, new in pairs)

        legal, infinity = game.legal(state), jnp.float32(jnp.inf)
        nothing = jnp.zeros_like(legal), jnp.full(len(legal), -infinity)
        seen = look_at_each(horizon, game, state, legal, (-infinity, infinity), note, nothing)
        return cls(game, state, *seen)

    def to_depth(self, horizon: ToDepth, before: Round, most: Array, is_all_exact: bool) -> Round:
        """Searches with narrow windows, and widens each until it holds the value or refutes it."""

        def judge(untried: _Try, action: Array, best: Array) -> _Try:
            is_first = best == -jnp.inf

            def fails(tried: _Try, window: Window) -> tuple[Array, Array]:
                low, high = window
                fails_low = is_first & (tried.value <= low) & (low > -jnp.inf)
                return fails_low, (tried.value >= high) & (high < jnp.inf)

            def goes_on(carry: tuple[_Try, Window, Array]) -> Array:
                tried, window, step = carry
                return (step == _ASPIRATION) | tried.is_finished & jnp.logical_or(
                    *fails(tried, window)
                )

            def again(carry: tuple[_Try, Window, Array]) -> tuple[_Try, Window, Array]:
                last, window, step = carry
                fails_low, fails_high = fails(last, window)
                low = jnp.where(fails_low, last.value - step, window[0])
                high = jnp.where(fails_high, last.value + step, window[1])
                new = self._search(horizon, last, action, (low, high), most)
                # A move that has failed high keeps that bound, if its next search is cut short.
                value = jnp.where(new.is_finished, new.value, last.value)
                new = new._replace(value=value, is_finished=new.is_finished | fails_high)
                return new, (low, high), 2 * step

            # After the first move, a window just around the best finds ties exactly.
            centre = jnp.where(is_first, before.values[action], best)
            reach = jnp.where(is_all_exact, jnp.inf, jnp.where(is_first, _ASPIRATION, TIE_MARGIN))
            start = untried, (centre - reach, centre + reach), jnp.asarray(_ASPIRATION)
            return lax.while_loop(goes_on, again, start)[0]

        return self._try_all(judge, before)

    def to_the_end(self, before: Round, most: Array) -> Round:
        """Finds whether each move wins, draws or loses, as far as it could beat those before."""

        def judge(untried: _Try, action: Array, best: Array) -> _Try:
            window = jnp.where(best < 0, np.float32(-WINDOW), 0), jnp.float32(WINDOW)
            tried = self._search(ToTheEnd(), untried, action, window, jnp.where(best >= 1, 0, most))
            result = jnp.sign(tried.value)
            return tried._replace(value=jnp.where(result > best, result, best - TIE_MARGIN))

        return self._try_all(judge, before)

    def _try_all(self, judge: Callable[[_Try, Array, Array], _Try], before: Round) -> Round:
        """Has a `judge` search each move, given the best value before it."""
        order = jnp.argsort(-before.values).astype(jnp.int32)

        def try_move(number: Array, so_far: Round) -> Round:
            untried = _Try(so_far.table, so_far.nodes, jnp.float32(jnp.nan), jnp.bool(False))
            tried = judge(untried, order[number], so_far.values.max())
            value = jnp.where(tried.is_finished, tried.value, -jnp.inf)
            return Round(tried.table, so_far.values.at[order[number]].set(value), tried.nodes)

        count = self.game.legal(self.state).sum(dtype=jnp.int32)
        start = before._replace(values=jnp.full_like(before.values, -jnp.inf))
        after = lax.fori_loop(jnp.int32(0), count, try_move, start)
        # A move that was cut short is preferred only to none, or to one that is proven to lose.
        best = after.values.max()
        kept = jnp.minimum(before.values, jnp.where(best > -1, best - 2 * TIE_MARGIN, jnp.inf))
        return after._replace(values=jnp.where(after.values == -jnp.inf, kept, after.values))

    def _search(
        self, horizon: Horizon, last: _Try, action: Array, window: Window, most: Array
    ) -> _Try:
        """Searches one move, until there are the `most` nodes in all."""
        game, state, is_over = self.game, self.state, self.is_over[action]
        child = afterstate(game, state, action)
        window = search.child_window(state, child, *window)
        running = search.begin(game, last.table, child, *window, horizon)
        running, value = search.advance(game, running, jnp.where(is_over, 0, most - last.nodes))
        value = jnp.where(is_over, self.shallow[action], for_parent(state, child, value))
        nodes = last.nodes + running.nodes + 1
        return _Try(running.table, nodes, value, is_over | (running.level < 0))
