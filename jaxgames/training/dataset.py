"""Whole games, held as their moves: two bytes a position. Positions are replayed when needed."""

import array
import dataclasses
import hashlib
import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import repeat, select, take
from jaxgames.core.play import is_random
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.training.targets import Examples
from jaxgames.training.types import Recorded

UNKNOWN = 2  # in place of an outcome

_CHUNK = 1024
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclasses.dataclass(frozen=True)
class GameDataset:
    """Whole games, held as their moves. `split_games` makes them from records.

    Positions are numbered through all the games, each by the move that was played in it.

    Attributes:
        actions: int16[positions].
        lengths: int32[games].
        outcomes: int8[games], for Black, or 2 where it is not known.
    """

    actions: np.ndarray
    lengths: np.ndarray
    outcomes: np.ndarray

    @classmethod
    def from_rows(cls, actions: np.ndarray, lengths: np.ndarray, outcomes: np.ndarray) -> Self:
        """Packs `actions` [games, plies], of which the first `lengths` count, and `outcomes`."""
        is_played = np.arange(actions.shape[1]) < lengths[:, None]
        return cls(actions[is_played].astype(np.int16), lengths, outcomes.astype(np.int8))

    def locate(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the game and the ply of each of the numbered `positions`."""
        ends = np.cumsum(self.lengths, dtype=np.int64)
        games = np.searchsorted(ends, positions, side="right")
        return games, positions - (ends - self.lengths)[games]

    def examples(self, game: Rules, positions: np.ndarray) -> Examples:
        """Replays the numbered `positions` of `game`, with the move and the outcome as targets."""
        games, plies = self.locate(positions)
        states = self._replay(game, positions - plies, plies)
        outcomes = self.outcomes[games].astype(np.float32)
        has_value = (outcomes != UNKNOWN) & ~states.over
        # A record may go on where the rules, or a move limit, have ended the game.
        played = (self.actions[positions, None] == np.arange(game.num_actions)) & ~states.over[
            :, None
        ]
        return Examples(
            states=states,
            policy=played.astype(np.float32),
            value=np.where(states.turn == 0, outcomes, -outcomes) * has_value,
            has_value=has_value,
        )

    def final_states(self, game: Rules, games: np.ndarray) -> Position:
        """Replays the numbered `games` of `game` to their last positions."""
        lengths = self.lengths[games]
        return self._replay(game, np.cumsum(self.lengths, dtype=np.int64)[games] - lengths, lengths)

    def _replay(self, game: Rules, firsts: np.ndarray, plies: np.ndarray) -> Position:
        # In order of ply, since a batch takes as long as its longest game.
        order, chunks = np.argsort(plies, kind="stable"), []
        for start in range(0, len(order), _CHUNK):
            chosen = np.resize(order[start : start + _CHUNK], _CHUNK)
            script = self.actions.take(
                firsts[chosen] + np.arange(game.max_plies)[:, None], mode="clip"
            )
            chunks.append(_play_scripts(game, script, plies[chosen].astype(np.int32)))
        states = jax.tree.map(lambda *parts: np.concatenate(parts), *jax.device_get(chunks))
        return take(states, np.argsort(order))


class Split(NamedTuple):
    """A set of records, parted by game."""

    training: GameDataset
    held_out: GameDataset
    duplicates: int
    unusable: int


def split_games(game: Rules, games: Iterable[Recorded], held_out: float) -> Split:
    """Packs games, and drops those that repeat an earlier one or its mirror image.

    A hash of its moves decides a game's side, so it stays there whatever other games come with it.

    Args:
        game: The rules.
        games: Each one's actions and Black's outcome, as `jaxgames.training_games` gives them.
        held_out: The share to keep for measuring.

    Returns:
        The `GameDataset`s `training` and `held_out`, and the counts `duplicates` and `unusable`.
    """
    if is_random(game):
        raise UsageError(f"{game.name} has chance, and games that are held as moves have no rolls")
    images = game.permutations()[1].astype("<i2")
    sides = [tuple(array.array(code) for code in "hib") for _ in range(2)]
    seen, duplicates, unusable = set(), 0, 0
    for line, outcome in games:
        moves = list(line[: game.max_plies])
        digest = hashlib.blake2b(min(map(bytes, images[:, moves])), digest_size=16).digest()
        if not moves or digest in seen:
            unusable, duplicates = unusable + (not moves), duplicates + bool(moves)
            continue
        seen.add(digest)
        actions, lengths, outcomes = sides[int.from_bytes(digest[:4]) < held_out * 2**32]
        actions.extend(moves)
        lengths.append(len(moves))
        outcomes.append(UNKNOWN if outcome is None else outcome)
    training, test = (GameDataset(*map(np.asarray, side)) for side in sides)
    return Split(training, test, duplicates, unusable)


def scattered(total: int, start: int, count: int) -> np.ndarray:
    """Places `start` and on of an endless walk that visits each of `total` numbers once a round.

    Its stride is the golden section, so any stretch of it is spread evenly, and it needs no memory.
    """
    stride = next(n for n in range(int(total * _GOLDEN), total + 1) if math.gcd(n, total) == 1)
    return (start + np.arange(count, dtype=np.int64)) % total * stride % total


@jax.jit
def _play_scripts(game: Rules, script: Array, plies: Array) -> Position:
    def play(ply: Array, states: Position) -> Position:
        return select(ply < plies, jax.vmap(game.step)(states, script[ply]), states)

    # Without the past, as people do repeat positions.
    starts = repeat(game.without_past(game.init()), len(plies))
    return lax.fori_loop(jnp.int32(0), plies.max(), play, starts)
