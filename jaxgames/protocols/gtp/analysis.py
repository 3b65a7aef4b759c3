"""The command `lz-analyze`, by which Sabaki and Lizzie show a search as it goes."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import jax
import numpy as np
from jax import Array
from mctx import Tree

from jaxgames.agents.base import Agent, act_on_host
from jaxgames.base.frozen import repeat, take
from jaxgames.games.placement.game import Game
from jaxgames.games.placement.state import State
from jaxgames.protocols.gtp.words import COLOURS, GtpError, colour_of, integer
from jaxgames.search.live import growing, most_visited_line
from jaxgames.search.mcts import TreeSearch

Names = Callable[[list[int]], list[str]]  # the vertices of a line of play

_Z = 1.96


class Request(NamedTuple):
    """What the command's arguments ask for."""

    colour: int
    seconds: float  # between lines
    allowed: np.ndarray  # bool[A], as first moves
    fewest: int  # moves in a line
    most: int | None


class _Candidate(NamedTuple):
    line: list[int]
    visits: int
    value: float
    prior: float


def parse(words: list[str], turn: int, actions: int, action_of: Callable[[str], int]) -> Request:
    """Reads `[COLOUR] [CENTISECONDS] KEY VALUE ...`. Moves are avoided only at the root."""
    words, numbers = list(words), {"interval": 100, "minmoves": 0, "maxmoves": 0}
    colour = colour_of(words.pop(0)) if words and words[0].lower() in COLOURS else turn
    words[:0] = ["interval"] if words and words[0].isdecimal() else []
    allowed = np.ones(actions, bool)
    while words:
        match words:
            case [key, number, *rest] if key in numbers:
                numbers[key] = integer(number)
            case ["avoid" | "allow" as key, side, vertices, plies, *rest]:
                is_named = np.isin(np.arange(actions), [*map(action_of, vertices.split(","))])
                if colour_of(side) == colour and integer(plies):
                    allowed &= is_named == (key == "allow")
            case _:
                raise GtpError("syntax error")
        words = rest
    return Request(
        colour, numbers["interval"] / 100, allowed, numbers["minmoves"], numbers["maxmoves"] or None
    )


def analyse(
    game: Game, agent: Agent, key: Array, state: State, request: Request, names: Names
) -> Iterator[str]:
    """Yields after each short step of work: a line if one is due, and otherwise ""."""
    if state.over:
        return
    if not isinstance(agent, TreeSearch):
        yield _info(_from_decision(game, agent, key, state, request), request, names)
        return
    due = time.monotonic()
    for step in growing(agent, game, key, state, request.allowed):
        if time.monotonic() < due:
            yield ""
            continue
        yield _info(_from_tree(step.tree(), request), request, names)
        due = time.monotonic() + request.seconds
    yield _info(_from_tree(step.tree(), request), request, names)


def _from_tree(tree: Tree, request: Request) -> list[_Candidate]:
    visits, weights = tree.children_visits[0], np.exp(tree.children_prior_logits[0])
    q = tree.children_rewards[0] + tree.children_discounts[0] * tree.children_values[0]
    q = np.where(visits > 0, q, tree.node_values[0])
    order = np.lexsort((-weights, -q, -visits))
    order = order[~tree.root_invalid_actions[order] & request.allowed[order]]
    return [
        _Candidate(most_visited_line(tree, a), visits[a], q[a], weights[a] / weights.sum())
        for a in order[: max(np.count_nonzero(visits), request.fewest)].tolist()
    ]


def _from_decision(
    game: Game, agent: Agent, key: Array, state: State, request: Request
) -> list[_Candidate]:
    """Returns the move of an agent with no tree, which counts as one visit."""
    action, policy, value = take(
        jax.device_get(act_on_host(agent, game, key, repeat(state, 1))[0]), 0
    )
    return [_Candidate([int(action)], 1, value, policy[action])] * int(request.allowed[action])


def _info(candidates: list[_Candidate], request: Request, names: Names) -> str:
    parts = []
    for order, (line, visits, value, prior) in enumerate(candidates[: request.most]):
        rate, vertices = float(np.clip((1 + value) / 2, 0, 1)), names(line)
        # Wilson's lower bound, as if each visit were a game that is won or lost.
        spread = _Z * np.sqrt(visits * rate * (1 - rate) + _Z**2 / 4)
        bound = (visits * rate + _Z**2 / 2 - spread) / (visits + _Z**2)
        parts.append(
            f"info move {vertices[0]} visits {visits} winrate {round(10_000 * rate)} "
            f"prior {round(10_000 * prior)} lcb {round(10_000 * bound)} order {order} "
            f"pv {' '.join(vertices)}"
        )
    return " ".join(parts)
