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
    """Writes one game: chess as PGN, unless the file's name asks for SGF, and any other as SGF."""
    is_pgn = isinstance(record.game, Chess) and path.suffix.lower() != ".sgf"
    write_atomically(path, to_pgn(record) if is_pgn else to_sgf(record))
