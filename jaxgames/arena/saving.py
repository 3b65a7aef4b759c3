"""A match on disk: a record of each game, and match.json, which is written last."""

import functools
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax

from jaxgames.arena.players import Player
from jaxgames.arena.referee import Played
from jaxgames.arena.result import MatchResult
from jaxgames.arena.sequential import SequentialTest
from jaxgames.base.errors import DamagedError
from jaxgames.base.files import read_versioned, write_atomically
from jaxgames.base.frozen import Frozen, field_types
from jaxgames.base.progress import Report
from jaxgames.config.settings import ignored_keys, stated_values
from jaxgames.core.rules import Rules
from jaxgames.core.words import content_digest
from jaxgames.evaluators.base import Evaluator
from jaxgames.evaluators.trained import bare
from jaxgames.formats.record import Move, Record
from jaxgames.formats.writing import save_record, suffix_of
from jaxgames.games.placement.turns import turns_along
from jaxgames.games.registry import spec_of
from jaxgames.networks.flops import evaluation_flops
from jaxgames.storage import migrations
from jaxgames.storage.provenance import Provenance

FORMAT, VERSION = "jaxgames-match", 2
MATCH = "match.json"


def signature(*parts: Any) -> str:
    """Returns ten hex digits for some plain values, games, terms and players, with all settings."""
    text = json.dumps(parts, sort_keys=True, default=_signed)
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def stored_under(folder: Path, *parts: Any, suffix: str = "") -> Path:
    """Returns the place in a folder that is named after some parts, by this release or another."""
    place = folder / (signature(*parts) + suffix)
    if place.exists() or not folder.exists():
        return place
    earlier = folder / (migrations.signature(*parts) + suffix)
    return earlier if earlier.exists() else place


def describe_player(name: str, player: Player) -> dict[str, Any]:
    """Gives a player's settings, and its evaluator's kind, settings and hash of its numbers."""
    description = {"name": name, "kind": type(player).__name__, "settings": stated_values(player)}
    if evaluator := getattr(player, "evaluator", None):
        description["evaluator"] = f"{type(evaluator).__name__} {content_digest(evaluator)}".strip()
        description["evaluator_settings"] = _settings(evaluator)
    return dict(json.loads(json.dumps(description, default=float)))


def save_match(
    folder: Path,
    game: Rules,
    players: Sequence[tuple[str, Player]],
    seed: int,
    result: MatchResult,
    code: Provenance,
    report: Report | None = None,
) -> None:
    """Writes a match, in the first half of whose games the first player moves first."""
    for number, played in enumerate(result.played):
        names = (name for name, _ in players[:: 1 if number < result.as_first.games else -1])
        turns = turns_along(game, played.moves, played.seed, played.position)
        record = Record(
            "",
            game,
            tuple(map(Move, turns, played.moves)),
            result=played.result,
            comment=played.detail,
            seed=played.seed,
            position=played.position,
        )
        path = folder / "games" / f"{number + 1:05d}{suffix_of(game)}"
        save_record(path, record.with_players(*names))
        if report and number % 100 == 99:
            report(len(result.played), f"{number + 1} games saved")
    content = {
        "format": FORMAT,
        "version": VERSION,
        "game": spec_of(game),
        "players": [describe_player(*player) for player in players],
        "seed": seed,
        "result": result.summary(),
        "seconds": result.seconds,
        "timed_moves": result.timed_moves,
        "flops_an_evaluation": [
            evaluation_flops(game, getattr(p, "evaluator", None)) for _, p in players
        ],
        "code": code.added_to([]),
        "games": [played._asdict() for played in result.played],
    }
    write_atomically(folder / MATCH, json.dumps(content) + "\n")


class Saved(NamedTuple):
    """A match as its folder has it."""

    result: MatchResult
    header: dict[str, Any]  # match.json, without the games

    @property
    def player(self) -> dict[str, Any]:
        """The first, as `describe_player` gave it."""
        return dict(self.header["players"][0])


def load_match(folder: Path) -> MatchResult:
    """Returns the result that `save_match` wrote."""
    return _load(folder).result


def read_match(folder: Path) -> Saved | None:
    """Returns the match, or None if it is missing or damaged, and so has to be played."""
    try:
        status = (folder / MATCH).stat()
        return _load_once(folder.absolute(), status.st_mtime_ns, status.st_size)
    except (FileNotFoundError, DamagedError):
        return None


def played_from(games: list[dict[str, Any]]) -> list[Played]:
    """Returns games from the form in which JSON holds them."""
    return [Played(**game)._replace(moves=tuple(game["moves"])) for game in games]


def _load(folder: Path, *stamp: int) -> Saved:
    content = migrations.match(read_versioned(folder / MATCH, FORMAT, VERSION), folder)
    times, figures = (tuple(content["seconds"]), tuple(content["timed_moves"])), content["result"]
    test = figures.get("sprt") and SequentialTest(**figures["sprt"])
    played = played_from(content.pop("games"))
    return Saved(
        MatchResult.from_games(played, *times, figures.get("counted_games"), test), content
    )


_load_once = functools.lru_cache(4096)(_load)  # a sweep's table is made anew again and again


def _signed(part: Any) -> Any:
    if not isinstance(part, Frozen):
        return float(part)
    return type(part).__name__, _settings(part), content_digest(part)


def _settings(part: Frozen) -> dict[str, Any]:
    """Returns an object's settings, with those of the evaluators in its fields."""
    # Without the keys of other kinds of network, so that a new one renames no stored match.
    unread = ignored_keys(part) if isinstance(part, Evaluator) else set()
    settings = {key: value for key, value in stated_values(bare(part)).items() if key not in unread}
    for name in field_types(type(part)):
        found = jax.tree.leaves_with_path(getattr(part, name), lambda x: isinstance(x, Evaluator))
        for path, each in found:
            if isinstance(each, Evaluator):
                settings[name + jax.tree_util.keystr(path)] = type(each).__name__, _settings(each)
    return settings
