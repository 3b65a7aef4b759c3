"""Matches that are played once, and then found again under a name made from what decides them."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxgames.arena.match import Terms, adapt, play_match
from jaxgames.arena.result import MatchResult
from jaxgames.arena.saving import MATCH, describe_player, load_match, save_match
from jaxgames.arena.seats import Player
from jaxgames.core import Game
from jaxgames.progress import Report
from jaxgames.settings import changed_values
from jaxgames.trained import Trained


def signature(*parts: Any) -> str:
    """Ten hex digits for some plain values, games, terms and players."""
    text = json.dumps(parts, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def kept_match(
    folder: Path, game: Game, players: Sequence[tuple[str, Player]], terms: Terms, report: Report
) -> MatchResult:
    """The match in `folder`, which is played first if it is not there."""
    if (folder / MATCH).exists():
        return load_match(folder)
    (_, first), (_, second) = players
    rules = adapt(game, [first, second])
    result = play_match(rules, (_untied(first), _untied(second)), terms, report)
    save_match(folder, rules, players, terms.seed, result)
    return result


def _untied(player: Any) -> Player:
    """Without the text that names its model's game, for which each komi would compile anew."""
    if isinstance(model := getattr(player, "evaluator", None), Trained):
        player = player.replace(evaluator=model.replace(trained_on=None))
    return player


def _plain(part: Any) -> Any:
    weights = describe_player("", part).get("evaluator") if isinstance(part, Player) else None
    return [type(part).__name__, changed_values(part), weights]
