"""The Agent, and the steps that agents share."""

from typing import Any, TypeVar, cast

import jax
import jax.numpy as jnp
from jax import Array

from jaxgames.base import programs
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Frozen, repeat, take
from jaxgames.core.decision import Decision
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import choose_any
from jaxgames.evaluators.base import Evaluator, Uniform

R = TypeVar("R", bound=Rules)


class Agent(Frozen):
    """Chooses moves for a batch of games. A subclass writes `act`.

    Its annotated fields are its settings, and make it an immutable pytree.

    Attributes:
        evaluator: What it asks about positions. `jaxgames.agent` puts its `model` here.

    Example:
        ```python
        class Lowest(Agent):
            def act(self, game, key, states, memory=None):
                legal = jax.vmap(game.legal)(states)
                action = legal.argmax(axis=1)
                policy = legal * jax.nn.one_hot(action, game.num_actions)
                return Decision(action, policy, jnp.zeros(len(action))), None
        ```
    """

    evaluator: Evaluator = Uniform()

    def act(
        self, game: Rules, key: Array, states: Position, memory: Any = None
    ) -> tuple[Decision, Any]:
        """Decides on a move in each game. It is pure, and self-play calls it under `jit`.

        Args:
            game: The rules.
            key: One random key, or [B] of them. `agents.batch_keys` takes either.
            states: [B] positions, of which some may be finished.
            memory: What the call before returned, such as a search's tree, or None.

        Returns:
            The decisions, and the memory for the next call, which may be None.
        """
        raise NotImplementedError

    def blank_memory(self, game: Rules, states: Position) -> Any:
        """Creates the empty memory for a first call to `act`, as the initial carry of `lax.scan`.

        Args:
            game: The rules.
            states: [B] positions, of which only the shapes matter.

        Returns:
            A pytree shaped like the memory that `act` returns, or None if the agent keeps none.
        """
        return None

    def adapt(self, game: R) -> R:
        """Returns `game` with what this needs in its states. Refuses one that it cannot play."""
        return cast(R, self.evaluator.adapt(game))


def act_on_host(
    agent: Agent, game: Rules, key: Array, states: Position, memory: Any = None
) -> tuple[Decision, Any]:
    """Returns what `agent.act` does, by a program that the command line may have kept."""
    return programs.run(type(agent).act, agent, game, key, states, memory)


def move_in(
    agent: Agent, game: Rules, key: Array, state: Position, memory: Any
) -> tuple[Array, Decision, Any]:
    """Decides in one position. Returns the key for the next move, the decision and the memory."""
    key, own = jax.random.split(key)
    decision, memory = agent.act(game, own, repeat(state, 1), memory)
    return key, take(decision, 0), memory


def decide_by_values(game: Rules, keys: Array, states: Position, values: Array) -> Decision:
    """Takes one of the best moves in each game, at random. It does not pass into a loss.

    Args:
        game: The rules.
        keys: [B] random keys.
        states: [B] positions.
        values: float32[B, A], each move's for the side to move, and -inf where none is allowed.

    Returns:
        A decision whose policy is even over the best moves.
    """
    values = jnp.where(jax.vmap(game.safe_moves)(states, values > -jnp.inf), values, -jnp.inf)
    best = values.max(axis=1)
    is_best = (values == best[:, None]) & ~states.over[:, None]
    return Decision(
        action=choose_any(keys, is_best),
        policy=is_best / jnp.maximum(is_best.sum(axis=1, keepdims=True, dtype=jnp.float32), 1),
        value=jnp.where(states.over, jax.vmap(game.final_value)(states), best),
    )


def checked_decision(
    agent: Agent, game: Rules, states: Position, answer: Any
) -> tuple[Decision, Any]:
    """Returns what `act` has returned, in a Decision's dtypes. Refuses other shapes."""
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
