"""Checks an evaluator, an agent or a learner for what the other parts rely on."""

import copy
import functools
import tempfile
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.agents.base import Agent, checked_decision
from jaxgames.agents.policy import Policy
from jaxgames.base.devices import one_device
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import select, stack, take
from jaxgames.core.play import step_all
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import seed_key
from jaxgames.evaluators.base import Evaluator, evaluate
from jaxgames.learners import contract
from jaxgames.learners.base import Learner
from jaxgames.models.storage import read_model, save_model
from jaxgames.runs import arrays
from jaxgames.runs.prepared import loader_for
from jaxgames.testing.rules import promises_of
from jaxgames.training.openings import sample_openings


def check_evaluator(evaluator: Evaluator, game: Rules, games: int = 8, seed: int = 0) -> None:
    """Asks an evaluator about positions from all through random games, singly and in a batch.

    Args:
        evaluator: The one to check.
        game: The rules.
        games: How many positions, each from a game of its own.
        seed: Decides them.

    Raises:
        AssertionError: At the first broken promise, with the board.
    """
    with promises_of(evaluator, Evaluator):
        game = evaluator.adapt(game)
        keys = jax.random.split(seed_key(seed), games)
        states = _unfinished_positions(game, seed_key(seed), games)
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
    _require(evaluator, game, promises, states)


def check_agent(agent: Agent, game: Rules, games: int = 8, seed: int = 0) -> None:
    """Lets an agent play whole games against itself under `jit`, as self-play and matches do.

    Args:
        agent: The one to check.
        game: The rules.
        games: How many to play, each from a random position.
        seed: Decides those, and the agent's chance.

    Raises:
        AssertionError: At the first broken promise, with the board.
    """
    with promises_of(agent, Agent):
        game, key = agent.adapt(game), seed_key(seed)
        states = _unfinished_positions(game, key, games)
        memory = agent.blank_memory(game, states)
        jax.eval_shape(agent.act, game, key, states)  # one key for all games, and no memory
        for ply in range(game.max_plies + 1):
            keys, before = jax.random.split(jax.random.fold_in(key, ply), games), _layout(memory)
            after, memory, promises = _act_and_check(agent, game, keys, states, memory)
            promises["its memory has the shape of `blank_memory`"] = _layout(memory) == before
            _require(agent, game, promises, states)
            if states.over.all():
                break
            states = after


def check_learner(learner: Learner, game: Rules, iterations: int = 2, seed: int = 0) -> None:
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
    with promises_of(learner, Learner), one_device():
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


def _require(thing: Any, game: Rules, promises: dict[str, Any], states: Position) -> None:
    for promise, is_kept in promises.items():
        if not np.all(is_kept):
            board = game.picture(take(states, int(np.argmin(is_kept))))
            raise AssertionError(f"{type(thing).__name__} breaks a promise: {promise}\n{board}")


def _layout(tree: Any) -> Any:
    return jax.tree.flatten(
        jax.tree.map(lambda x: str(jax.typeof(x).update(weak_type=False)), tree)
    )


def _unfinished_positions(game: Rules, key: Array, games: int) -> Position:
    """Returns the start, and positions from all through random games."""
    plies = game.num_points if game.places_stones else game.max_plies
    with one_device():
        states = sample_openings(game, Policy(sensible=True, safe_pass=False), key, games, plies)
    return select(jnp.arange(games) == 0, game._start(key), states)


@jax.jit
def _act_and_check(
    agent: Agent, game: Rules, keys: Array, states: Position, memory: Any
) -> tuple[Position, Any, dict[str, Array]]:
    decision, memory = checked_decision(agent, game, states, agent.act(game, keys, states, memory))
    legal, after = jax.vmap(game.legal)(states), step_all(game, keys, states, decision.action)
    promises = {
        "its move is legal": states.over | ~after.forfeited,
        "its policy is zero on illegal moves": (legal | (decision.policy == 0)).all(axis=1),
        "its policy is a distribution": states.over
        | (decision.policy >= 0).all(axis=1) & (abs(decision.policy.sum(axis=1) - 1) < 1e-3),
        "its value lies between -1 and 1": abs(decision.value) <= 1 + 1e-5,
    }
    return after, memory, promises
