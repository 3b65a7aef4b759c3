"""A search that shows its tree as it grows, for a person who is watching."""

import functools
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import mctx
import numpy as np
from jax import Array

from jaxgames.base.frozen import repeat
from jaxgames.core.branches import count_branches
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.search.mcts import TreeSearch
from jaxgames.search.tree import ROOT, Tree

SIMULATIONS = 10_000  # unless the agent has more
_SECONDS_A_STEP = 0.1
_VARIATION_PLIES = 12


def growing(
    agent: TreeSearch, game: Rules, key: Array, state: Position, allowed: np.ndarray
) -> Iterator[Callable[[], mctx.Tree]]:
    """Searches the `allowed` [A] moves of a `state` in short steps.

    After each, it yields a function that fetches the tree, and holds until the next.
    """
    states, keys = repeat(state, 1), key[None]
    agent = agent.replace(simulations=max(agent.simulations, SIMULATIONS))
    tree, done, stride = _plant(agent, game, keys, states, allowed), 0, 1
    while done < agent.simulations:
        began, stop = time.monotonic(), min(done + stride, agent.simulations)
        tree = jax.block_until_ready(_grow(agent, game, keys, tree, states.past, done, stop))
        done, is_quick = stop, time.monotonic() - began < _SECONDS_A_STEP
        stride = 2 * stride if is_quick else max(stride // 2, 1)
        yield functools.partial(_fetch, game, tree)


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


def _fetch(game: Rules, tree: Tree) -> mctx.Tree:
    # A copy, since on a CPU the array would share memory that the next step takes over.
    return jax.tree.map(lambda leaf: np.array(leaf)[0], _to_mctx(tree, count_branches(game)))


_to_mctx = jax.jit(Tree.to_mctx, static_argnums=1)


@jax.jit
def _plant(agent: TreeSearch, game: Rules, keys: Array, states: Position, allowed: Array) -> Tree:
    return agent._planted(game, keys, states, None, allowed)


@functools.partial(jax.jit, donate_argnames="tree")
def _grow(
    agent: TreeSearch, game: Rules, keys: Array, tree: Tree, past: Any, start: int, stop: int
) -> Tree:
    return agent._simulate(game, keys, tree, past, (start, stop))
