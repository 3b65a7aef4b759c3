"""The outside engines that Debian packages, as agents."""

import shutil


def _program(name: str) -> str:
    return shutil.which(name) or f"/usr/games/{name}"


GNUGO = f"gtp:{_program('gnugo')} --mode gtp --level 10 --chinese-rules --positional-superko"


def grhino(level: int) -> str:
    """GRhino, for Othello."""
    return f"gtp:{_program('gtp-rhino')} --level={level}"
