"""Matches that are played once, and then found again under a name made from what decides them."""

import functools
import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxgames.agents.base import Agent
from jaxgames.arena.match import MatchConfig, adapt, play_match
from jaxgames.arena.players import Player
from jaxgames.arena.result import MatchResult
from jaxgames.arena.saving import MATCH, describe_player, load_match, load_players, save_match
from jaxgames.base.errors import DamagedError
from jaxgames.base.frozen import stored_name
from jaxgames.base.progress import Report, progress_bar
from jaxgames.base.settings import changed_values
from jaxgames.core.game import Game
from jaxgames.evaluators.trained import Trained


def cached_match(
    game: Game,
    first: Player,
    second: Player,
    games: int = 100,
    *,
    folder: str | os.PathLike[str],
    seed: int = 0,
    opening_plies: int | None = None,
    names: tuple[str, str] = ("first", "second"),
    progress: bool = True,
) -> MatchResult:
    """Plays a match as `match` does, unless a folder has it already, so that a study can resume.

    Args:
        game: The rules.
        first: The player whose result is given.
        second: Its opponent.
        games: An even number.
        folder: Holds any number of matches, each under a hash of the game, the players' settings
            and weights, and the terms.
        seed: Decides the openings and all other chance.
        opening_plies: Random moves that start each pair. By default, just enough to vary them.
        names: What the players go by in the stored games.
        progress: Whether to show progress on standard error.

    Returns:
        The result, from the first player's side.
    """
    terms = MatchConfig(games=games, seed=seed, opening_plies=opening_plies)
    place = Path(folder).expanduser() / signature(game, [first, second], terms)
    with progress_bar("match", games, progress) as report:
        return kept_match(
            place, game, list(zip(names, (first, second), strict=True)), terms, report
        )


def signature(*parts: Any) -> str:
    """Ten hex digits for some plain values, games, terms and players."""
    text = json.dumps(parts, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:10]


class Saved(NamedTuple):
    """A match, and its first player as `describe_player` gave it."""

    result: MatchResult
    player: dict[str, Any]


def read_match(folder: Path) -> Saved | None:
    """None if it is missing or damaged, since either way it has to be played."""
    try:
        status = (folder / MATCH).stat()
        return _read(folder.absolute(), status.st_mtime_ns, status.st_size)
    except (FileNotFoundError, DamagedError):
        return None


def kept_match(
    folder: Path,
    game: Game,
    players: Sequence[tuple[str, Player]],
    terms: MatchConfig,
    report: Report,
) -> MatchResult:
    """The match in `folder`, which is played first if it is not there."""
    if saved := read_match(folder):
        return saved.result
    (_, first), (_, second) = players
    rules = adapt(game, [first, second])
    result = play_match(rules, (untied(first), untied(second)), terms, report)
    save_match(folder, rules, players, terms.seed, result)
    return result


@functools.lru_cache(4096)  # a sweep's table is made anew after every cell
def _read(folder: Path, *stamp: int) -> Saved:
    return Saved(load_match(folder), load_players(folder)[0])


def untied(player: Any) -> Player:
    """Without the text that names its model's game, for which each komi would compile anew."""
    if isinstance(model := getattr(player, "evaluator", None), Trained):
        player = player.replace(evaluator=model.replace(trained_on=None))
    return player


def _plain(part: Any) -> Any:
    plain = [stored_name(part), changed_values(part)]
    if isinstance(part, Agent):
        plain += [describe_player("", part)["evaluator"], changed_values(part.evaluator)]
    return plain
