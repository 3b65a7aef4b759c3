"""Chains without flood fills.

A flood fill finds a chain in as many passes as the longest chain of the whole batch needs. So each
stone carries its chain's label instead, one bitboard for each bit of it, and a chain is the stones
that agree with a point in all of those.
"""

import numpy as np

from jaxgames.core.bitboard import Bitboard, Shape, Words, concatenate, split
from jaxgames.core.words import where


def no_labels(nothing: Bitboard) -> Words:
    """Returns an empty board's labels, concatenated so that a 9x9 state fits in 128 bytes."""
    return concatenate([nothing] * len(_own_labels(nothing.shape)))


def labelled_like(labels: Words, stones: Bitboard, point: Bitboard) -> Bitboard:
    """Returns those of one colour's `stones` that are in the chain on a point."""
    for plane in _planes(labels, point.shape):
        all_if_set = where((plane & point).any(), ~np.uint64(0))
        stones -= plane ^ Bitboard((all_if_set,) * len(plane.words), plane.shape)
    return stones


def relabel(labels: Words, chain: Bitboard, stone: Bitboard) -> Words:
    """Gives a chain the label of one of its stones."""
    planes = zip(_planes(labels, chain.shape), _own_labels(chain.shape), strict=True)
    return concatenate([plane - chain | chain.when((own & stone).any()) for plane, own in planes])


def _planes(labels: Words, shape: Shape) -> list[Bitboard]:
    return split(labels, shape, len(_own_labels(shape)))


def _own_labels(shape: Shape) -> list[Bitboard]:
    """Returns each point's own label, bit by bit.

    Two stones of one colour side by side are one chain, so such pairs share a label and save a bit.
    """
    row, column = np.indices(shape)
    labels = row * ((shape[1] + 1) // 2) + column // 2
    bits = max(1, int(labels.max()).bit_length())
    return [Bitboard.from_grid(labels >> bit & 1) for bit in range(bits)]
