"""Saves a record in the format that its game's players use."""

from pathlib import Path

from jaxgames.base.files import write_atomically
from jaxgames.core.rules import Rules
from jaxgames.formats.pgn import to_pgn
from jaxgames.formats.record import Record
from jaxgames.formats.sgf_writer import to_sgf
from jaxgames.games.chess.rules import Chess


def suffix_of(game: Rules) -> str:
    """Returns the ending of a game's files."""
    return ".pgn" if isinstance(game, Chess) else ".sgf"


def save_record(path: Path, record: Record) -> None:
    """Writes one game to a file."""
    write_atomically(path, written(record, path.suffix))


def written(record: Record, suffix: str) -> bytes:
    """Returns a file's content: chess as PGN, unless its `suffix` asks for SGF, and else SGF."""
    is_pgn = isinstance(record.game, Chess) and suffix.lower() != ".sgf"
    return to_pgn(record) if is_pgn else to_sgf(record)
