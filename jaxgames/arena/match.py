"""A match: each opening is played twice, with the colours swapped."""

import math
import os
from pathlib import Path

import jax
import numpy as np

from jaxgames.arena.openings import draw_openings
from jaxgames.arena.players import Player
from jaxgames.arena.referee import Played, play_games
from jaxgames.arena.result import MatchResult
from jaxgames.arena.saving import require_free, save_match
from jaxgames.arena.seats import seated
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Count, Frozen, Natural, SettingError, repeat, take
from jaxgames.base.memory import bytes_of, check_memory
from jaxgames.base.progress import Report, progress_bar
from jaxgames.core.game import Game
from jaxgames.gtp.engine import Engine, Session


class MatchConfig(Frozen):
    """How many games, and what decides their openings."""

    games: Count
    seed: Natural
    opening_plies: Natural | None

    stored_as = "Terms"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_pairs("games", self.games)


def match(
    game: Game,
    first: Player,
    second: Player,
    games: int = 100,
    *,
    seed: int = 0,
    opening_plies: int | None = None,
    out: str | os.PathLike[str] | None = None,
    names: tuple[str, str] = ("first", "second"),
    progress: bool = True,
) -> MatchResult:
    """Plays two players against each other. Each opening is played twice, with colours swapped.

    Args:
        game: The rules.
        first: The agent or outside engine whose result is given.
        second: Its opponent.
        games: An even number.
        seed: Decides the openings and all other chance.
        opening_plies: Random moves that start each pair. By default, just enough to vary them.
        out: A new folder for the result, and an SGF file of each game.
        names: What the players go by there.
        progress: Whether to show progress on standard error.

    Returns:
        The result, from the first player's side.

    Example:
        ```python
        print(jaxgames.match(game, jaxgames.agent("uct"), jaxgames.agent("random")))
        ```
    """
    terms = MatchConfig(games=games, seed=seed, opening_plies=opening_plies)
    game = adapt(game, [first, second])
    if out is not None:
        require_free(Path(out))
    with progress_bar("match", terms.games, progress) as report:
        result = play_match(game, (first, second), terms, report)
    if out is not None:
        save_match(
            Path(out), game, list(zip(names, (first, second), strict=True)), terms.seed, result
        )
    return result


def adapt(game: Game, players: list[Player]) -> Game:
    """The game with what every player needs. Refuses one that any of them cannot play."""
    if not (isinstance(game, Game) and all(isinstance(player, Player) for player in players)):
        raise UsageError("expected a game from jaxgames.make, and players from jaxgames.agent")
    for player in players:
        game = player.adapt(game)
    return game


def require_playable(game: Game, players: list[Player], games: int, plies: int | None) -> None:
    """Refuses, without playing it, a match that could not start."""
    game = adapt(game, players)
    if plies is not None:
        draw_openings(game, jax.random.key(0), 1, plies)
    for player in players:
        if isinstance(player, Engine):
            Session(player, game).close()
        else:
            jax.eval_shape(lambda p: p.blank_memory(game, repeat(game.init(), games // 2)), player)


def require_pairs(name: str, games: int) -> None:
    """Refuses an odd number of games."""
    if games % 2:
        raise SettingError(f"{name} should be even, as each opening is played twice, not {games}")


def play_match(
    game: Game, players: tuple[Player, Player], terms: MatchConfig, report: Report
) -> MatchResult:
    """All pairs at once, or with an engine as many at once as it has processes."""
    per_game = bytes_of(game.init()) + 16 * game.num_actions
    check_memory(8 * terms.games * per_game, f"a match of {terms.games:,} games", "games")
    pairs = terms.games // 2
    opening_key, play_key = jax.random.split(jax.random.key(terms.seed))
    openings = draw_openings(game, opening_key, pairs, terms.opening_plies)
    limits = [player.processes for player in players if isinstance(player, Engine)]
    waves = math.ceil(pairs / min([pairs, *limits]))
    width = math.ceil(pairs / waves)
    played: list[Played] = []

    def report_ply(ply: int, over: int) -> None:
        # The plies stand in for the games until some are over, so that the bar moves.
        done = len(played) + max(over, width * ply / (game.max_plies + 1))
        report(
            min(done, terms.games - 1),
            f"{min(len(played) + over, terms.games)}/{terms.games} games over, ply {ply}",
        )

    with seated(players[0], game) as first, seated(players[1], game) as second:
        for seats in (first, second), (second, first):
            for start in range(0, pairs, width):
                # A short last wave keeps the shape, and so the compiled program, of the rest.
                wave = take(openings, np.arange(start, start + width) % pairs)
                wave = wave._replace(
                    states=wave.states.replace(over=start + np.arange(width) >= pairs)
                )
                key = jax.random.fold_in(play_key, len(played))
                played += play_games(game, seats, wave, key, bool(limits), report_ply)
    report(terms.games, f"{terms.games}/{terms.games} games over")
    return MatchResult.from_games(
        played, (first.seconds, second.seconds), (first.moves, second.moves)
    )
