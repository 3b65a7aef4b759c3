"""Depth-limited minimax and alpha-beta (Knuth and Moore, 1975), as negamax on explicit stacks.

Each worker visits one node per pass. Searches differ widely in size, so the positions wait in a
queue, and a worker that finishes one takes the next.
"""

from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import pydantic
from jax import Array, lax

from jaxgames.agents import ordering
from jaxgames.agents.base import Agent, decide_by_values
from jaxgames.agents.depth_first.deepening import Deepening
from jaxgames.agents.depth_first.root import TIE_MARGIN
from jaxgames.agents.depth_first.search import child_window
from jaxgames.base.devices import is_cpu
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import NonNegative, SettingError, select, take
from jaxgames.core.decision import Decision
from jaxgames.core.position import Position, for_parent
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import batch_keys, fold
from jaxgames.evaluators.base import Evaluator, evaluate
from jaxgames.evaluators.heuristic import Heuristic

_PASSES_BETWEEN_REFILLS = 16


class _Frame(NamedTuple):
    state: Position
    sort_keys: Array
    last_key: Array
    alpha: Array
    beta: Array
    best: Array


class _Workers(NamedTuple):
    stacks: _Frame  # [W, depth + 1]
    level: Array  # of the frame on top; -1 in an idle worker
    job: Array  # which position of the batch the worker is searching
    past: Any
    values: Array  # [B, A]
    nodes: Array  # [B]


class AlphaBeta(Agent):
    """Searches to a fixed depth with alpha-beta pruning, and breaks ties at random.

    Attributes:
        evaluator: Values the leaves, and orders the moves by its logits. By default, the game's own
            heuristic.
        depth: In plies. A roll is none, and is worth its expectation over all that it may show.
        deepening: Whether to search as playing programs do: one position at a time, by iterative
            deepening, with a transposition table, and with moves in the order of their values.
            The best moves are the same. It is faster from a depth of about 6, or for one game.
            A game with chance is always searched so.
        quiescence: So many further plies of the game's `captures` alone, which the mover may also
            decline, so that no exchange is judged half done. Above 0, this implies `deepening`.
        solve_empties: With at most so many empty points, the solver finds a move that wins, or
            failing that draws. Above 0, this implies `deepening`.
        futility: A move is searched no further if its value misses the window by this times the
            square root of the plies left. That may overlook the best move, and reaches far deeper
            in the same time. Above 0, this implies `deepening`.
        max_nodes: Deepening stops after so many nodes, with the best move that it has finished.
            The solver gives up after four times as many. Above 0, this implies `deepening`.
    """

    evaluator: Evaluator = Heuristic()
    depth: Annotated[int, pydantic.Field(ge=1, le=1000)] = 4
    deepening: bool = False
    quiescence: Annotated[int, pydantic.Field(ge=0, le=1000)] = 0
    solve_empties: Annotated[int, pydantic.Field(ge=0, le=1000)] = 0
    futility: NonNegative = 0.0
    max_nodes: Annotated[int, pydantic.Field(ge=0, le=500_000_000)] = 0

    prunes: ClassVar[bool] = True
    _OFF_AT_ZERO = ("futility",)
    _UNSTATED_IF_OFF = ("quiescence", "futility", "max_nodes")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.prunes and self._deepens:
            raise SettingError(
                "deepening, quiescence, solve_empties, futility and max_nodes are alphabeta's; "
                "minimax prunes nothing"
            )

    @jax.jit
    def act(
        self, game: Rules, key: Array, states: Position, memory: Any = None
    ) -> tuple[Decision, None]:
        keys = batch_keys(key, states)
        values, _ = self.search(game, keys, states)
        return decide_by_values(game, fold(keys, 0), states, values), None

    @jax.jit
    def search(self, game: Rules, key: Array, states: Position) -> tuple[Array, Array]:
        """Searches, for those who want more than the decision.

        Args:
            game: The rules.
            key: One random key, or [B] of them.
            states: [B] positions.

        Returns:
            Each move's value [B, A], and the nodes visited below each root [B]. Illegal moves have
            minus infinity. With pruning, a move worse than the best has only a bound, or where
            it was not searched to the end, its last value. With `deepening`, leaves are judged
            along with their parent, and are not counted.
        """
        keys = fold(batch_keys(key, states), 1)
        if self.quiescence and (game.has_chance or type(game).captures is Rules.captures):
            raise UsageError(f"quiescence needs captures and no chance, unlike {game.name}")
        if self._deepens or game.has_chance:
            return lax.map(lambda one: self._deepening(game, *one), (keys, states))
        count = len(keys)
        # On a CPU an idle worker costs as much as a busy one.
        width = min(count, max(32, min(count // 8, 512)) if is_cpu() else 65_536)
        infinity = jnp.full(count, jnp.inf, jnp.float32)
        roots, _ = self._open(game, fold(keys, 0), states, -infinity, infinity)

        def refill_and_work(carry: tuple[_Workers, Array]) -> tuple[_Workers, Array]:
            workers, started = carry
            job = started + jnp.cumsum(workers.level < 0, dtype=jnp.int32) - 1
            takes = (workers.level < 0) & (job < count)
            at = jnp.where(takes, jnp.arange(width), width), 0
            workers = workers._replace(
                stacks=_write(workers.stacks, at, take(roots, job)),
                level=jnp.where(takes, 0, workers.level),
                job=jnp.where(takes, job, workers.job),
                past=select(takes, take(states.past, job), workers.past),
            )
            workers = lax.fori_loop(
                0,
                _PASSES_BETWEEN_REFILLS,
                lambda _, workers: self._visit(game, keys, workers),
                workers,
            )
            return workers, started + takes.sum(dtype=jnp.int32)

        idle = _Workers(
            stacks=take(roots, jnp.zeros((width, self.depth + 1), jnp.int32)),
            level=jnp.full(width, -1, jnp.int32),
            job=jnp.zeros(width, jnp.int32),
            past=take(states.past, slice(width)),
            values=jnp.full((count, game.num_actions), -jnp.inf, jnp.float32),
            nodes=jnp.zeros(count, int),
        )
        workers, _ = lax.while_loop(
            lambda carry: (carry[1] < count) | jnp.any(carry[0].level >= 0),
            refill_and_work,
            (idle, jnp.int32(0)),
        )
        return workers.values, workers.nodes

    @property
    def _deepens(self) -> bool:
        settings = self.deepening, self.quiescence, self.solve_empties, self.max_nodes
        return any(settings) or not self._is_off("futility")

    @property
    def _deepening(self) -> Deepening:
        return Deepening(
            evaluator=self.evaluator,
            depth=self.depth,
            quiescence=self.quiescence,
            futility=self.futility,
            solve_empties=self.solve_empties,
            max_nodes=self.max_nodes,
            is_all_exact=not self.prunes,
        )

    def _visit(self, game: Rules, keys: Array, workers: _Workers) -> _Workers:
        """Lets each worker try its top frame's next move, or hand that frame's value down."""
        stacks, level, job = workers.stacks, workers.level, workers.job
        each, is_busy = jnp.arange(len(level), dtype=jnp.int32), level >= 0
        top = take(stacks, (each, level))
        sort_key = ordering.following(top.sort_keys, top.last_key)
        tries = is_busy & (sort_key != ordering.NONE) & ((top.best < top.beta) | (not self.prunes))
        pops = is_busy & ~tries

        children = jax.vmap(game.step)(
            top.state.replace(past=workers.past), ordering.action_of(sort_key, game.num_actions)
        )
        nodes = workers.nodes.at[job].add(tries)
        # At the root the window stays open just below the best, so that ties are found exactly.
        alpha = jnp.maximum(top.alpha, jnp.where(level == 0, top.best - TIE_MARGIN, top.best))
        child_keys = jax.vmap(jax.random.fold_in)(keys[job], nodes[job])
        window = child_window(top.state, children, alpha, top.beta)
        child, child_value = self._open(game, child_keys, children, *window)
        pushes = tries & ~children.over & (level + 1 < self.depth)

        receiver = level - pops
        value = jnp.where(
            pops,
            for_parent(take(stacks.state, (each, receiver)), top.state, top.best),
            for_parent(top.state, children, child_value),
        )
        value = jnp.where(is_busy & ~pushes & (receiver >= 0), value, -jnp.inf)
        stacks = _write(stacks, (each, level + 1), child)
        last_key = stacks.last_key.at[each, level].set(sort_key)
        root_move = ordering.action_of(last_key[:, 0], game.num_actions)
        return workers._replace(
            stacks=stacks._replace(
                last_key=last_key, best=stacks.best.at[each, receiver].max(value)
            ),
            level=receiver + pushes,
            past=children.past,
            values=workers.values.at[job, root_move].max(jnp.where(receiver == 0, value, -jnp.inf)),
            nodes=nodes,
        )

    def _open(
        self, game: Rules, keys: Array, states: Position, alpha: Array, beta: Array
    ) -> tuple[_Frame, Array]:
        logits, values = evaluate(self.evaluator, game, keys, states)
        count = game.num_actions
        actions = jnp.where(jax.vmap(game.legal)(states), jnp.arange(count, dtype=jnp.int32), count)
        frame = _Frame(
            state=states.replace(past=None),
            sort_keys=ordering.sort_keys(logits, actions, count),
            last_key=jnp.full(len(keys), ordering.FIRST),
            alpha=alpha,
            beta=beta,
            best=jnp.full_like(alpha, -jnp.inf),
        )
        return frame, values


class Minimax(AlphaBeta):
    """Gives the values of `AlphaBeta` without pruning, by visiting every node."""

    prunes = False


def _write(stacks: _Frame, at: tuple[Any, Any], frames: _Frame) -> _Frame:
    return jax.tree.map(lambda stack, new: stack.at[at].set(new, mode="drop"), stacks, frames)
