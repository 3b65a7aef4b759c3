"""Hex's swap with an outside engine, which may mirror the stone or let the players change sides."""

import contextlib

from jaxgames.base.errors import UsageError
from jaxgames.games.placement.game import Game
from jaxgames.protocols.gtp.client import Connection, RefusalError

PIECES, SIDES = "swap-pieces", "swap-sides"


def negotiate(process: Connection, command: str) -> tuple[str, bool]:
    """Finds the engine's word for the swap, and whether that leaves its board as it is.

    SGF says that `swap-pieces` mirrors the stone, but MoHex and Wolve change sides on that word.
    So the engine is asked to play on the first stone's point, which only a mirroring has freed.
    """
    with contextlib.suppress(RefusalError):
        process.ask("param_game allow_swap 1")  # which those two need
    for word in PIECES, "swap", SIDES:
        process.ask("clear_board")
        process.ask("play b b1")
        if _accepts(process, f"play w {word}"):
            return word, word == SIDES or not _accepts(process, "play b b1")
    raise UsageError(f"the engine {command!r} knows no swap; play it with swap=false")


def mirrored(game: Game, action: int) -> int:
    """Returns a point's image in the long diagonal. Any other action stays as it is."""
    row, column = divmod(action, game.shape[1])
    return column * game.shape[1] + row if action < game.num_points else action


def _accepts(process: Connection, command: str) -> bool:
    with contextlib.suppress(RefusalError):
        process.ask(command)
        return True
    return False
