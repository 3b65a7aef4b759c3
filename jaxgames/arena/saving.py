"""A match on disk: an SGF file for each game, and match.json, which is written last."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxgames.agents.base import Agent
from jaxgames.arena.players import Player
from jaxgames.arena.referee import Played
from jaxgames.arena.result import MatchResult
from jaxgames.arena.sequential import SequentialTest
from jaxgames.base.errors import DamagedError
from jaxgames.base.files import read_versioned, write_atomically
from jaxgames.base.frozen import stored_name
from jaxgames.base.provenance import Code
from jaxgames.base.settings import changed_values, values_of
from jaxgames.core.game import Game
from jaxgames.core.words import as_stored
from jaxgames.formats.record import Move, Record
from jaxgames.formats.sgf_writer import to_sgf
from jaxgames.games.registry import spec_of
from jaxgames.networks.flops import evaluation_flops

FORMAT, VERSION = "jaxgames-match", 1
MATCH = "match.json"


def signature(*parts: Any) -> str:
    """Ten hex digits for some plain values, games, terms and players."""
    text = json.dumps(parts, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:10]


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
    folder: Path,
    game: Game,
    players: Sequence[tuple[str, Player]],
    seed: int,
    result: MatchResult,
    code: Code,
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
        "flops_an_evaluation": [
            evaluation_flops(game, getattr(p, "evaluator", None)) for _, p in players
        ],
        "code": code.record(),
        "games": [played._asdict() for played in result.played],
    }
    code.copy_to(folder)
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
    """The result that `save_match` wrote."""
    return _load(folder).result


def read_match(folder: Path) -> Saved | None:
    """None if it is missing or damaged, since either way it has to be played."""
    try:
        status = (folder / MATCH).stat()
        return _load_once(folder.absolute(), status.st_mtime_ns, status.st_size)
    except (FileNotFoundError, DamagedError):
        return None


def played_from(games: list[dict[str, Any]]) -> list[Played]:
    """As JSON held them."""
    return [Played(**game)._replace(moves=tuple(game["moves"])) for game in games]


def _load(folder: Path, *stamp: int) -> Saved:
    content = read_versioned(folder / MATCH, FORMAT, VERSION)
    times = tuple(content["seconds"]), tuple(content["timed_moves"])
    result = MatchResult.from_games(played_from(content.pop("games")), *times)
    test = content["result"].get("sprt")
    return Saved(dataclasses.replace(result, sprt=test and SequentialTest(**test)), content)


_load_once = functools.lru_cache(4096)(_load)  # a sweep's table is made anew again and again


def _plain(part: Any) -> Any:
    plain = [stored_name(part), changed_values(part)]
    if isinstance(part, Agent):
        plain += [describe_player("", part)["evaluator"], changed_values(part.evaluator)]
    return plain
