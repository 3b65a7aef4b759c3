"""Matches that are played once, and then found again under a name made from what decides them."""

import os
from collections.abc import Sequence
from pathlib import Path

from jaxgames.arena.code import code_of
from jaxgames.arena.match import MatchConfig, adapt, play_match
from jaxgames.arena.players import Player, untied
from jaxgames.arena.result import MatchResult
from jaxgames.arena.saving import MATCH, read_match, save_match, stored_under
from jaxgames.arena.unfinished import Unfinished
from jaxgames.base.files import locked
from jaxgames.base.progress import Report, progress_bar
from jaxgames.config.defaults import Defaults
from jaxgames.core.rules import Rules
from jaxgames.storage import migrations
from jaxgames.storage.provenance import Provenance


def cached_match(
    game: Rules,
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
        opening_plies: Random moves that start each pair. By default, enough to vary them well.
        names: What the players go by in the stored games.
        progress: Whether to show progress on standard error.

    Returns:
        The result, from the first player's side.
    """
    terms = MatchConfig(games=games, seed=seed, opening_plies=opening_plies)
    code, place = code_of(game, [first, second]), Path(folder).expanduser()
    earlier = Defaults.read(migrations.first_defaults()).applied_to(terms)
    if stored_under(place, game, [first, second], earlier).exists():
        terms = earlier
    place = folder_for(code, stored_under(place, game, [first, second], terms))
    players = list(zip(names, (first, second), strict=True))
    with progress_bar("match", games, progress) as report:
        return kept_match(place, game, players, terms, report, code)


def folder_for(code: Provenance, place: Path) -> Path:
    """Returns the folder of a match for this version of the code: `place`, or one beside it."""
    versions = [place, *place.parent.glob(f"{place.name}-*")] if code.sources else []
    found = {each: saved.header["code"] for each in versions if (saved := read_match(each))}
    agreeing = [each for each in found if not code.changes(found[each])]
    # After an upgrade, versions that differ only in their traces can no longer be told apart.
    exact = [each for each in agreeing if code.is_in(found[each])] or agreeing
    if len(exact) == 1:
        return exact[0]
    return place.with_name(f"{place.name}-{code.digest()}") if found else place


def kept_match(
    folder: Path,
    game: Rules,
    players: Sequence[tuple[str, Player]],
    terms: MatchConfig,
    report: Report,
    code: Provenance,
) -> MatchResult:
    """Returns the match in `folder`, of which whatever is not there is played first."""
    if saved := read_match(folder):
        code.catch_up(folder / MATCH, saved.header["code"])
        return saved.result
    (_, first), (_, second) = players
    rules = adapt(game, [first, second])
    with locked(folder), code.running():
        so_far = Unfinished(folder, code, game, first, second, terms)
        result = play_match(rules, (untied(first), untied(second)), terms, report, so_far)
        save_match(folder, rules, players, terms.seed, result, code)
        so_far.remove()
    return result
