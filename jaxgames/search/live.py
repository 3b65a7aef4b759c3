"""A search that shows its tree as it grows, for a person who is watching."""

import functools
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from jax import Array
from mctx import Tree

from jaxgames.base.frozen import repeat, take
from jaxgames.core.game import Game
from jaxgames.core.sampling import MASKED, mask_logits
from jaxgames.core.state import State
from jaxgames.search.mcts import TreeSearch
from jaxgames.search.tree import ROOT

SIMULATIONS = 10_000  # unless the agent has more
_SECONDS_A_STEP = 0.1
_VARIATION_PLIES = 12


def growing(
    agent: TreeSearch, game: Game, key: Array, state: State, allowed: np.ndarray
) -> Iterator[Callable[[], Tree]]:
    """Searches the `allowed` [A] moves of a `state` in short steps.

    After each, it yields a function that fetches the tree, and holds until the next.
    """
    states, keys = repeat(state, 1), key[None]
    if agent._is_own("backup"):  # which rounds cannot serve
        yield lambda: take(jax.device_get(agent.search(game, keys, states)), 0)
        return
    agent = agent.replace(simulations=max(agent.simulations, SIMULATIONS), engine="auto")
    tree, done, stride = _plant(agent, game, keys, states, allowed), 0, 1
    while done < agent.simulations:
        began, stop = time.monotonic(), min(done + stride, agent.simulations)
        tree = jax.block_until_ready(_grow(agent, game, keys, tree, states.past, done, stop))
        done, is_quick = stop, time.monotonic() - began < _SECONDS_A_STEP
        stride = 2 * stride if is_quick else max(stride // 2, 1)
        yield functools.partial(_fetch, tree)


def most_visited_line(tree: Tree, first: int) -> list[int]:
    """The principal variation of one tree on the host, after the move `first`."""
    line, node = [first], tree.children_index[ROOT, first]
    while (
        len(line) < _VARIATION_PLIES and node != Tree.UNVISITED and not tree.embeddings.over[node]
    ):
        if not tree.children_visits[node].any():
            break
        line.append(int(tree.children_visits[node].argmax()))
        node = tree.children_index[node, line[-1]]
    return line


def _fetch(tree: Tree) -> Tree:
    # A copy, since on a CPU the array would share memory that the next step takes over.
    return jax.tree.map(lambda leaf: np.array(leaf)[0], tree)


@jax.jit
def _plant(agent: TreeSearch, game: Game, keys: Array, states: State, allowed: Array) -> Tree:
    tree = agent._planted(game, keys, states, None)
    logits = tree.children_prior_logits[:, ROOT]
    is_open = allowed & (logits > MASKED)
    is_open |= (logits > MASKED) & ~is_open.any()
    return tree.replace(
        children_prior_logits=tree.children_prior_logits.at[:, ROOT].set(
            mask_logits(logits, is_open)
        ),
        root_invalid_actions=~is_open,
    )


@functools.partial(jax.jit, donate_argnames="tree")
def _grow(
    agent: TreeSearch, game: Game, keys: Array, tree: Tree, past: Any, start: int, stop: int
) -> Tree:
    return agent._in_rounds(game, keys, tree, past, start, stop)
