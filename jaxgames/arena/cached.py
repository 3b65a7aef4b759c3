"""Matches that are played once, and then found again under a name made from what decides them."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxgames.arena.match import MatchConfig, adapt, play_match
from jaxgames.arena.players import Player
from jaxgames.arena.result import MatchResult
from jaxgames.arena.saving import read_match, save_match, signature
from jaxgames.arena.unfinished import Unfinished
from jaxgames.base.files import locked
from jaxgames.base.progress import Report, progress_bar
from jaxgames.base.provenance import Code, code_of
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
            and weights, and the terms. A match of code that you have edited since is played anew.
        seed: Decides the openings and all other chance.
        opening_plies: Random moves that start each pair. By default, just enough to vary them.
        names: What the players go by in the stored games.
        progress: Whether to show progress on standard error.

    Returns:
        The result, from the first player's side.
    """
    terms = MatchConfig(games=games, seed=seed, opening_plies=opening_plies)
    place = Path(folder).expanduser() / signature(game, [first, second], terms)
    code, saved = code_of(game, first, second), read_match(place)
    if changed := code.changes(saved and saved.header.get("code")):
        place = place.with_name(f"{place.name}-{signature(code.hashes())}")
        if not read_match(place):
            warnings.warn(
                f"{', '.join(changed)} changed, so the match is played anew", stacklevel=2
            )
    players = list(zip(names, (first, second), strict=True))
    with progress_bar("match", games, progress) as report:
        return kept_match(place, game, players, terms, report, code)


def kept_match(
    folder: Path,
    game: Game,
    players: Sequence[tuple[str, Player]],
    terms: MatchConfig,
    report: Report,
    code: Code,
) -> MatchResult:
    """The match in `folder`, of which whatever is not there is played first."""
    if saved := read_match(folder):
        return saved.result
    (_, first), (_, second) = players
    rules = adapt(game, [first, second])
    with locked(folder):
        so_far = Unfinished(folder, signature(game, first, second, terms, code.hashes()))
        result = play_match(rules, (untied(first), untied(second)), terms, report, so_far)
        save_match(folder, rules, players, terms.seed, result, code)
        so_far.remove()
    return result


def untied(player: Any) -> Player:
    """Without the text that names its model's game, for which each komi would compile anew."""
    if isinstance(model := getattr(player, "evaluator", None), Trained):
        player = player.replace(evaluator=model.replace(trained_on=None))
    return player
