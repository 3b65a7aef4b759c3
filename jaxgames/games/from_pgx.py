"""pgx's environments as games. pgx is imported only when one is made."""

import functools
import importlib
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxgames.base.errors import UsageError, unknown
from jaxgames.base.frozen import select
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules

# With 64-bit types on, the branches of pgx's conditions have different dtypes.
_in_32_bits = functools.partial(jax.enable_x64, False)


class _Known(NamedTuple):
    """What pgx does not say of a game."""

    max_plies: int = 1000
    max_legal: int | None = None


_KNOWN = {
    "animal_shogi": _Known(256),
    "backgammon": _Known(2000),
    "chess": _Known(512, 218),
    "connect_four": _Known(42),
    "gardner_chess": _Known(256, 218),
    "go_9x9": _Known(2 * 81),
    "go_19x19": _Known(2 * 361),
    "hex": _Known(122),
    "othello": _Known(128),
    "shogi": _Known(512, 593),
    "tic_tac_toe": _Known(9),
}
_HIDDEN = "kuhn_poker", "leduc_holdem", "sparrow_mahjong", "bridge_bidding", "mahjong"


class PgxPosition(Position):
    """Holds pgx's state without its observation, which would fill a tree or a replay buffer."""

    state: Any
    first_player: Array  # pgx's id


class Pgx(Rules[PgxPosition]):
    """An environment of pgx's, with its actions, its observations and its rewards.

    Attributes:
        id: pgx's name for it.
    """

    id: str

    def __post_init__(self) -> None:
        super().__post_init__()
        _environment(self.id)

    @property
    def name(self) -> str:
        return f"pgx:{self.id}"

    @property
    def sides(self) -> tuple[str, str]:  # type: ignore[override]
        return ("White", "Black") if self.id.endswith("chess") else ("Black", "White")

    @property
    def num_actions(self) -> int:
        return _count_actions(self.id)

    @property
    def max_plies(self) -> int:
        return _KNOWN.get(self.id, _Known()).max_plies

    @property
    def max_legal(self) -> int:
        return _KNOWN.get(self.id, _Known()).max_legal or self.num_actions

    def init(self, key: Array | None = None) -> PgxPosition:
        return self._first(jax.random.key(0))  # pgx's key decides only which id moves first

    def legal(self, state: PgxPosition) -> Array:
        return state.state.legal_action_mask

    def apply(self, state: PgxPosition, action: ArrayLike) -> PgxPosition:
        with _in_32_bits():
            after = _environment(self.id).step(self._whole(state), action, jax.random.key(0))
        return state.replace(
            state=after.replace(observation=None),
            turn=after.current_player != state.first_player,
            over=after.terminated | after.truncated,
        )

    def outcome(self, state: PgxPosition) -> Array:
        return state.state.rewards[state.first_player]

    def observe(self, state: PgxPosition) -> Array:
        with _in_32_bits():
            return _environment(self.id).observe(state.state).astype(jnp.float32)

    def _first(self, key: Array) -> PgxPosition:
        with _in_32_bits():
            state = _environment(self.id).init(key).replace(observation=None)
        return PgxPosition(state=state, first_player=state.current_player)

    def _whole(self, state: PgxPosition) -> Any:
        return state.state.replace(observation=_environment(self.id).observe(state.state))


class PgxBackgammon(Pgx):
    """pgx rolls inside its step. This sets the dice again, so that a search can try each roll."""

    id: str = "backgammon"

    max_outcome = 3.0

    def init(self, key: Array | None = None) -> PgxPosition:
        if key is None:
            raise TypeError("the first roll needs a key")
        return self._first(key)

    def apply(self, state: PgxPosition, action: ArrayLike) -> PgxPosition:
        after = super().apply(state, action)
        unrolled = after.state.replace(_playable_dice=jnp.full(4, -1, jnp.int32))
        return after.replace(state=select(after.turn != state.turn, unrolled, after.state))

    def chances(self, state: PgxPosition) -> Array:
        return np.full(36, 1 / 36, np.float32) * (state.state._playable_dice < 0).all()

    def resolve(self, state: PgxPosition, roll: ArrayLike) -> PgxPosition:
        rules, dice = (
            importlib.import_module("pgx.backgammon"),
            jnp.int32(jnp.stack(jnp.divmod(roll, 6))),
        )
        with _in_32_bits():
            rolled = state.state.replace(
                _dice=dice,
                _playable_dice=rules._set_playable_dice(dice),
                legal_action_mask=rules._legal_action_mask(state.state._board, dice),
            )
        return state.replace(state=rolled)


def from_pgx(name: str) -> Pgx:
    """Returns the game for one of pgx's ids."""
    return PgxBackgammon() if name == "backgammon" else Pgx(id=name)


@functools.cache
def _environment(name: str) -> Any:
    with _in_32_bits(), jax.ensure_compile_time_eval():
        try:
            pgx = importlib.import_module("pgx")
        except ImportError as error:
            raise UsageError(f"pgx:{name} needs pgx, which is not installed") from error
        if name in _HIDDEN:
            raise UsageError(f"{name} has hidden information, which our searches would look at")
        if name not in pgx.available_envs():
            raise unknown("pgx environment", name, _KNOWN)
        if name.startswith("minatar") or (environment := pgx.make(name)).num_players != 2:
            raise UsageError(f"{name} is not for two players")
        return environment


@functools.cache
def _count_actions(name: str) -> int:
    with _in_32_bits():
        return len(jax.eval_shape(_environment(name).init, jax.random.key(0)).legal_action_mask)
