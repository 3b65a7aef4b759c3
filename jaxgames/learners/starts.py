"""Middle-game positions to start from: out of the user's records, or out of random games."""

import warnings
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Count, Frozen, Natural, SettingError, take
from jaxgames.base.memory import bytes_of, check_memory
from jaxgames.core.play import is_random, random_moves, start_all, step_where
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import below, indexed_keys
from jaxgames.learners.base import Loader

_RANDOM = -1


class Starts(Frozen):
    """The `[starts]` section. The games take turns to give a position, at a random ply."""

    records: str = ""  # a file, folder or archive; without one, the games are random
    count: Count = 8192
    first_ply: Natural = 20
    last_ply: Natural = 40
    states: Position | None = None  # once prepared

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.first_ply > self.last_ply:
            raise SettingError(f"first_ply should be at most last_ply, which is {self.last_ply}")

    def prepare(self, game: Rules, key: Array, loader: Loader) -> Self:
        """Returns the section with its positions, fewer than `count` if games end before them."""
        check_memory(4 * self.count * bytes_of(game._start()), "the starts", "starts.count")
        last = min(self.last_ply, game.max_plies)
        lines = self._recorded(game, loader) if self.records else [[_RANDOM] * (last + 1)]
        lines = [lines[number % len(lines)] for number in range(self.count)]
        lengths = np.array([len(line) for line in lines])
        script = np.array([[*line[:last], *[0] * (last - len(line))] for line in lines], np.int32)
        ply_key, move_key = jax.random.split(key)
        first = min(self.first_ply, last)
        plies = first + below(ply_key, lengths - first, lengths.shape)
        states = start_all(game, keys := indexed_keys(move_key, len(lines)))
        for ply, actions in enumerate(script.T):
            random = random_moves(game, jax.random.fold_in(move_key, ply), states)
            states = step_where(
                game, keys, states, jnp.where(actions == _RANDOM, random, actions), plies > ply
            )
        going = np.flatnonzero(~np.asarray(states.over))
        if not len(going):
            raise UsageError(
                f"no game of {game.name} is still going at its start position; "
                "lower starts.first_ply and starts.last_ply"
            )
        return self.replace(states=take(states, going))

    def draw(self, keys: Array) -> Position:
        """Draws a position for each key."""
        assert self.states is not None
        count = len(self.states.turn)
        return take(self.states, jax.vmap(below, (0, None))(keys, count))

    def _recorded(self, game: Rules, loader: Loader) -> list[list[int]]:
        """Returns the first moves of the first `count` games that can serve."""
        if is_random(game):
            raise UsageError(f"starts.records cannot serve {game.name}, as it has chance")
        lines, others = [], 0
        for line in loader.lines(self.records, game):
            if len(line) <= self.first_ply:
                others += 1
                continue
            lines.append(line[: self.last_ply + 1])
            if len(lines) == self.count:
                break
        if not lines:
            raise UsageError(
                f"starts.records: of the {others:,} games in {self.records}, none is a sound, even "
                f"game of {game.title} with more than {self.first_ply} moves"
            )
        if len(lines) < self.count:
            warnings.warn(
                f"the starts come from only {len(lines):,} games; {others:,} others in "
                f"{self.records} are damaged, short, uneven or of another game",
                stacklevel=2,
            )
        return lines
