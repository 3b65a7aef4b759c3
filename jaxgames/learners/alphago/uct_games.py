"""Stands in for game records where a user has none."""

import jax
import numpy as np
from jax import Array

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Count, Frozen
from jaxgames.core.rules import Rules
from jaxgames.search.uct import Uct
from jaxgames.training.dataset import Split, split_games
from jaxgames.training.episodes import Episodes, play_episodes
from jaxgames.training.types import Metrics


class UctGames(Frozen):
    """The `[uct]` section: games of the agent `uct` against itself."""

    iterations: Count = 12
    games: Count = 64  # in each iteration
    simulations: Count = 200

    @property
    def total(self) -> int:
        """The games of all iterations."""
        return self.iterations * self.games

    def empty(self, game: Rules) -> Episodes:
        """Makes room for all the games."""
        return Episodes.empty(self.total, game.max_plies)

    def play(
        self, game: Rules, key: Array, games: Episodes, iteration: int
    ) -> tuple[Episodes, Metrics]:
        """Adds the games of one iteration, counted from 0."""
        schedule = np.zeros((self.games, game.max_plies), int)
        agent = Uct(simulations=self.simulations)
        played = play_episodes(game.replace(history=0), key, [agent], schedule)
        return games.with_batch(iteration, played), {"loss": None, **played.metrics()}

    def split(self, game: Rules, games: Episodes, held_out: float) -> Split:
        """Returns the games, parted as records would be."""
        rows = zip(*jax.device_get(games), strict=True)
        split = split_games(game, ((line[:length], end) for line, length, end in rows), held_out)
        if not len(split.training.lengths):
            raise UsageError("all the games of uct are held out; raise uct.games or lower held_out")
        return split
