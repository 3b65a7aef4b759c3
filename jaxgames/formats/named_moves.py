"""Records of games without stones, whose moves go by the names that their rules give them."""

import dataclasses
from collections.abc import Iterable, Iterator

from jaxgames.base.errors import UsageError
from jaxgames.core.play import is_random
from jaxgames.core.rules import Rules
from jaxgames.formats.history import GameHistory
from jaxgames.formats.record import MAX_MOVES, Problem, Record


def with_moves(record: Record, names: Iterable[str]) -> Record:
    """Returns a record with its moves up to the first that is illegal, and any final score."""
    game = record.require_sound()
    if is_random(game) and record.seed is None:
        return dataclasses.replace(
            record, error=Problem(None, "it does not say what the dice showed")
        )
    line, error = GameHistory(game, record), None
    try:
        for name in names:
            if len(line.moves) == MAX_MOVES:
                raise UsageError(f"the game is longer than {MAX_MOVES:,} moves")
            line.play(int(line.state.turn), game.parse_move(name[:40], line.state))
    except UsageError as fault:
        error = Problem(len(line.moves) + 1, str(fault))
    score = float(game.margin(line.state)) if line.state.over and not error else None
    return dataclasses.replace(record, moves=tuple(line.moves), score=score, error=error)


def read_lines(text: str, file: str, game: Rules) -> Iterator[Record]:
    """Yields a record for each line of moves."""
    lines = [names for names in map(game._split, text.splitlines()) if names]
    yield from (with_moves(Record(file, game), names) for names in lines)
    if not lines:
        yield Record(file, error=Problem(None, "no game found"))
