"""NoGo: Go in which a move may neither capture nor be suicide. The player with no move loses."""

from typing import ClassVar

import jax
import jax.numpy as jnp
from jax import Array

from jaxgames.core import symmetry
from jaxgames.core.bitboard import Bitboard
from jaxgames.core.rules import Feature
from jaxgames.games import mobility
from jaxgames.games.chains import find_chains, place, without_liberties
from jaxgames.games.placement.game import Game, stack_planes
from jaxgames.games.placement.state import State


class NoGo(Game):
    """Go in which a move may neither capture nor be suicide. The player with no move loses."""

    symmetries = symmetry.ALL
    _sgf: ClassVar = {"GM": "1", "RU": "NoGo"}
    features = dict(Game.features) | {
        "legal": Feature(lambda game, state: stack_planes(game.shape, _both_moves(state))),
        "mobility": mobility.feature(lambda _, state: state.hand_over(state.mover, state.opponent)),
    }

    def moves(self, state: State) -> Bitboard:
        return _moves(state, state.mover, state.opponent)

    def play(self, state: State, stone: Bitboard) -> State:
        chains = place(state, state.notes, stone, captured=None)
        return state.hand_over(state.mover | stone, state.opponent).replace(notes=chains)

    def score(self, state: State) -> int:
        return -1

    def owned(self, state: State) -> tuple[Bitboard, Bitboard]:
        """Gives each side its stones, and the winner also the points where it could still play."""
        return state.mover, state.opponent | _moves(state, state.opponent, state.mover)

    def planes(self, state: State) -> list[Bitboard | Array]:
        """Returns the opponent's legal points, and each side's stones in atari."""
        atari = state.notes.atari
        replies = _moves(state, state.opponent, state.mover)
        return [replies, state.mover & atari, state.opponent & atari]

    def heuristic(self, state: State) -> Array:
        """Returns the lead in legal moves."""
        lead = self.moves(state).count() - _moves(state, state.opponent, state.mover).count()
        return jnp.tanh(lead / 6)

    def identity(self, state: State) -> list[Array]:
        return jax.tree.leaves((state.mover, state.opponent))

    def forbids(self, state: State, point: Bitboard) -> str:
        captures = (point.neighbours() & state.opponent & state.notes.atari).any()
        return "would capture" if captures else "is suicide"

    def prepare(self, state: State) -> State:
        return state.replace(notes=find_chains(state))

    def fault(self, state: State) -> str | None:
        dead = without_liberties(state)
        return f"the chain on {self.move_name(dead.index())} has no liberty" if dead.any() else None


def _both_moves(state: State) -> list[Bitboard]:
    return [_moves(state, state.mover, state.opponent), _moves(state, state.opponent, state.mover)]


def _moves(state: State, own: Bitboard, other: Bitboard) -> Bitboard:
    atari = state.notes.atari
    has_liberty = (state.empty | own - atari).neighbours()
    captures = (other & atari).neighbours()
    return state.empty & has_liberty - captures
