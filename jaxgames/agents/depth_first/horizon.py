"""Where a search stops: at the end of the game, or at a depth."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxgames.base.frozen import Frozen, Tree, repeat
from jaxgames.base.fusion import once
from jaxgames.core.branches import follow, open_branches
from jaxgames.core.position import Position, for_mover, for_parent
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import packed_mask, set_bits
from jaxgames.evaluators.base import Evaluator, afterstate_values, evaluate
from jaxgames.evaluators.patterns import Patterns
from jaxgames.games.placement.game import Game

WINDOW = 2**-10  # narrower than any gap between final scores, such as a win and a draw
# Moves that leave few replies go first, as they are the cheapest to prove. The heuristic, which
# lies in (-1, 1), counts for this many replies.
_HEURISTIC_WEIGHT = 6.0
_FEW = 8  # branches, up to which the illegal ones are looked at too

Window = tuple[Array, Array]  # alpha and beta


class Outlook(NamedTuple):
    """What each of some branches leads to, for the mover."""

    is_leaf: Array
    values: Array  # of the leaves
    priorities: Array  # of the others


class ToTheEnd(Frozen):
    """Values are `final_score`s."""

    at_once: ClassVar[int] = 4  # branches, of which few are left near the end

    def longest_line(self, game: Rules) -> int:
        """Returns the most moves below the root."""
        return game.max_plies

    def depth_at(self, state: Position) -> Array:
        """Returns the plies left, as a table's entry has them."""
        return jnp.int32(-1)

    def options(self, game: Rules, state: Position) -> tuple[Array, Array]:
        """Marks the branches to search, and gives the value of taking none."""
        return open_branches(game, state), jnp.float32(-jnp.inf)

    def look(self, game: Rules, state: Position, branches: Array, window: Window) -> Outlook:
        """Looks at what some `branches` lead to."""

        def judge(child: Any) -> Outlook:
            replies = (
                game.moves(child).count() if isinstance(game, Game) else game.legal(child).sum()
            )
            cost = replies + _HEURISTIC_WEIGHT * game.heuristic(child)
            result = jnp.where(child.over, final_score(game, child), game.foregone(child))
            return Outlook(~jnp.isnan(result), for_parent(state, child, result), -jnp.float32(cost))

        return jax.vmap(judge)(_children(game, state, branches))


class ToDepth(Frozen):
    """Values are the evaluator's, and they also order the moves. A roll counts as no ply.

    For `quiescence` plies from `last_ply` on, the mover may capture, or stand pat on the value.
    With `futility`, a move is a leaf if its value is outside the window by that times the square
    root of the plies left.
    """

    evaluator: Evaluator
    key: Array
    last_ply: Array
    depth: int  # from the root to any `last_ply`, at the most
    quiescence: int = 0
    futility: float = 0.0

    _OFF_AT_ZERO = ("futility",)

    @property
    def at_once(self) -> int:
        """The branches to look at together. Tables gain nothing from a larger batch."""
        return 4 if isinstance(self.evaluator, Patterns) else 8

    def longest_line(self, game: Rules) -> int:
        """Returns the most moves below the root."""
        return min(self.depth + self.quiescence, game.max_plies)

    def depth_at(self, state: Position) -> Array:
        """Returns the plies left."""
        return self.last_ply + self.quiescence - state.ply

    def options(self, game: Rules, state: Position) -> tuple[Array, Array]:
        """Marks the branches to search, and gives the value of taking none."""

        def every_branch() -> tuple[Array, Array]:
            return open_branches(game, state), jnp.float32(-jnp.inf)

        def captures() -> tuple[Array, Array]:
            _, values = evaluate(self.evaluator, game, self.key[None], repeat(state, 1))
            return game.captures(state) & ~state.over, values[0]

        if not self.quiescence:
            return every_branch()
        return lax.cond(state.ply < self.last_ply, every_branch, captures)

    def look(self, game: Rules, state: Position, branches: Array, window: Window) -> Outlook:
        """Looks at what some `branches` lead to. A value outside the `window` may be a bound."""
        alpha, beta = window
        children, keys = _children(game, state, branches), repeat(self.key, len(branches))
        children = children.replace(over=once(children.over))
        values = for_parent(
            state, children, afterstate_values(self.evaluator, game, keys, children)
        )
        is_leaf = children.over | (self.depth_at(children) <= 0)
        if self.quiescence:  # where the opponent need only stand pat
            may_stand = (children.ply >= self.last_ply) & (children.turn != state.turn)
            is_leaf |= may_stand & (values <= alpha)
        if self._is_off("futility"):
            return Outlook(is_leaf, values, values)
        margin = self.futility * jnp.sqrt(jnp.float32(self.depth_at(state) - 1))
        is_low, is_high = values + margin <= alpha, values - margin >= beta
        bounds = jnp.where(is_leaf, values, jnp.where(is_low, values + margin, values - margin))
        return Outlook(is_leaf | is_low | is_high, bounds, values)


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


def look_at_each(
    horizon: Horizon,
    game: Rules,
    state: Position,
    is_open: Array,
    window: Window,
    note: Callable[[Tree, Array, Array, Outlook], Tree],
    noted: Tree,
    is_enough: Callable[[Tree], ArrayLike] = lambda noted: False,
) -> Tree:
    """Looks at the open branches a few at a time, since most actions are illegal.

    `note` takes what is `noted` so far, how many branches came before, the next few, and their
    outlook. The last few are made up with branches that are out of range. It stops early once
    what is noted `is_enough`.
    """
    branches = jnp.arange(len(is_open), dtype=jnp.int32)
    if len(branches) <= _FEW:
        branches = jnp.where(is_open, branches, len(branches))
        return note(noted, jnp.int32(0), branches, horizon.look(game, state, branches, window))

    def look_on(carry: tuple[Array, Tree]) -> tuple[Array, Tree]:
        start, noted = carry
        chosen = once(
            jnp.minimum(set_bits(packed, start + branches[: horizon.at_once]), len(branches))
        )
        seen = horizon.look(game, state, chosen, window)
        return start + len(chosen), note(noted, start, chosen, seen)

    def goes_on(carry: tuple[Array, Tree]) -> Array:
        return (carry[0] < count) & ~jnp.asarray(is_enough(carry[1]))

    count = (packed := packed_mask(is_open))[1][-1]
    return lax.while_loop(goes_on, look_on, (jnp.int32(0), noted))[1]
