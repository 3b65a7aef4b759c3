"""Checks for those who write their own game, evaluator, agent or learner."""

import contextlib
import copy
import functools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.agents.base import Agent, checked_decision
from jaxgames.base.devices import one_device
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import repeat, select, stack, take
from jaxgames.core.game import Game
from jaxgames.core.sampling import MASKED, choose, choose_any, fold, seed_key
from jaxgames.core.state import State
from jaxgames.core.symmetry import permute_planes
from jaxgames.evaluators.base import Evaluator, evaluate
from jaxgames.learners import contract
from jaxgames.learners.base import Learner
from jaxgames.models.storage import read_model, save_model
from jaxgames.runs import arrays
from jaxgames.runs.prepared import loader_for

__all__ = ["check_agent", "check_evaluator", "check_game", "check_learner"]


def check_game(game: Game, games: int = 64, seed: int = 0) -> None:
    """Plays random games, and checks what searches and learners rely on, the symmetries included.

    It cannot know whether the rules are the ones that you meant: compare them with a plain
    implementation for that.

    Args:
        game: The rules.
        games: How many to play.
        seed: Decides their moves.

    Raises:
        AssertionError: At the first broken promise, with the moves and the board.
    """
    start = game.init()
    _check_types(game, start)
    tables = game._permutations(game.symmetries)
    orders = take(tables, (1 + np.arange(games)) % len(tables[0]))
    grids = (grid.ravel()[orders[0]] for grid in game.start())
    images = jax.vmap(game.setup)(*(grid.reshape(games, *game.shape) for grid in grids))
    states, moves, turns = repeat(start, games), np.zeros((games, 0), int), set()
    play = jax.jit(jax.vmap(_play_and_check, (None, 0, 0, 0, 0)))

    for ply in range(game.max_plies + 1):
        keys = jax.random.split(jax.random.fold_in(seed_key(seed), ply), games)
        after, images, actions, promises = play(game, keys, states, images, orders)
        for promise, is_kept in promises.items():
            if not np.all(is_kept):
                number = int(np.argmin(is_kept))
                played = " ".join(map(game.move_name, moves[number, : states.ply[number]]))
                raise AssertionError(
                    f"{game.name} breaks a promise: {promise}\n"
                    f"after the moves: {played or 'none'}\n{take(states, number)}"
                )
        turns.update(np.asarray(states.turn).tolist())
        if states.over.all():
            break
        states, moves = after, np.column_stack([moves, actions])

    if len(turns) == 1:
        raise AssertionError(
            f"{game.name} breaks a promise: some move gives the other side the turn"
        )
    finals = jax.vmap(game.playout, (0, None))(keys, start)
    if not (finals.over & ~finals.forfeited).all():
        raise AssertionError(f"{game.name} breaks a promise: a playout ends the game")


def check_evaluator(evaluator: Evaluator, game: Game, games: int = 8, seed: int = 0) -> None:
    """Asks an evaluator about positions from all through random games, singly and in a batch.

    Args:
        evaluator: The one to check.
        game: The rules.
        games: How many positions, each from a game of its own.
        seed: Decides them.

    Raises:
        AssertionError: At the first broken promise, with the board.
    """
    with _promises_of(evaluator, Evaluator):
        game = evaluator.adapt(game)
        keys = jax.random.split(seed_key(seed), games)
        states = _unfinished_positions(game, keys)
        logits, values = jax.device_get(jax.jit(evaluate)(evaluator, game, keys, states))
        ask = jax.jit(lambda evaluator, game, key, state: evaluator(game, key, state))
        alone = stack([ask(evaluator, game, keys[n], take(states, n)) for n in range(games)])
    # Loose enough for bfloat16, and for a GPU's shortened products.
    is_near: Any = functools.partial(np.isclose, rtol=0.02, atol=0.02)
    promises = {
        "logits are numbers below infinity": (logits < np.inf).all(axis=1),
        "a value lies between -1 and 1": abs(values) <= 1,
        "one position gets what it gets in a batch": is_near(alone[0], logits).all(axis=1)
        & is_near(alone[1], values),
    }
    _require(evaluator, promises, states)


def check_agent(agent: Agent, game: Game, games: int = 8, seed: int = 0) -> None:
    """Lets an agent play whole games against itself under `jit`, as self-play and matches do.

    Args:
        agent: The one to check.
        game: The rules.
        games: How many to play, each from a random position.
        seed: Decides those, and the agent's chance.

    Raises:
        AssertionError: At the first broken promise, with the board.
    """
    with _promises_of(agent, Agent):
        game, key = agent.adapt(game), seed_key(seed)
        states = _unfinished_positions(game, jax.random.split(key, games))
        memory = agent.blank_memory(game, states)
        jax.eval_shape(agent.act, game, key, states)  # one key for all games, and no memory
        for ply in range(game.max_plies + 1):
            keys, before = jax.random.split(jax.random.fold_in(key, ply), games), _layout(memory)
            after, memory, promises = _act_and_check(agent, game, keys, states, memory)
            promises["its memory has the shape of `blank_memory`"] = _layout(memory) == before
            _require(agent, promises, states)
            if states.over.all():
                break
            states = after


def check_learner(learner: Learner, game: Game, iterations: int = 2, seed: int = 0) -> None:
    """Runs a few iterations, and checks that they can be stored, loaded and resumed.

    Args:
        learner: The one to check, with settings that make an iteration short.
        game: The rules.
        iterations: How many to run.
        seed: Decides their chance.

    Raises:
        AssertionError: At the first broken promise.
    """
    key = seed_key(seed)
    with _promises_of(learner, Learner), one_device():
        contract.require_methods(learner)
        learner = learner.prepare(game := learner.adapt(game), key, loader_for())
        state = learner.init(game := learner.adapt(game), key)
        layout = contract.layout_of(learner, state)
        for number in range(1, iterations + 1):
            saved, step_key = (
                copy.deepcopy(arrays.to_arrays(state)),
                jax.random.fold_in(key, number),
            )
            state, _ = contract.checked_step(learner, learner.step(game, step_key, state))
            if change := contract.change_in(learner, layout, state):
                raise UsageError(change)
        model, like = contract.checked_model(learner, state), learner.init(game, key)
        resumed = arrays.placed(arrays.from_arrays(saved, like, is_whole=True), like)
        resumed = arrays.to_arrays(learner.step(game, step_key, resumed)[0])
        for name, array in arrays.to_arrays(state).items():
            # A GPU may sum in another order each time.
            if not np.allclose(array, resumed[name], rtol=1e-2, atol=1e-3):
                raise UsageError(
                    f"a step depends only on its key and its state, but {name} does not"
                )
        with tempfile.TemporaryDirectory() as folder:
            save_model(path := Path(folder, "model.npz"), game, model)
            loaded = read_model(path, None, trust=True)
    check_evaluator(loaded, game, seed=seed)


@contextlib.contextmanager
def _promises_of(thing: Any, kind: type) -> Iterator[None]:
    if not isinstance(thing, kind):
        raise UsageError(f"the first argument should be a {kind.__name__}, and the second a game")
    broken = f"{type(thing).__name__} breaks a promise"
    try:
        yield
    except (UsageError, NotImplementedError) as error:
        raise AssertionError(f"{broken}: {error}") from error
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise AssertionError(f"{broken}: it runs under jit, with no `if` on an array") from error


def _require(thing: Any, promises: dict[str, Any], states: State) -> None:
    for promise, is_kept in promises.items():
        if not np.all(is_kept):
            board = take(states, int(np.argmin(is_kept)))
            raise AssertionError(f"{type(thing).__name__} breaks a promise: {promise}\n{board}")


def _layout(tree: Any) -> Any:
    return jax.tree.flatten(
        jax.tree.map(lambda x: str(jax.typeof(x).update(weak_type=False)), tree)
    )


@jax.jit
def _unfinished_positions(game: Game, keys: Array) -> State:
    """From the start to the last move, as the place in the batch rises."""
    lengths = np.linspace(0, game.num_points, len(keys))

    def play(ply: Array, states: State) -> State:
        actions = choose_any(fold(keys, ply), jax.vmap(game.candidates)(states))
        after = jax.vmap(game.step)(states, actions)
        return select((ply < lengths) & ~after.over, after, states)

    return jax.lax.fori_loop(0, game.num_points, play, repeat(game.init(), len(keys)))


@jax.jit
def _act_and_check(
    agent: Agent, game: Game, keys: Array, states: State, memory: Any
) -> tuple[State, Any, dict[str, Array]]:
    decision, memory = checked_decision(agent, game, states, agent.act(game, keys, states, memory))
    legal, after = jax.vmap(game.legal)(states), jax.vmap(game.step)(states, decision.action)
    promises = {
        "its move is legal": states.over | ~after.forfeited,
        "its policy is zero on illegal moves": (legal | (decision.policy == 0)).all(axis=1),
        "its policy is a distribution": states.over
        | (decision.policy >= 0).all(axis=1) & (abs(decision.policy.sum(axis=1) - 1) < 1e-3),
        "its value lies between -1 and 1": abs(decision.value) <= 1 + 1e-5,
    }
    return after, memory, promises


def _check_types(game: Game, start: State) -> None:
    stone = start.empty.first()
    after = jax.eval_shape(game.play, start, stone)
    before, after = (jax.tree.map(lambda x: (x.shape, x.dtype.name), s) for s in (start, after))
    if jax.tree.flatten(before) != jax.tree.flatten(after):
        raise AssertionError(
            f"{game.name} breaks a promise: `play` keeps a state's shapes and dtypes\n"
            f"notes before: {before.notes}\nnotes after: {after.notes}"
        )


def _play_and_check(
    game: Game, key: Array, state: State, image: State, orders: tuple[Array, Array]
) -> tuple[State, State, Array, dict[str, Array]]:
    """One random move in a game, and in its image under a symmetry."""
    legal, candidates = game.legal(state), game.candidates(state)
    action = choose(key, jnp.where(legal, 0, MASKED))
    after, is_over = game.step(state, action), state.over
    black, white = (stones.to_grid() for stones in state.by_colour())
    afresh = game.setup(black, white, state.turn)
    planes, (of_points, order) = game.observe(state), orders
    stones = game._actions.points_of(np.arange(game._actions.placing)) & game.moves(state)
    promises = {
        "an unfinished game has a legal move": is_over | legal.any(),
        "an unfinished game has a sensible move or a pass": is_over | candidates.any(),
        "sensible moves are legal": ~(candidates & ~legal).any(),
        "an action has one legal point at most": (stones.count() <= 1).all(),
        "a point holds one stone at most": ~(black & white).any(),
        "the turn is 0 or 1": (after.turn == 0) | (after.turn == 1),
        "a game ends within max_plies": is_over | (state.ply < game.max_plies),
        "the score is finite": ~is_over | jnp.isfinite(game.score(state)),
        "planes are finite": jnp.isfinite(planes).all(),
        "`setup` allows the moves that play does": ~(legal & ~game.legal(afresh)).any(),
        "a symmetry keeps the legal moves": (game.legal(image) == legal[order]).all(),
        "a symmetry keeps the outcome": game.outcome(image) == game.outcome(state),
        "a symmetry keeps the planes": (
            game.observe(image) == permute_planes(planes, of_points)
        ).all(),
    }
    return after, game.step(image, jnp.argmax(order == action)), action, promises
