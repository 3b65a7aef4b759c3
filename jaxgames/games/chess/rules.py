"""The rules of chess: what a move does, how a game ends, and what a network sees."""

import functools
from typing import Annotated, Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import pydantic
from jax import Array, lax
from jax.typing import ArrayLike

from jaxgames.base import programs
from jaxgames.base.frozen import select, take
from jaxgames.base.fusion import once
from jaxgames.core.bitboard import Bitboard, Shape, union
from jaxgames.core.hashing import fingerprint, random_bits
from jaxgames.core.position import for_mover
from jaxgames.core.rules import Feature, Rules
from jaxgames.core.words import random_word, where, word
from jaxgames.games.chess import counts, fen, moves, planes, san
from jaxgames.games.chess.board import FIFTY_MOVES, Board, Pieces, flipped, rank

_MOST_BOARDS = 8
_WORTH = 1, 3, 3, 5, 9, 0  # of the kinds of piece


class Chess(Rules[Board]):
    """Chess, with AlphaZero's 4,672 actions and its 119 planes. White is the first player.

    Action `73 * square + plane` is numbered as in pgx, from the mover's side. Square `8 * file +
    rank` is also the point of the planes, whose rows are therefore the files.

    Attributes:
        boards: The positions that the planes show, the present one included, at 14 planes each.
        max_moves: The ply at which a game is drawn.
        draws: Whether a third repetition, fifty moves or too little material ends the game at once.
    """

    boards: Annotated[int, pydantic.Field(ge=1, le=_MOST_BOARDS)] = _MOST_BOARDS
    max_moves: Annotated[int, pydantic.Field(ge=1, le=100_000)] = 512
    draws: bool = True

    move_planes = 73
    minor_settings = ("max_moves", "draws")
    sides = ("White", "Black")
    features = dict(Rules.features) | {
        "pieces": Feature(planes.pieces),
        "attacks": Feature(planes.attacks),
        "counts": Feature(counts.counts),
    }
    _SIDE: ClassVar[int] = 8
    _START: ClassVar[str] = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"
    _for_records: ClassVar = {"draws": False, "max_moves": 10_001}

    @property
    def shape(self) -> Shape:
        return self._SIDE, self._SIDE

    @property
    def num_actions(self) -> int:
        return self.num_points * self.move_planes

    @property
    def max_plies(self) -> int:
        return self.max_moves

    @property
    def max_legal(self) -> int:
        return 224  # 218 is the most that any position has

    def init(self, key: Array | None = None) -> Board:
        return _start(self._START, self.boards, jnp.result_type(int).name)

    def legal(self, state: Board) -> Array:
        return self._actions_to(state.pieces, state.targets)

    def is_legal(self, state: Board, action: Array) -> Array:
        move, pieces = moves.move_of(self._SIDE, action), state.pieces
        reached = union(each.when(move.direction == n) for n, each in enumerate(state.targets))
        promoting = pieces.pawns & rank(self._SIDE, self._SIDE - 2)
        movers = select(move.underpromotion < 0, pieces.mover, pieces.mover & promoting)
        is_clear = ~(move.path & (pieces.mover | pieces.opponent)).any()
        return once((move.origin & movers).any() & (move.target & reached).any() & is_clear)

    def apply(self, state: Board, action: ArrayLike) -> Board:
        move, pieces = moves.move_of(self._SIDE, jnp.asarray(action)), state.pieces
        origin, target, king = move.origin, move.target, move.origin & pieces.kings
        is_pawn, is_knight, is_bishop, is_rook = ((origin & kind).any() for kind in pieces[2:])
        promotes = is_pawn & (target & rank(self._SIDE, self._SIDE - 1)).any()
        to_queen, to_rook, to_bishop, to_knight = (
            promotes & (move.underpromotion == n) for n in range(-1, 3)
        )
        taken = target | (target & state.en_passant).when(is_pawn).shift(0, -1)
        # In castling the king passes one square, on which the rook from that corner lands.
        landing = move.path.when(king.any())
        corner = (landing & king.shift(1, 0)).shift(2, 0) | (landing & king.shift(-1, 0)).shift(
            -3, 0
        )
        left = origin | taken | corner
        after = Pieces(
            mover=pieces.mover - left | target | landing,
            opponent=pieces.opponent - taken,
            pawns=pieces.pawns - left | target.when(is_pawn & ~promotes),
            knights=pieces.knights - left | target.when(is_knight | to_knight),
            bishops=pieces.bishops - left | target.when(is_bishop | to_bishop | to_queen),
            rooks=pieces.rooks - left | target.when(is_rook | to_rook | to_queen) | landing,
        )
        castling = state.castling - left - rank(self._SIDE, 0).when(king.any())
        newest = moves.stacked(list(pieces))
        state = state.replace(
            pieces=once(once(after).turned()),
            castling=once(flipped(castling)),
            en_passant=once(flipped(move.path.when(is_pawn))),
            turn=state.turn ^ 1,
            clock=jnp.where(is_pawn | (taken & pieces.opponent).any(), 0, state.clock + 1),
            move_number=state.move_number + state.turn,
            earlier=_pushed(newest, state.earlier),
        )
        return self._judged(state)

    def outcome(self, state: Board) -> Array:
        return for_mover(state, -jnp.float32(state.in_check & ~union(state.targets).any()))

    def observe(self, state: Board) -> Array:
        """Builds AlphaZero's planes for the mover in `state`, by file and rank.

        Each board has the mover's six kinds of piece, the opponent's, and whether it has occurred
        once or more often. Then come the colour, the ply, any castling rights and the clock.
        """
        return self._planes(state, np.arange(self.num_points))

    def heuristic(self, state: Board) -> Array:
        """Weighs the material in `state`, and a little how near the centre it stands."""
        pieces = state.pieces
        centre = Bitboard.from_grid((abs(np.indices(self.shape) - (self._SIDE - 1) / 2) < 2).all(0))

        def merit(own: Bitboard) -> Array:
            material = sum(
                w * (own & k).count() for w, k in zip(_WORTH, pieces.by_kind(), strict=True)
            )
            return jnp.float32(10 * material + (own - pieces.kings & centre).count())

        return jnp.tanh((merit(pieces.mover) - merit(pieces.opponent)) / 80)

    def move_order(self, state: Board) -> Array:
        """Puts the captures in `state` first: of the most valuable piece, by the least valuable."""
        kinds = zip(_WORTH, state.pieces.by_kind(), strict=True)
        worth = sum(jnp.float32(each * kind.to_grid()) for each, kind in kinds).ravel()  # type: ignore[union-attr]
        taken = worth[moves.target_squares(self._SIDE)]
        return jnp.where(taken > 0, taken - jnp.repeat(worth, self.move_planes) / 10, 0)

    def captures(self, state: Board) -> Array:
        """Marks the legal moves in `state` that land on one of the opponent's pieces."""
        taken = tuple(each & state.pieces.opponent for each in state.targets)
        return self._actions_to(state.pieces, taken)

    def identity(self, state: Board) -> list[Array]:
        may_recur = jnp.arange(len(state.hashes)) <= state.clock
        since = jax.tree.map(jnp.sum, where(may_recur, state.hashes))
        position = state.pieces, state.castling, state.en_passant, state.turn
        return jax.tree.leaves((position, state.clock, state.ply, since))

    @jax.jit
    def playout(self, key: Array, state: Board) -> Board:
        """Returns the end of a game of uniformly random moves from `state`, by one `key`."""
        seed = random_word(key)

        def move(state: Board) -> Board:
            words = tuple(
                each.words[0] for each in once(moves.origins(state.pieces, state.targets))
            )
            plane, square = divmod(
                Bitboard(words, (len(words), 64)).pick(random_bits(seed, state.ply)), 64
            )
            return self.step(state, once(square * self.move_planes + plane))

        final = lax.while_loop(lambda state: ~state.over, move, state.replace(earlier=None))
        return final.replace(earlier=state.earlier)

    def move_name(self, action: ArrayLike, state: Board | None = None) -> str:
        """Names an `action` in `state` as UCI does, such as e2e4 or a7a8q. `san` names it too."""
        return san.uci_name(self._checked_action(action), self.init() if state is None else state)

    def san(self, action: ArrayLike, state: Board) -> str:
        """Names a legal `action` in `state` in standard algebraic notation, such as Nxe5+."""
        after = self.step(state, action)
        name = san.san_name(
            self._checked_action(action), state, np.flatnonzero(self.legal(state)).tolist()
        )
        return name + ("#" if self.outcome(after) else "+" if after.in_check else "")

    def parse_move(self, text: str, state: Board | None = None) -> int:
        """Reads the `text` of a move in `state`, in UCI's notation or in SAN."""
        return san.parse(self, text, self.init() if state is None else state)

    def position_text(self, state: Board) -> str:
        """Writes `state` as FEN."""
        return fen.write(state)

    def parse_position(self, text: str) -> Board:
        """Reads a `text` in FEN, or the start of a line of EPD. Refuses an impossible position."""
        fields = fen.read(text, self._SIDE)
        fen.require_possible(text, fields)
        return programs.run(Chess._set_up, self, fields)

    def picture(self, state: Board) -> str:
        return str(state)

    @jax.jit
    def _set_up(self, fields: fen.Fields) -> Board:
        nothing = moves.stacked([fields.castling.when(False)] * len(fields.pieces) * self.boards)
        state = Board(
            **fields._asdict(),
            targets=None,
            in_check=jnp.bool(False),
            hashes=word(jnp.zeros(FIFTY_MOVES + self.boards, jnp.uint32)),
            earlier=take(nothing, slice(len(fields.pieces), None)) if self.boards > 1 else None,
        )
        return self._judged(state)

    def _actions_to(self, pieces: Pieces, targets: tuple[Bitboard, ...]) -> Array:
        origins = once(moves.stacked(once(moves.origins(pieces, targets))))
        return planes.unpacked(origins, np.arange(self.num_points)).ravel()

    def _judged(self, state: Board) -> Board:
        """Returns a position with its legal moves and its hash, and whether the game is over."""
        found = moves.generate(state.pieces, state.castling, state.en_passant)
        marks = state.castling | found.en_passant | rank(self._SIDE, 1).when(state.turn == 1)
        newest = once(fingerprint(*state.pieces, marks))
        is_over = ~union(found.targets).any()
        if self.draws:
            repeats = (state.hashes == newest).sum(dtype=jnp.int32)
            is_over |= (repeats >= 2) | (state.clock >= FIFTY_MOVES) | _cannot_mate(state.pieces)
        hashes = _pushed(jax.tree.map(lambda bits: bits[None], newest), state.hashes)
        return state.replace(**found._asdict(), hashes=hashes, over=once(is_over))

    def _planes(self, state: Board, squares: np.ndarray) -> Array:
        """Builds the planes, with these `squares` in the order of their points."""
        boards = moves.stacked(list(state.pieces))
        if state.earlier is not None:
            boards = jax.tree.map(lambda *words: jnp.concatenate(words), boards, state.earlier)
        seen = Pieces(*(take(boards, slice(n, None, len(state.pieces))) for n in range(6)))
        seen = select(jnp.arange(self.boards) % 2 == 0, seen, seen.turned())
        recent, everywhere = state.hashes[: self.boards], ~state.castling.when(False)
        is_repeat = ((recent[:, None] == state.hashes).sum(axis=1) > 1) & (recent != 0)
        kinds = [side & kind for side in seen[:2] for kind in seen.by_kind()]
        sets = moves.stacked([*kinds, everywhere.when(~is_repeat), everywhere.when(is_repeat)])
        corners = [Bitboard.point(self.shape, n) for n in (0, 56, 7, 63) if self._SIDE == 8]
        numbers = [state.turn, state.ply / type(self).max_moves]
        numbers += [
            *((state.castling & each).any() for each in corners),
            state.clock / FIFTY_MOVES,
        ]
        filled = moves.stacked([everywhere] * len(numbers))
        sets = once(
            jax.tree.map(lambda some, more: jnp.concatenate([some.ravel(), more]), sets, filled)
        )
        values = jnp.concatenate(
            [jnp.ones(14 * self.boards, jnp.float32), jnp.stack(jax.tree.map(jnp.float32, numbers))]
        )
        return jnp.where(planes.unpacked(sets, squares), values, 0).reshape(*self.shape, -1)


class Gardner(Chess):
    """Gardner's chess on 5x5, with 1,225 actions. There is no castling and no double step."""

    max_moves: Annotated[int, pydantic.Field(ge=1, le=100_000)] = 256

    move_planes = 49
    _SIDE = 5
    _START = "rnbqk/ppppp/5/PPPPP/RNBQK w - - 0 1"


@functools.cache
def _start(text: str, boards: int, width: str) -> Board:
    """Works out the start once, so that programs hold it as a constant and not as its rules."""
    game = Gardner(boards=boards) if text.count("/") == 4 else Chess(boards=boards)
    with jax.core.eval_context():
        return jax.device_get(programs.run(Chess._set_up, game, fen.read(text, game._SIDE)))


def _pushed(newest: Any, older: Any) -> Any:
    """Returns some words with the `newest` in front, and as many of the oldest dropped."""
    if older is None:
        return None
    return jax.tree.map(lambda new, old: jnp.concatenate([new, old[: -len(new)]]), newest, older)


def _cannot_mate(pieces: Pieces) -> Array:
    """Tells whether the kings have only one knight, or only bishops on squares of one colour."""
    dark = Bitboard.from_grid(np.indices(pieces.mover.shape).sum(axis=0) % 2 == 0)
    is_one_colour = ~((pieces.bishops & dark).any() & (pieces.bishops - dark).any())
    is_too_few = jnp.where(
        pieces.knights.any(), (pieces.knights | pieces.bishops).count() == 1, is_one_colour
    )
    return ~(pieces.pawns | pieces.rooks).any() & is_too_few
