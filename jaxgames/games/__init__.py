"""The built-in games, as classes to use or to subclass. `jaxgames.make` builds them by name."""

from jaxgames.core.game import Game
from jaxgames.games.go.rules import Go
from jaxgames.games.gomoku import Gomoku, TicTacToe
from jaxgames.games.nogo import NoGo
from jaxgames.games.othello import Othello

__all__ = ["Game", "Go", "Gomoku", "NoGo", "Othello", "TicTacToe"]
