"""The built-in games, as classes to use or to subclass. `jaxgames.make` builds them by name."""

from jaxgames.games.backgammon.rules import Backgammon
from jaxgames.games.breakthrough import Breakthrough
from jaxgames.games.chess.rules import Chess, Gardner
from jaxgames.games.connect4 import Connect4
from jaxgames.games.go.rules import Go
from jaxgames.games.gomoku import Gomoku, TicTacToe
from jaxgames.games.hex import Hex
from jaxgames.games.nogo import NoGo
from jaxgames.games.othello import Othello

__all__ = [
    "Backgammon",
    "Breakthrough",
    "Chess",
    "Connect4",
    "Gardner",
    "Go",
    "Gomoku",
    "Hex",
    "NoGo",
    "Othello",
    "TicTacToe",
]
