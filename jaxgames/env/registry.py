"""pgx's games by their ids, with its observations and its ways to end a game."""

import re
from typing import Any, NoReturn, cast

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxgames import games
from jaxgames.base.errors import UsageError, unknown
from jaxgames.base.frozen import select
from jaxgames.base.fusion import apart, once
from jaxgames.core.bitboard import Bitboard
from jaxgames.core.rules import Rules
from jaxgames.core.words import half, unsigned
from jaxgames.env.environment import Env
from jaxgames.games import registry
from jaxgames.games.backgammon.board import CHECKERS
from jaxgames.games.placement.state import State

EnvId = str  # where pgx lists its ids, since `make` takes any game's name too

_GO_BOARDS = 8  # in an observation, the present one included


class Othello(games.Othello):
    """As pgx has it: short of a full board or a wipe-out, only two passes end the game."""

    def ended(self, state: State) -> Array:
        return ~state.empty.any() | ~state.mover.any()

    def _advance(self, state: State, stone: Bitboard, action: ArrayLike) -> State:
        played = super()._advance(state, stone, action)
        is_second_pass = (state.last == self.num_points) & (played.last == self.num_points)
        return played.replace(over=played.over | is_second_pass)


_TWO_PLANES = {"connect_four": games.Connect4, "othello": Othello, "tic_tac_toe": games.TicTacToe}
_CHESS = {"chess": (games.Chess, "v2"), "gardner_chess": (games.Gardner, "v0")}


class _PgxEnv(Env):
    """Shows the player's stones and the other's."""

    def _observation(self, position: State) -> Array:
        return _two_planes(position.mover, position.opponent)

    def _from_other_side(self, position: State) -> State:
        return position.hand_over(position.mover, position.opponent)


class _GoEnv(_PgxEnv):
    """The same for eight boards, and then whether the player is White."""

    def _observation(self, position: State) -> Array:
        boards = [position.mover, position.opponent]
        for stones in position.earlier:
            boards += select(position.turn == 0, stones, stones[::-1])
        return _planes(once(boards), position.turn == 1)


class _HexEnv(_PgxEnv):
    """The same, then whether the player is White, and whether this is the move that may swap."""

    def _observation(self, position: State) -> Array:
        return _planes([position.mover, position.opponent], position.turn == 1, position.ply == 1)


class _ChessEnv(Env):
    """Shows AlphaZero's planes as a diagram does, with the player's first rank at the bottom."""

    def _observation(self, position: Any) -> Array:
        game = cast(games.Chess, self.game)
        return game._planes(
            position, np.rot90(np.arange(game.num_points).reshape(game.shape)).ravel()
        )


class Backgammon(games.Backgammon):
    """As pgx has it: where no die can be played, each of the first six actions passes."""

    _PASSES = 6


class _BackgammonEnv(Env):
    """Shows the checkers on the points, the bars and the trays, and then the dice."""

    def _observation(self, position: Any) -> Array:
        own, other = position.mover.counts(), position.opponent.counts()
        aside = (
            own[1],
            -other[1],
            CHECKERS - position.mover.total,
            position.opponent.total - CHECKERS,
        )
        return jnp.concatenate([own[2:] - other[:1:-1], jnp.stack(aside), position.dice_left()])


def _planes(boards: list[Bitboard], *flags: Array) -> Array:
    """Returns bool[rows, columns, P], in a way that XLA vectorises: 32 points at a time."""
    rows, columns = boards[0].shape
    filled = [jnp.where(flag, ~np.uint32(0), np.uint32(0)) for flag in flags]
    halves = [
        jnp.stack([*(half(board.words[part // 2], part % 2) for board in boards), *filled])
        for part in range(-(-rows * columns // 32))
    ]
    masks = (1 << np.arange(32)[:, None]).astype(np.uint32)
    bits = apart(lambda halves: halves[:, None] & masks != 0, once(jnp.stack(halves)))
    return lax.collapse(bits, 0, 2)[: rows * columns].reshape(rows, columns, -1)


def _two_planes(first: Bitboard, second: Bitboard) -> Array:
    """Returns bool[rows, columns, 2], up to 8x8, in a way that XLA vectorises."""
    rows, columns = first.shape
    starts = unsigned(columns * np.arange(rows))
    low, high = (half(b.words[0] >> starts, 0).astype(jnp.uint16) & 255 for b in (first, second))
    masks = (1 << np.add.outer(np.arange(columns), [0, 8])).astype(np.uint16)
    return (once(low | high << 8)[:, None, None] & masks) != 0


def available_envs() -> tuple[str, ...]:
    """Lists the ids of pgx's that `make` knows."""
    return tuple(sorted([*_TWO_PLANES, *_CHESS, "backgammon", "go_9x9", "go_19x19", "hex"]))


def make(env_id: str | Rules) -> Env:
    """Makes an environment.

    Args:
        env_id: One of pgx's ids, for pgx's own actions, observations and rewards: `tic_tac_toe`,
            `connect_four`, `hex`, `othello`, `chess`, `gardner_chess`, `backgammon`, or `go_9x9` in
            any size. Or any `Rules`, or a name that `jaxgames.make` takes, for that game's own
            rules and its `observe`.

    Returns:
        The environment.

    Example:
        ```python
        othello = env.make("othello")
        state = jax.vmap(othello.init)(jax.random.split(key, 1024))
        state = jax.vmap(othello.step)(state, state.legal_action_mask.argmax(axis=1))
        ```
    """
    if isinstance(env_id, Rules):
        return Env(game=env_id, id=env_id.name)
    if env_id in _TWO_PLANES:
        return _PgxEnv(game=_TWO_PLANES[env_id](), id=env_id)
    if env_id in _CHESS:
        return _ChessEnv(game=_CHESS[env_id][0](), id=env_id, version=_CHESS[env_id][1])
    if env_id == "backgammon":
        return _BackgammonEnv(game=Backgammon(), id=env_id, version="v2")
    if env_id == "hex":
        return _HexEnv(game=games.Hex(swap=True), id=env_id)
    if found := re.fullmatch(r"go_([0-9]{1,2})x\1", env_id):
        side = int(found[1])
        return _GoEnv(
            game=games.Go(size=side, max_moves=2 * side**2, history=_GO_BOARDS - 1),
            id=env_id,
            version="v1",
        )
    if (name := env_id.partition(":")[0]) not in (*registry.GAMES, "pgx") and "." not in name:
        raise unknown("environment", env_id, [*available_envs(), *registry.GAMES])
    return Env(game=registry.make(env_id), id=env_id)


def make_baseline_model(model_id: str) -> NoReturn:
    """Says where to get the baseline with this `model_id`, as we do not ship pgx's weights.

    Raises:
        UsageError: Always.
    """
    raise UsageError(
        f"the weights of {model_id} are pgx's, and we do not ship them; take make_baseline_model "
        "from pgx itself, whose models read our observations as they are"
    )
