"""Draws a chess board from White's side, given FEN's letters by file and rank."""

import string

import numpy as np

from jaxgames.games.cell import Cell

_GLYPHS = dict(zip("kqrbnp", "♚♛♜♝♞♟", strict=True))
_NAMES = dict(zip("kqrbnp", ("king", "queen", "rook", "bishop", "knight", "pawn"), strict=True))
_SQUARE = 40  # pixels


def text(cells: np.ndarray, caption: str) -> str:
    """Draws the board between its labels, with the caption below."""
    ranks = [f"{n} {' '.join(row)}" for n, row in enumerate(cells.T, 1)]
    return "\n".join([f"  {' '.join(string.ascii_lowercase[: len(cells)])}", *ranks[::-1], caption])


def cells(letters: np.ndarray, is_turned: bool) -> list[Cell]:
    """Returns each square as it lies in `svg`."""
    found, last = [], len(letters) - 1
    for (file, rank), letter in np.ndenumerate(letters):
        x, y = (last - file, rank) if is_turned else (file, last - rank)
        colour = "white" if letter.isupper() else "black"
        holds = "" if letter == "." else f"{colour} {_NAMES[letter.lower()]}"
        name = f"{string.ascii_lowercase[file]}{rank + 1}"
        found.append(Cell(name, holds, (x + 1) * _SQUARE, (y + 0.5) * _SQUARE, _SQUARE, _SQUARE))
    return found


def svg(cells: np.ndarray, caption: str, is_turned: bool = False) -> str:
    """Draws the same as a picture. If it `is_turned`, Black is at the bottom."""
    side, parts, order = len(cells), [], -1 if is_turned else 1

    def write(x: float, y: float, words: str, style: str = 'font-size="13"') -> None:
        parts.append(f'<text x="{x * _SQUARE:g}" y="{y * _SQUARE:g}" {style}>{words}</text>')

    for (file, rank), letter in np.ndenumerate(cells[::order, ::order]):
        x, y, fill = file + 0.5, side - 1 - rank, ("#b58863", "#f0d9b5")[(file + rank) % 2]
        size = f'width="{_SQUARE}" height="{_SQUARE}"'
        parts.append(f'<rect x="{x * _SQUARE:g}" y="{y * _SQUARE}" {size} fill="{fill}"/>')
        if letter != ".":
            ink = f'font-size="34" stroke="#000" fill="{"#fff" if letter.isupper() else "#000"}"'
            write(x + 0.5, y + 0.8, f"{_GLYPHS[letter.lower()]}&#xFE0E;", ink)  # and no emoji
    for n in range(side):
        write(n + 1, side + 0.4, string.ascii_lowercase[:side][::order][n])
        write(0.25, side - n - 0.4, str(side - n if is_turned else n + 1))
    write(side / 2 + 0.5, side + 0.9, caption)
    width, height = (side + 0.5) * _SQUARE, (side + (1.1 if caption else 0.6)) * _SQUARE
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height:g}" '
        f'font-family="sans-serif" text-anchor="middle"><rect width="100%" height="100%" '
        f'fill="#fff"/>{"".join(parts)}</svg>'
    )
