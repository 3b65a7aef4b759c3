"""The Agent, and the few steps that all agents share."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Frozen
from jaxgames.core.decision import Decision
from jaxgames.core.game import Game
from jaxgames.core.sampling import choose_any
from jaxgames.core.state import State, for_mover
from jaxgames.evaluators.base import Evaluator, Uniform


class Agent(Frozen):
    """Chooses moves for a batch of games."""

    evaluator: Evaluator = Uniform()

    def act(
        self, game: Game, key: Array, states: State, memory: Any = None
    ) -> tuple[Decision, Any]:
        """A decision for each of B states, and the memory to pass to the next call.

        `key` is one random key, or one for each game.
        """
        raise NotImplementedError

    def blank_memory(self, game: Game, states: State) -> Any:
        """Does what None does, but has the shape that `act` returns, as a `scan` requires."""
        return None

    def adapt(self, game: Game) -> Game:
        """The game with what this agent needs in its states. Refuses one that it cannot play."""
        return self.evaluator.adapt(game)


def decide_by_values(game: Game, keys: Array, states: State, values: Array) -> Decision:
    """Takes one of the best moves at random, given values [B, A] that are -inf where none is."""
    best = values.max(axis=1)
    is_best = (values == best[:, None]) & ~states.over[:, None]
    return Decision(
        action=choose_any(keys, is_best),
        policy=is_best / jnp.maximum(is_best.sum(axis=1, keepdims=True, dtype=jnp.float32), 1),
        value=jnp.where(states.over, for_mover(states, jax.vmap(game.outcome)(states)), best),
    )


def checked_decision(agent: Agent, game: Game, states: State, answer: Any) -> tuple[Decision, Any]:
    """What `act` has returned, in a Decision's dtypes. Refuses other shapes."""
    name, count = type(agent).__name__, len(states.turn)
    if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[0], Decision)):
        raise UsageError(f"{name}.act should return a Decision and its memory, which may be None")
    decision, memory = answer
    for field, shape in zip(
        Decision._fields, [(count,), (count, game.num_actions), (count,)], strict=True
    ):
        if (found := jnp.shape(getattr(decision, field))) != shape:
            raise UsageError(f"the {field} from {name}.act should have shape {shape}, not {found}")
    return Decision(*map(jnp.asarray, decision, (jnp.int32, jnp.float32, jnp.float32))), memory
