"""Depth-limited minimax and alpha-beta (Knuth and Moore, 1975), as negamax on explicit stacks.

Each lane visits one node per pass. Searches differ widely in size, so the positions wait in a
queue, and a lane that finishes one takes the next.
"""

from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import pydantic
from jax import Array, lax

from jaxgames.agents import ordering
from jaxgames.agents.base import Agent, decide_by_values
from jaxgames.base.frozen import select, take
from jaxgames.core.decision import Decision
from jaxgames.core.game import Game
from jaxgames.core.sampling import batch_keys, fold
from jaxgames.core.state import State
from jaxgames.evaluators.base import Evaluator, evaluate
from jaxgames.evaluators.heuristic import Heuristic

_PASSES_BETWEEN_REFILLS = 16
_TIE_MARGIN = 1e-6


class _Frame(NamedTuple):
    state: State
    sort_keys: Array
    last_key: Array
    alpha: Array
    beta: Array
    best: Array


class _Workers(NamedTuple):
    stacks: _Frame  # [W, depth + 1]
    level: Array  # of the frame on top; -1 in an idle lane
    job: Array  # which position of the batch the lane is searching
    past: Any
    values: Array  # [B, A]
    nodes: Array  # [B]


class AlphaBeta(Agent):
    """Values the leaves with the evaluator, and tries moves in the order of its logits."""

    evaluator: Evaluator = Heuristic()
    depth: Annotated[int, pydantic.Field(ge=1, le=1000)] = 4

    prunes: ClassVar[bool] = True

    @jax.jit
    def act(
        self, game: Game, key: Array, states: State, memory: Any = None
    ) -> tuple[Decision, None]:
        keys = batch_keys(key, states)
        values, _ = self.search(game, keys, states)
        return decide_by_values(game, fold(keys, 0), states, values), None

    @jax.jit
    def search(self, game: Game, key: Array, states: State) -> tuple[Array, Array]:
        """Each move's value [B, A], and the nodes visited below each root [B].

        Illegal moves have minus infinity. With pruning, a move worse than the best has a bound.
        """
        keys = fold(batch_keys(key, states), 1)
        count = len(keys)
        is_cpu = jax.default_backend() == "cpu"  # where an idle lane costs as much as a busy one
        width = min(count, max(32, min(count // 8, 512)) if is_cpu else 65_536)
        infinity = jnp.full(count, jnp.inf, jnp.float32)
        roots, _ = self._open(game, fold(keys, 0), states, -infinity, infinity)

        def refill_and_work(carry: tuple[_Workers, Array]) -> tuple[_Workers, Array]:
            lanes, started = carry
            job = started + jnp.cumsum(lanes.level < 0, dtype=jnp.int32) - 1
            takes = (lanes.level < 0) & (job < count)
            at = jnp.where(takes, jnp.arange(width), width), 0
            lanes = lanes._replace(
                stacks=_write(lanes.stacks, at, take(roots, job)),
                level=jnp.where(takes, 0, lanes.level),
                job=jnp.where(takes, job, lanes.job),
                past=select(takes, take(states.past, job), lanes.past),
            )
            lanes = lax.fori_loop(
                0, _PASSES_BETWEEN_REFILLS, lambda _, lanes: self._visit(game, keys, lanes), lanes
            )
            return lanes, started + takes.sum(dtype=jnp.int32)

        idle = _Workers(
            stacks=take(roots, jnp.zeros((width, self.depth + 1), jnp.int32)),
            level=jnp.full(width, -1, jnp.int32),
            job=jnp.zeros(width, jnp.int32),
            past=take(states.past, slice(width)),
            values=jnp.full((count, game.num_actions), -jnp.inf, jnp.float32),
            nodes=jnp.zeros(count, int),
        )
        lanes, _ = lax.while_loop(
            lambda carry: (carry[1] < count) | jnp.any(carry[0].level >= 0),
            refill_and_work,
            (idle, jnp.int32(0)),
        )
        return lanes.values, lanes.nodes

    def _visit(self, game: Game, keys: Array, lanes: _Workers) -> _Workers:
        """Each lane tries its top frame's next move, or hands that frame's value down."""
        stacks, level, job = lanes.stacks, lanes.level, lanes.job
        each, is_busy = jnp.arange(len(level), dtype=jnp.int32), level >= 0
        top = take(stacks, (each, level))
        sort_key = ordering.following(top.sort_keys, top.last_key)
        tries = is_busy & (sort_key != ordering.NONE) & ((top.best < top.beta) | (not self.prunes))
        pops = is_busy & ~tries

        children = jax.vmap(game.step)(
            top.state.replace(past=lanes.past), ordering.action_of(sort_key)
        )
        nodes = lanes.nodes.at[job].add(tries)
        # At the root the window stays open just below the best, so that ties are found exactly.
        alpha = jnp.maximum(top.alpha, jnp.where(level == 0, top.best - _TIE_MARGIN, top.best))
        child_keys = jax.vmap(jax.random.fold_in)(keys[job], nodes[job])
        child, child_value = self._open(game, child_keys, children, -top.beta, -alpha)
        pushes = tries & ~children.over & (level + 1 < self.depth)

        receiver = level - pops
        value = jnp.where(pops, -top.best, -child_value)
        value = jnp.where(is_busy & ~pushes & (receiver >= 0), value, -jnp.inf)
        stacks = _write(stacks, (each, level + 1), child)
        last_key = stacks.last_key.at[each, level].set(sort_key)
        root_move = ordering.action_of(last_key[:, 0])
        return lanes._replace(
            stacks=stacks._replace(
                last_key=last_key, best=stacks.best.at[each, receiver].max(value)
            ),
            level=receiver + pushes,
            past=children.past,
            values=lanes.values.at[job, root_move].max(jnp.where(receiver == 0, value, -jnp.inf)),
            nodes=nodes,
        )

    def _open(
        self, game: Game, keys: Array, states: State, alpha: Array, beta: Array
    ) -> tuple[_Frame, Array]:
        logits, values = evaluate(self.evaluator, game, keys, states)
        frame = _Frame(
            state=states.replace(past=None),
            sort_keys=ordering.sort_keys(logits, jax.vmap(game.legal)(states)),
            last_key=jnp.full(len(keys), ordering.FIRST),
            alpha=alpha,
            beta=beta,
            best=jnp.full_like(alpha, -jnp.inf),
        )
        return frame, values


class Minimax(AlphaBeta):
    """The same values from every node."""

    prunes = False


def _write(stacks: _Frame, at: tuple[Any, Any], frames: _Frame) -> _Frame:
    return jax.tree.map(lambda stack, new: stack.at[at].set(new, mode="drop"), stacks, frames)
