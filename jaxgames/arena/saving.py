"""A match on disk: an SGF file for each game, and match.json, which is written last."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxgames.arena.players import Player
from jaxgames.arena.referee import Played
from jaxgames.arena.result import MatchResult
from jaxgames.base.errors import UsageError
from jaxgames.base.files import read_versioned, write_atomically
from jaxgames.base.frozen import stored_name
from jaxgames.base.settings import values_of
from jaxgames.core.game import Game
from jaxgames.core.words import as_stored
from jaxgames.formats.record import Move, Record
from jaxgames.formats.sgf_writer import to_sgf
from jaxgames.games.registry import spec_of

FORMAT, VERSION = "jaxgames-match", 1
MATCH = "match.json"


def require_free(folder: Path) -> None:
    """Makes the folder before the games are played, and refuses one that holds anything."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make the folder {folder}: {error.strerror}") from error
    if any(folder.iterdir()):
        raise UsageError(f"{folder} is not empty; give a new folder for the match")


def describe_player(name: str, player: Player) -> dict[str, Any]:
    """Its settings, and for an agent the kind of its evaluator and a hash of that one's numbers."""
    description = {"name": name, "kind": stored_name(player), "settings": values_of(player)}
    if evaluator := getattr(player, "evaluator", None):
        numbers = b"".join(
            np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(as_stored(evaluator))
        )
        digest = f" {hashlib.sha256(numbers).hexdigest()[:16]}" if numbers else ""
        description["evaluator"] = stored_name(evaluator) + digest
    return dict(json.loads(json.dumps(description, default=float)))


def save_match(
    folder: Path, game: Game, players: Sequence[tuple[str, Player]], seed: int, result: MatchResult
) -> None:
    """The first player has Black in the first half of the games."""
    for number, played in enumerate(result.played):
        black, white = (name for name, _ in players[:: 1 if number < result.as_first.games else -1])
        moves = tuple(Move(ply % 2, action) for ply, action in enumerate(played.moves))
        record = Record(
            "", game, moves, result=played.result, black=black, white=white, comment=played.detail
        )
        write_atomically(folder / "games" / f"{number + 1:05d}.sgf", to_sgf(record))
    content = {
        "format": FORMAT,
        "version": VERSION,
        "game": spec_of(game),
        "players": [describe_player(*player) for player in players],
        "seed": seed,
        "result": result.summary(),
        "seconds": result.seconds,
        "timed_moves": result.timed_moves,
        "games": [played._asdict() for played in result.played],
    }
    write_atomically(folder / MATCH, json.dumps(content) + "\n")


def load_players(folder: Path) -> list[dict[str, Any]]:
    """Both players of a saved match, as `describe_player` gave them."""
    return list(read_versioned(folder / MATCH, FORMAT, VERSION)["players"])


def load_match(folder: Path) -> MatchResult:
    """The result that `save_match` wrote."""
    content = read_versioned(folder / MATCH, FORMAT, VERSION)
    played = [Played(**game | {"moves": tuple(game["moves"])}) for game in content["games"]]
    return MatchResult.from_games(played, tuple(content["seconds"]), tuple(content["timed_moves"]))
