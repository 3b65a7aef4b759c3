"""A match: each opening is played twice, with the colours swapped."""

import functools
import math
import os
import shutil
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxgames.arena.code import code_of
from jaxgames.arena.openings import VARIETY, Book, book_openings, cut_book, draw_openings, read_book
from jaxgames.arena.players import Player
from jaxgames.arena.referee import play_games
from jaxgames.arena.result import MatchResult
from jaxgames.arena.saving import save_match
from jaxgames.arena.seats import seated
from jaxgames.arena.sequential import SequentialTest
from jaxgames.arena.unfinished import UNFINISHED, Unfinished
from jaxgames.base.errors import UsageError
from jaxgames.base.files import LOCK, PARTIAL, locked
from jaxgames.base.frozen import Count, Fraction, Frozen, Natural, SettingError, repeat, take
from jaxgames.base.memory import bytes_of, check_memory
from jaxgames.base.progress import Report, progress_bar
from jaxgames.config.defaults import Defaults
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import seed_key
from jaxgames.protocols.engine import OutsideEngine
from jaxgames.storage import migrations
from jaxgames.storage.provenance import Provenance

_PAIRS_BETWEEN_LOOKS = 32


class MatchConfig(Frozen):
    """How many games, and what decides their openings."""

    games: Count
    seed: Natural
    opening_plies: Natural | None
    variety: Fraction = VARIETY  # which decides the openings' length, unless that is given

    def __post_init__(self) -> None:
        super().__post_init__()
        require_pairs("games", self.games)


def match(
    game: Rules,
    first: Player,
    second: Player,
    games: int = 100,
    *,
    seed: int = 0,
    opening_plies: int | None = None,
    out: str | os.PathLike[str] | None = None,
    names: tuple[str, str] = ("first", "second"),
    progress: bool = True,
    openings: str | os.PathLike[str] | None = None,
    sprt: tuple[float, float] | None = None,
) -> MatchResult:
    """Plays two players against each other. Each opening is played twice, with colours swapped.

    Args:
        game: The rules.
        first: The agent or outside engine whose result is given.
        second: Its opponent.
        games: An even number.
        seed: Decides the openings and all other chance.
        opening_plies: Random moves that start each pair. By default, enough to vary them well.
        out: A new folder for the result, and a record of each game. If the match is stopped,
            the same call goes on there.
        names: What the players go by there.
        progress: Whether to show progress on standard error.
        openings: A book to draw them from: any games that `records` reads. Each keeps its
            length, or is cut to `opening_plies`.
        sprt: A lower and a higher lead in Elo. The match ends, with `games` as its limit, once a
            sequential test can tell which of the two the first player has.

    Returns:
        The result, from the first player's side.

    Example:
        ```python
        print(jaxgames.match(game, jaxgames.agent("uct"), jaxgames.agent("random")))
        ```
    """
    terms = MatchConfig(games=games, seed=seed, opening_plies=opening_plies)
    game = adapt(game, [first, second])
    test = None if sprt is None else SequentialTest.between(sprt)
    lines = None if openings is None else read_book(Path(openings).expanduser(), game)
    book = lines and cut_book(lines, opening_plies)
    with progress_bar("match", terms.games, progress) as report:
        if out is None:
            return play_match(game, (first, second), terms, report, Unfinished(), book, test)
        _require_free(folder := Path(out).expanduser())
        code = code_of(game, [first, second])
        with locked(folder), code.running():
            _require_free(folder)
            today = first, second, terms, book
            so_far, (first, second, terms, book) = _resumed(folder, code, game, today, lines, test)
            result = play_match(game, (first, second), terms, report, so_far, book, test)
            players = list(zip(names, (first, second), strict=True))
            save_match(folder, game, players, terms.seed, result, code, report)
            so_far.remove()
    return result


def _resumed(
    folder: Path,
    code: Provenance,
    game: Rules,
    today: tuple[Any, ...],
    lines: Book | None,
    test: SequentialTest | None,
) -> tuple[Unfinished, tuple[Any, ...]]:
    """Finds a folder's games so far, with the players, terms and book that they began with."""
    first_defaults = Defaults.read(migrations.first_defaults())
    earlier = (
        *map(first_defaults.applied_to, today[:3]),
        lines and migrations.book(lines, today[2].opening_plies),
    )
    bounds = test and {"elo0": test.elo0, "elo1": test.elo1, "llr": 0.0, "accepted": None}
    for parts in earlier, today:
        so_far = Unfinished(folder, code, game, *parts, bounds)
        if so_far.batches or (parts is today and not so_far.is_of_another):
            return so_far, parts
    raise UsageError(
        f"{folder} holds part of a match with other players, terms or code; give a new folder"
    )


def _require_free(folder: Path) -> None:
    names = {path.name for path in folder.glob("*")} - {LOCK, UNFINISHED + PARTIAL}
    if names and UNFINISHED not in names:
        raise UsageError(f"{folder} is not empty; give a new folder for the match")


def adapt(game: Rules, players: list[Player]) -> Rules:
    """Returns the game with what every player needs. Refuses one that any of them cannot play."""
    if not (isinstance(game, Rules) and all(isinstance(player, Player) for player in players)):
        raise UsageError("expected a game from jaxgames.make, and players from jaxgames.agent")
    for player in players:
        game = player.adapt(game)
    return game


def require_playable(
    game: Rules, players: list[Player], games: int, plies: int | None, starts_engines: bool = True
) -> None:
    """Refuses, without playing it, a match that could not start."""
    game = adapt(game, players)
    if plies is not None:
        draw_openings(game, jax.random.key(0), 1, plies)
    for player in players:
        if isinstance(player, OutsideEngine):
            if starts_engines:
                player.start(game).close()
            elif not shutil.which(player.words[0]):
                raise UsageError(f"the engine {player.command!r} is no program on this machine")
        else:
            jax.eval_shape(
                lambda p: p.blank_memory(game, repeat(game._start(), games // 2)), player
            )


def require_pairs(name: str, games: int) -> None:
    """Refuses an odd number of games."""
    if games % 2:
        raise SettingError(f"{name} should be even, as each opening is played twice, not {games}")


def play_match(
    game: Rules,
    players: tuple[Player, Player],
    terms: MatchConfig,
    report: Report,
    so_far: Unfinished,
    book: Book | None = None,
    test: SequentialTest | None = None,
) -> MatchResult:
    """Plays all pairs at once, unless an engine's processes or a test call for waves of them.

    Each wave is two batches of games, one for each colour.
    """
    per_game = bytes_of(game._start()) + 16 * game.num_actions
    check_memory(8 * terms.games * per_game, f"a match of {terms.games:,} games", "games")
    pairs, batches = terms.games // 2, so_far.batches
    opening_key, play_key = jax.random.split(seed_key(terms.seed))
    if book is None:
        openings = draw_openings(game, opening_key, pairs, terms.opening_plies, terms.variety)
    else:
        openings = book_openings(game, opening_key, pairs, book)
    limits = [player.processes for player in players if isinstance(player, OutsideEngine)]
    waves = math.ceil(pairs / min([_PAIRS_BETWEEN_LOOKS if test else pairs, *limits]))
    width, symmetries = math.ceil(pairs / waves), game.permutations()[1]

    def report_ply(ply: int, over: int) -> None:
        # The plies stand in for the games until some are over, so that the bar moves.
        played, llr = sum(map(len, batches)), f", LLR {test.llr:+.2f}" if test else ""
        done = played + max(over, width * ply / (game.max_plies + 1))
        remark = f"{min(played + over, terms.games)}/{terms.games} games over, ply {ply}{llr}"
        report(min(done, terms.games - 1), remark)

    @functools.cache
    def lowest_image(moves: tuple[int, ...]) -> bytes:
        return min(image.tobytes() for image in symmetries[:, list(moves)])

    def result(test: SequentialTest | None = None) -> MatchResult:
        sides = [[each for batch in batches[colour::2] for each in batch] for colour in (0, 1)]
        counted = sum(
            len({(lowest_image(each.moves), each.seed, each.position) for each in side})
            for side in sides
        )
        costs: Any = tuple(so_far.costs[:2]), tuple(map(int, so_far.costs[2:]))
        return MatchResult.from_games(sides[0] + sides[1], costs[0], costs[1], counted, test)

    so_far.save()
    with seated(players[0], game) as first, seated(players[1], game) as second:
        first.seconds, second.seconds, first.moves, second.moves = so_far.costs  # type: ignore[assignment]
        for number in range(len(batches), 2 * math.ceil(pairs / width)):
            start, colour = number // 2 * width, number % 2
            is_paired = number and not colour  # every game so far has its pair
            if test and is_paired and test.after(result()._sample()).accepted:
                break
            # A short last wave keeps the shape, and so the compiled program, of the rest.
            wave = take(openings, np.arange(start, start + width) % pairs)
            wave = wave._replace(states=wave.states.replace(over=start + np.arange(width) >= pairs))
            key = jax.random.fold_in(play_key, colour * pairs + start)
            seats = (second, first) if colour else (first, second)
            batches.append(play_games(game, seats, wave, key, bool(limits), report_ply))
            so_far.costs = [first.seconds, second.seconds, first.moves, second.moves]
            so_far.save()
    whole = result()
    report(terms.games, f"{whole.games}/{terms.games} games over")
    return result(test.after(whole._sample(), len(batches) // 2)) if test else whole
