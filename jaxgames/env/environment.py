"""A game as an environment: players with ids, rewards, and observations in the state."""

import os
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Frozen, select
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import chance
from jaxgames.games.placement.game import require_stones


class State(Frozen):
    """One game, with the fields of pgx's `State`. It is a pytree, and `replace` changes a field.

    Attributes:
        current_player: int32, the id of the player to move: 0 or 1. Which id has Black is drawn
            at the start.
        observation: [rows, columns, P], from that player's side.
        rewards: float32[2] by id: the result on the step that ends the game, and otherwise 0.
        terminated: bool, whether the game is over.
        truncated: bool, which only a wrapper sets.
        legal_action_mask: bool[A]. It is all True once the game is over.
        env_id: The environment's `id`.
        position: The `jaxgames.Position`, which agents and evaluators take with `env.game`.
    """

    current_player: Array
    observation: Array
    rewards: Array
    terminated: Array
    truncated: Array
    legal_action_mask: Array
    env_id: str
    position: Any
    _step_count: Array

    def to_svg(self) -> str:
        """Draws one game's board."""
        if (drawing := self._repr_svg_()) is None:
            raise UsageError(f"there is no drawing of a batch, nor of {self.env_id}")
        return drawing

    def save_svg(self, filename: str | os.PathLike[str]) -> None:
        """Writes that drawing to `filename`."""
        Path(filename).write_text(self.to_svg())

    def _repr_svg_(self) -> str | None:
        return getattr(self.position, "_repr_svg_", lambda: None)()


class Env(Frozen):
    """The rules, with the methods of pgx's `Env`. They are pure, so `jit` and `vmap` them.

    Attributes:
        game: The rules.
        id: The name that it was made by.
        version: That of the environment of pgx's that it follows.
    """

    game: Rules
    id: str
    version: str = "v0"

    num_players = 2

    @property
    def num_actions(self) -> int:
        """A: the game's own."""
        return self.game.num_actions

    @property
    def observation_shape(self) -> tuple[int, ...]:
        """(rows, columns, P)."""
        return tuple(jax.eval_shape(self.init, jax.random.key(0)).observation.shape)

    @jax.jit
    def init(self, key: Array) -> State:
        """Starts a game. One random `key` decides which id moves first, and any first roll."""
        position = self.game._start(key)
        return State(
            current_player=chance(key, 0.5).astype(jnp.int32),
            observation=self._observation(position),
            rewards=jnp.zeros(2, jnp.float32),
            terminated=position.over,
            truncated=jnp.bool(False),
            legal_action_mask=self.game.legal(position),
            env_id=self.id,
            position=position,
            _step_count=jnp.int32(0),
        )

    @jax.jit
    def step(self, state: State, action: ArrayLike, key: Array | None = None) -> State:
        """Plays a move. An illegal one loses, and a finished game only loses its rewards.

        Args:
            state: One game.
            action: `row * columns + column`, or in Connect Four a column. The last passes or swaps.
            key: One random key, in a game with chance.

        Returns:
            The game after the move.
        """
        is_going, before = ~(state.terminated | state.truncated), state.position
        after = self.game._step(before.replace(over=before.over | ~is_going), action, key)
        ends = is_going & after.over
        scored = after
        if (
            self.game.places_stones
        ):  # with none to score in a game that goes on, flood fills end at once
            scored = after.replace(mover=after.mover.when(ends), opponent=after.opponent.when(ends))
        black = state.current_player ^ before.turn
        changes_player = (after.turn != before.turn) | after.forfeited
        signs = jnp.where(jnp.arange(2) == black, jnp.float32(1), -1)
        return state.replace(
            current_player=state.current_player ^ (is_going & changes_player),
            observation=self._observation(after),
            rewards=jnp.where(ends, signs * self.game.outcome(scored), 0),
            terminated=state.terminated | ends,
            legal_action_mask=self.game.legal(after) | after.over,
            position=after,
            _step_count=state._step_count + is_going,
        )

    def observe(self, state: State, player_id: ArrayLike | None = None) -> Array:
        """Gives the observation of `state` for `player_id`: by default, the player to move."""
        position = state.position
        if player_id is not None:
            other = self._from_other_side(position)
            position = select(jnp.asarray(state.current_player == player_id), position, other)
        return self._observation(position)

    def _observation(self, position: Any) -> Array:
        return self.game.observe(position)

    def _from_other_side(self, position: Any) -> Any:
        return require_stones(self.game, "a player_id").give_turn(position, 1 - position.turn)
