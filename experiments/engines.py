"""The outside engines that Debian packages, as agents."""

import shutil


def _program(name: str) -> str:
    return shutil.which(name) or f"/usr/games/{name}"


GNUGO = f"gtp:{_program('gnugo')} --mode gtp --level 10 --chinese-rules --positional-superko"


def grhino(level: int) -> str:
    """GRhino, for Othello."""
    return f"gtp:{_program('gtp-rhino')} --level={level}"


def stockfish(elo: int, milliseconds: int) -> str:
    """Stockfish, as it plays when it is asked for a rating, with that time for each move."""
    limit = f"option.UCI_LimitStrength=true option.UCI_Elo={elo}"
    return f"uci:{_program('stockfish')} movetime={milliseconds} {limit}"
