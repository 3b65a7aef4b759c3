"""Chains and their liberties, for Go and NoGo.

Besides each chain's label, legality needs only one more set: the stones in atari.
"""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxgames.base.devices import is_cpu
from jaxgames.base.frozen import Frozen, Tree
from jaxgames.base.fusion import once
from jaxgames.core.bitboard import ORTHOGONAL, Bitboard, Shape, Words, union
from jaxgames.games.labels import labelled_like, no_labels, relabel
from jaxgames.games.placement.state import State


class Chains(Frozen):
    """What is kept from move to move about both sides' chains."""

    labels: Words
    atari: Bitboard  # stones whose chain has exactly one liberty


def find_chains(state: State) -> Chains:
    """Labels a position from nothing."""

    def label_next(carry: tuple[Bitboard, Chains]) -> tuple[Bitboard, Chains]:
        unlabelled, chains = carry
        stone = unlabelled.first()
        chain = stone.flood(_same_colour(state, stone))
        return unlabelled - chain, Chains(
            labels=relabel(chains.labels, chain, stone),
            atari=chains.atari | _if_in_atari(chain, state.empty),
        )

    nothing = state.mover.when(False)
    none_yet = Chains(labels=no_labels(nothing), atari=nothing)
    start = state.mover | state.opponent, none_yet
    return lax.while_loop(lambda carry: carry[0].any(), label_next, start)[1]


def chain_at(state: State, chains: Chains, point: Bitboard) -> Bitboard:
    """Returns the chain, of either colour or none, on a point."""
    return labelled_like(chains.labels, _same_colour(state, point), point)


def rescues(state: State, chains: Chains, threatened: Bitboard) -> Bitboard:
    """Returns the moves that answer an atari: on the liberty, or by taking a neighbour."""
    captives = (threatened.neighbours() & chains.atari).flood(state.opponent)
    return (threatened | captives).neighbours() & state.empty


def liberties(state: State, chains: Chains) -> Array:
    """Counts the liberties of each stone's chain, as int32[rows, columns] with 0 if empty."""
    return at_each_point(
        state.mover.shape,
        lambda point: (once(chain_at(state, chains, point)).neighbours() & state.empty).count(),
    )


def at_each_point(shape: Shape, measure: Callable[[Bitboard], Tree]) -> Tree:
    """Returns what `measure` says of each single point, as grids."""
    points = Bitboard.point(shape, np.arange(shape[0] * shape[1]))
    return jax.tree.map(lambda row: once(row).reshape(shape), jax.vmap(measure)(points))


def touched(state: State, chains: Chains, stone: Bitboard) -> list[Bitboard]:
    """Returns the chain, of either colour or none, on each of the four sides of a point."""
    return once([chain_at(state, chains, stone.shift(*step)) for step in ORTHOGONAL])


def captured_by(state: State, chains: Chains, stone: Bitboard) -> Bitboard:
    """Returns the opponent's stones that a move would capture."""
    return union(touched(state, chains, stone)) & state.opponent & chains.atari


def place(state: State, chains: Chains, stone: Bitboard, captured: Bitboard | None) -> Chains:
    """Returns the chains after the mover places `stone`, and any `captured` are removed."""
    sides = touched(state, chains, stone)
    joined = once(stone | union(sides) & state.mover)
    empty, opponent, atari = state.empty - stone, state.opponent, chains.atari - joined
    if captured is not None:
        empty, opponent, atari = empty | captured, opponent - captured, atari - captured
        atari = _relieve(state, chains, atari, captured.neighbours() & state.mover)
    changed = [joined, *(side & opponent for side in sides)]
    return Chains(
        labels=relabel(chains.labels, joined, stone),
        atari=once(atari | union(_if_in_atari(chain, empty) for chain in changed)),
    )


def without_liberties(state: State) -> Bitboard:
    """Returns stones whose chain has no liberty, which no legal position has."""
    beside_empty = state.empty.neighbours()
    return union(stones - beside_empty.flood(stones) for stones in (state.mover, state.opponent))


def _relieve(state: State, chains: Chains, atari: Bitboard, beside_capture: Bitboard) -> Bitboard:
    """Takes the chains that a capture gave a second liberty out of `atari`."""

    def relieve_next(atari: Bitboard) -> Bitboard:
        return atari - chain_at(state, chains, (atari & beside_capture).first())

    def one_by_one() -> Bitboard:
        return lax.while_loop(lambda atari: (atari & beside_capture).any(), relieve_next, atari)

    def all_at_once() -> Bitboard:
        """Tries all at once, for an accelerator, which has the width and is slow to loop."""
        points = Bitboard.point(atari.shape, np.arange(math.prod(atari.shape)))
        relieved = jax.vmap(lambda point: chain_at(state, chains, point & beside_capture))(points)
        return atari - jax.tree.map(jnp.bitwise_or.reduce, relieved)

    return one_by_one() if is_cpu() else all_at_once()


def _same_colour(state: State, point: Bitboard) -> Bitboard:
    return union(stones.when((stones & point).any()) for stones in (state.mover, state.opponent))


def _if_in_atari(chain: Bitboard, empty: Bitboard) -> Bitboard:
    return chain.when((chain.neighbours() & empty).count() == 1)
