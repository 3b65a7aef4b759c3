"""Replays records in batches, to find each one's first illegal move and its final score."""

import collections
import dataclasses
import itertools
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np
from jax import Array

from jaxgames.base import inputs
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import select, stack, take
from jaxgames.core.rules import Rules
from jaxgames.formats.record import Move, Problem, Record
from jaxgames.formats.sgf import DEFAULT_GAME
from jaxgames.formats.sources import read_path
from jaxgames.formats.spelling import is_standard
from jaxgames.games.placement.game import Game, without_history
from jaxgames.games.placement.state import State
from jaxgames.games.placement.turns import turns_along

_BATCHES = (16, 2048)  # only these sizes are compiled
_ANY_COLOUR = -1
_MOST_NAMED = 20


def records(
    *paths: str | os.PathLike[str], game: Rules | None = None, encoding: str | None = None
) -> Iterator[Record]:
    """Reads game records, and replays each to find its first illegal move and its score.

    Args:
        *paths: SGF, WTHOR, GGF, PGN, EPD and transcript files, or folders and archives of them.
        game: The rules, where the files do not say.
        encoding: That of all the files, such as `latin-1`. By default, each file's is what it
            states, or else a guess, which a warning tells of.

    Returns:
        An iterator of records, each with its `game`, `moves`, `result` and `score`. A bad game or
        file is a record with an `error`.
    """
    try:
        b"a".decode(encoding or "ascii", "replace")
    except (LookupError, ValueError):
        raise UsageError(f"{encoding!r} is no encoding; try latin-1, cp1250 or gbk") from None
    for path in paths:
        if not Path(path).exists():
            raise UsageError(f"there is no file or folder {os.fspath(path)}")
    return _check_all(
        itertools.chain.from_iterable(read_path(Path(path), game, encoding) for path in paths)
    )


def even_lines(path: str, game: Rules) -> Iterator[list[int]]:
    """Yields each record's actions, for as long as the sides move in turn from the start.

    A record that is bad, has a handicap, or is of another game or size has none.
    """
    return (even_line(record, game) for record in _named_if_bad(path, game))


def training_games(path: str, game: Rules) -> Iterator[tuple[list[int], int | None]]:
    """Reads records as training does. Warnings name the files that are bad, and say why.

    Args:
        path: A file, a folder or an archive.
        game: The rules to learn.

    Yields:
        Each record's actions, for as long as the sides move in turn: none if it is bad, has a
        handicap, or is of another game. With them comes Black's outcome, or None unless the record
        has one that holds for those moves and this komi.
    """
    for record in _named_if_bad(path, game):
        line = even_line(record, game)
        gap = 0 if record.komi is None else abs(record.komi - getattr(game, "komi", record.komi))
        yield line, record.outcome() if len(line) == len(record.moves) and gap <= 0.5 else None


def _named_if_bad(path: str, game: Rules) -> Iterator[Record]:
    """Yields records, and warns of each unreadable file and the first few faulty games."""
    # Go is what SGF means by default, so only other games need to be told their rules.
    rules, faults = None if game.name == DEFAULT_GAME else without_history(game), 0
    for record in records(inputs.find(path), game=rules):
        fault = str(record.error or "")
        if not fault and not is_standard(record.result or "?"):
            fault = f"the result {str(record.result)[:40]!r} is not understood"
        faults += bool(fault and record.game)
        if fault and (record.game is None or faults <= _MOST_NAMED):
            warnings.warn(f"{record.file}: {fault}", stacklevel=1)
        yield record
    if faults > _MOST_NAMED:
        more = f"{faults - _MOST_NAMED:,} more games in {path}"
        warnings.warn(f"{more} have a fault; `jaxgames records` lists them", stacklevel=1)


def even_line(record: Record, game: Rules) -> list[int]:
    """Returns what `even_lines` gives for one record."""
    is_same = record.game and record.game.title == game.title
    is_even = is_same and not record.error and not record.position
    if is_even and isinstance(game, Game) and (record.black_stones or record.white_stones):
        is_even = np.array_equal(record.stones(), game.start())
    actions = [move.action for move in record.moves] if is_even else []
    if not game.places_stones:  # whose records the rules have given the sides to
        return actions
    pairs = zip(turns_along(game, actions), record.moves, strict=False)
    return actions[: next((n for n, (turn, move) in enumerate(pairs) if move.colour != turn), None)]


def _check_all(unchecked: Iterator[Record]) -> Iterator[Record]:
    while chunk := list(itertools.islice(unchecked, _BATCHES[-1])):
        by_rules = collections.defaultdict(list)
        for number, record in enumerate(chunk):
            if isinstance(record.game, Game):  # any other was checked as it was read
                by_rules[jax.tree.structure(record.game)].append(number)
        for numbers in by_rules.values():
            for number, record in zip(numbers, _check([chunk[n] for n in numbers]), strict=True):
                chunk[number] = record
        yield from chunk


def _check(batch: list[Record]) -> list[Record]:
    """Replays games that differ at most in real-valued settings, which forbid no move."""
    game = batch[0].game
    assert isinstance(game, Game)
    width = next(size for size in _BATCHES if size >= len(batch))
    places = np.arange(width) % len(batch)
    errors = [_setup_problem(record) for record in batch]
    lengths = np.array(
        [0 if error else len(r.moves) for r, error in zip(batch, errors, strict=True)]
    )
    lengths = np.pad(lengths, (0, width - len(batch)))
    script = np.zeros((2, width, lengths.max() + 1), np.int32)
    for place, record in enumerate(batch):
        for row, values in enumerate(zip(*record.moves[: lengths[place]], strict=True)):
            script[row, place, : lengths[place]] = [_ANY_COLOUR if v is None else v for v in values]

    black, white = np.array([record.stones() for record in batch])[places].swapaxes(0, 1)
    states = _setup(game, black, white, np.array([record.turn for record in batch])[places])
    cursors, counts, played = np.zeros(width, int), np.zeros(width, int), []
    while (is_going := cursors < lengths).any():
        colours, actions = script[:, np.arange(width), cursors]
        is_implied = is_going & np.asarray(_must_pass(game, states)) & (actions != game.pass_action)
        turns, is_over = np.asarray(states.turn), np.asarray(states.over)
        is_implied &= colours != turns
        # Records may end Othello with passes, where our rules need none.
        is_closing = is_going & is_over & (actions == game.pass_action) & (game.passing == "forced")
        cursors, is_going = cursors + is_closing, is_going & ~is_closing
        colours = np.where(is_implied | (colours == _ANY_COLOUR) | ~is_going, turns, colours)
        actions = np.where(is_implied, game.pass_action, actions).astype(np.int32)
        if (is_going & (is_over | (colours != turns))).any():
            states = _give_turn(game, states, colours.astype(np.int32), is_going)
        states, is_legal = _step(game, states, actions, is_going)
        is_played = np.asarray(is_legal) & is_going
        for place in np.flatnonzero(is_going & ~is_played).tolist():
            reason = game.objection(take(jax.device_get(states), place), int(actions[place]))
            errors[place], lengths[place] = Problem(int(counts[place]) + 1, reason), cursors[place]
        played.append(np.stack([colours, actions]))
        counts, cursors = counts + is_played, cursors + (is_played & ~is_implied)

    games = take(stack([record.game for record in batch]), places)
    scores, lines = np.asarray(_score(games, states)), np.array(played, int).reshape(-1, 2, width).T
    has_score = np.asarray(states.over) | (game.passing == "free")
    checked = []
    for place, record in enumerate(batch):
        error = errors[place] or record.error
        moves = record.moves
        if len(moves) != counts[place] or (moves and moves[0].colour is None):
            moves = (
                *map(Move, *lines[place, :, : counts[place]].tolist()),
                *moves[cursors[place] :],
            )
            if error and error.move and not errors[place]:  # count the passes that were implied
                error = error._replace(move=len(moves) + 1)
        score = float(str(scores[place] + 0)) if has_score[place] and not error else None
        checked.append(dataclasses.replace(record, moves=moves, error=error, score=score))
    return checked


def _setup_problem(record: Record) -> Problem | None:
    if isinstance(record.game, Game) and (record.black_stones or record.white_stones):
        try:
            record.game.setup(*record.stones())
        except UsageError as error:
            return Problem(None, str(error))
    return None


@jax.jit
def _setup(game: Game, black: Array, white: Array, turns: Array) -> State:
    return jax.vmap(game.setup)(black, white, turns)


@jax.jit
def _must_pass(game: Game, states: State) -> Array:
    return jax.vmap(game.legal)(states)[:, -1] & (game.passing == "forced")


@jax.jit
def _give_turn(game: Game, states: State, turns: Array, where: Array) -> State:
    return select(where, jax.vmap(game.give_turn)(states, turns), states)


@jax.jit
def _step(game: Game, states: State, actions: Array, where: Array) -> tuple[State, Array]:
    after = jax.vmap(game.step)(states, actions)
    is_legal = after.ply > states.ply
    return select(where & is_legal, after, states), is_legal


@jax.jit
def _score(games: Game, states: State) -> Array:
    return jax.vmap(Game.margin)(games, states)
