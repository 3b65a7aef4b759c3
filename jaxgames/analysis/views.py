"""What an agent thinks of one position, or of each move of a game."""

import dataclasses

import jax
import numpy as np
from mctx import Tree

from jaxgames.agents.base import Agent, act_on_host
from jaxgames.agents.successors import move_values
from jaxgames.base import programs
from jaxgames.base.frozen import repeat, stack, take
from jaxgames.base.progress import Report
from jaxgames.core.branches import afterstate, roll_chances
from jaxgames.core.decision import Decision, require_room
from jaxgames.core.position import Position, for_mover, for_parent
from jaxgames.core.rules import Rules
from jaxgames.formats.history import GameHistory
from jaxgames.search.alphago import AlphaGo
from jaxgames.search.live import most_visited_line
from jaxgames.search.mcts import TreeSearch

_VARIATION_PLIES = 10
_BATCH = 32


@dataclasses.dataclass(frozen=True)
class PositionView:
    """Arrays are by action. Values are for the mover, and NaN for a move that was not looked at."""

    policy: np.ndarray  # before any search, if the agent has such a thing
    values: np.ndarray
    visits: np.ndarray | None  # None for an agent that grows no tree
    variation: list[int]
    value: float
    # Only for `alphago`, and only with the part that each needs:
    successor_values: np.ndarray | None = None  # by the value network, with no search
    network_values: np.ndarray | None = None  # by a search with the value network alone
    rollout_values: np.ndarray | None = None  # by a search with rollouts alone


@dataclasses.dataclass(frozen=True)
class Mistake:
    """A move, numbered from 1, after which the value for its player fell by `loss`."""

    move: int
    played: str
    preferred: str
    loss: float

    def __str__(self) -> str:
        return f"Move {self.move}, {self.played}, loses {self.loss:.2f}; better is {self.preferred}"


@dataclasses.dataclass(frozen=True)
class GameView:
    """`values[n]` is the value for Black after n moves. The worst mistake is first."""

    values: np.ndarray
    mistakes: list[Mistake]


def view_position(game: Rules, agent: Agent, key: jax.Array, state: Position) -> PositionView:
    """Reads the agent's tree or, if it grows none, asks it about each successor."""
    decision = take(jax.device_get(act_on_host(agent, game, key, repeat(state, 1))[0]), 0)
    require_room(decision.action)
    if isinstance(agent, TreeSearch):
        tree = _search(game, agent, key, state)
        view = PositionView(
            policy=np.asarray(jax.nn.softmax(tree.children_prior_logits[0])),
            values=_root_values(tree),
            visits=tree.children_visits[0],
            variation=most_visited_line(tree, int(decision.action)),
            value=float(decision.value),
        )
        return _with_parts(game, agent, key, state, view) if isinstance(agent, AlphaGo) else view
    legal = np.flatnonzero(game.legal(state))
    values = np.full(game.num_actions, np.nan)
    values[legal] = _move_values(game, agent, key, repeat(state, len(legal)), legal)
    variation = [int(decision.action)]
    while (
        len(variation) < _VARIATION_PLIES
        and not (state := afterstate(game, state, variation[-1])).over
        and not state.rolling
    ):
        following, _ = act_on_host(
            agent, game, jax.random.fold_in(key, len(variation)), repeat(state, 1)
        )
        variation.append(int(following.action[0]))
    return PositionView(decision.policy, values, None, variation, float(decision.value))


def view_game(
    line: GameHistory, agent: Agent, key: jax.Array, worst: int, report: Report
) -> GameView:
    """Values each position. A move is a mistake if it lost value, and another is preferred."""
    game = line.game
    # People pass with dead stones on the board, which by our rules would be a blunder.
    while getattr(game, "_has_dead_stones", False) and line.state.last == game.pass_action:
        line = line.up_to(len(line.moves) - 1)
    before = [line.facing(colour or 0, after_moves=n) for n, (colour, _) in enumerate(line.moves)]
    states = stack([*before, line.state])
    actions, _, for_movers = _decide(game, agent, key, states, report)
    values = np.asarray(for_mover(states, for_movers))
    movers = take(states, slice(-1))
    losses = np.asarray(for_mover(movers, -np.diff(values)))
    if game.has_chance and before:  # where the next position's value holds the luck of a roll
        played = np.array([action for _, action in line.moves])
        losses = np.asarray(for_movers[:-1]) - _move_values(game, agent, key, movers, played)
    mistakes = [
        Mistake(
            n + 1,
            game.move_name(action, before[n]),
            game.move_name(actions[n], before[n]),
            float(losses[n]),
        )
        for n, (_, action) in enumerate(line.moves)
        if losses[n] > 0 and action != actions[n]
    ]
    return GameView(values, sorted(mistakes, key=lambda mistake: -mistake.loss)[:worst])


def _decide(
    game: Rules, agent: Agent, key: jax.Array, states: Position, report: Report | None = None
) -> Decision:
    """Asks the agent about any number of positions, in batches of one size."""
    count, decisions = len(states.turn), []
    for start in range(0, count, _BATCH):
        batch = take(states, np.arange(start, start + _BATCH) % count)
        decisions.append(
            jax.device_get(act_on_host(agent, game, jax.random.fold_in(key, start), batch)[0])
        )
        require_room(decisions[-1].action)
        if report:
            report(min(start + _BATCH, count), f"{min(start + _BATCH, count)}/{count} positions")
    return jax.tree.map(lambda *columns: np.concatenate(columns)[:count], *decisions)


def _move_values(
    game: Rules, agent: Agent, key: jax.Array, states: Position, actions: np.ndarray
) -> np.ndarray:
    """Values a move in each position for its player, as the mean over any rolls that follow."""
    children = jax.vmap(afterstate, (None, 0, 0))(game, states, actions)
    places, shares = np.arange(len(actions)), np.ones(len(actions))
    if game.has_chance:
        chances = np.array(jax.vmap(roll_chances, (None, 0))(game, children))
        chances[~np.asarray(children.rolling), 0] = 1
        places, rolls = np.nonzero(chances)
        children = jax.vmap(game.resolve)(take(children, places), rolls)
        shares = chances[places, rolls]
    values = for_parent(take(states, places), children, _decide(game, agent, key, children).value)
    return np.bincount(places, shares * values)


def _search(game: Rules, agent: TreeSearch, key: jax.Array, state: Position) -> Tree:
    trees = programs.run(type(agent).search, agent, game, key, stack([state]))
    return take(jax.device_get(trees), 0)


def _root_values(tree: Tree) -> np.ndarray:
    return np.where(tree.children_visits[0] > 0, tree.qvalues(0), np.nan)


def _with_parts(
    game: Rules, agent: AlphaGo, key: jax.Array, state: Position, view: PositionView
) -> PositionView:
    """Adds what the value network and the rollouts each say alone."""
    untempered = view.policy**agent.prior_temperature
    parts = {"policy": untempered / untempered.sum()}
    if agent.value:
        legal = game.legal(state)[None].astype(np.int32)
        values = jax.jit(move_values, static_argnames="most")(
            agent.value_network, game, key[None], repeat(state, 1), legal, most=game.num_actions
        )
        parts["successor_values"] = np.where(legal[0], values[0], np.nan)
        parts["network_values"] = _root_values(_search(game, agent.replace(mix=0.0), key, state))
    if agent.rollouts:
        parts["rollout_values"] = _root_values(_search(game, agent.replace(mix=1.0), key, state))
    return dataclasses.replace(view, **parts)
