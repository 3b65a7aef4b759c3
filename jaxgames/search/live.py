"""A search that shows its tree as it grows, for a person who is watching."""

import functools
import math
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import mctx
import numpy as np
from jax import Array

from jaxgames.base.frozen import repeat
from jaxgames.core.branches import count_branches
from jaxgames.core.decision import Decision
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.search.mcts import TreeSearch
from jaxgames.search.tree import ROOT, Tree

SIMULATIONS = 10_000  # unless the agent has more

_VARIATION_PLIES = 12


class Step(NamedTuple):
    """The tree after a step of a search, which holds until the next."""

    tree: Callable[[], mctx.Tree]
    decision: Callable[[], Decision]


def growing(
    agent: TreeSearch,
    game: Rules,
    key: Array,
    state: Position,
    allowed: np.ndarray,
    seconds_a_step: float = 0.1,
    most: float = math.inf,
) -> Iterator[Step]:
    """Searches the `allowed` [A] moves of a `state` in steps, up to the `most` simulations."""
    states, keys = repeat(state, 1), key[None]
    agent = agent.replace(simulations=max(agent.simulations, SIMULATIONS))
    tree, done, stride = _plant(agent, game, keys, states, allowed), 0, 1
    while done < (end := int(max(min(agent.simulations, most), 1))):
        began, stop = time.monotonic(), min(done + stride, end)
        tree = jax.block_until_ready(_grow(agent, game, keys, tree, states.past, done, stop))
        done, is_quick = stop, time.monotonic() - began < seconds_a_step
        stride = 2 * stride if is_quick else max(stride // 2, 1)
        yield Step(
            functools.partial(_fetch, _to_mctx, tree, count_branches(game)),
            functools.partial(_fetch, _decision, agent, game, keys, states, tree),
        )


def most_visited_line(tree: mctx.Tree, first: int) -> list[int]:
    """Returns one tree's principal variation from the move `first` up to any roll, on the host."""
    line, node = [first], tree.children_index[ROOT, first]
    while (
        len(line) < _VARIATION_PLIES
        and node != mctx.Tree.UNVISITED
        and not tree.embeddings.over[node]
    ):
        is_chance = tree.embeddings.rolling is not None and tree.embeddings.rolling[node]
        if is_chance or not tree.children_visits[node].any():
            break
        line.append(int(tree.children_visits[node].argmax()))
        node = tree.children_index[node, line[-1]]
    return line


def _fetch(read: Callable[..., Any], *arguments: Any) -> Any:
    # A copy, since on a CPU the array would share memory that the next step takes over.
    return jax.tree.map(lambda leaf: np.array(leaf)[0], read(*arguments))


_to_mctx = jax.jit(Tree.to_mctx, static_argnums=1)
_decision = jax.jit(TreeSearch._decision)


@jax.jit
def _plant(agent: TreeSearch, game: Rules, keys: Array, states: Position, allowed: Array) -> Tree:
    return agent._planted(game, keys, states, None, allowed)


@functools.partial(jax.jit, donate_argnames="tree")
def _grow(
    agent: TreeSearch, game: Rules, keys: Array, tree: Tree, past: Any, start: int, stop: int
) -> Tree:
    return agent._simulate(game, keys, tree, past, (start, stop))
