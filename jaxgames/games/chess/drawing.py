"""Draws a chess board from White's side, given FEN's letters by file and rank."""

import string

import numpy as np

_GLYPHS = dict(zip("kqrbnp", "♚♛♜♝♞♟", strict=True))
_SQUARE = 40  # pixels


def text(cells: np.ndarray, caption: str) -> str:
    """Draws the board between its labels, with the caption below."""
    ranks = [f"{n} {' '.join(row)}" for n, row in enumerate(cells.T, 1)]
    return "\n".join([f"  {' '.join(string.ascii_lowercase[: len(cells)])}", *ranks[::-1], caption])


def svg(cells: np.ndarray, caption: str) -> str:
    """Draws the same as a picture."""
    side, parts = len(cells), []

    def write(x: float, y: float, words: str, style: str = 'font-size="13"') -> None:
        parts.append(f'<text x="{x * _SQUARE:g}" y="{y * _SQUARE:g}" {style}>{words}</text>')

    for (file, rank), letter in np.ndenumerate(cells):
        x, y, fill = file + 0.5, side - 1 - rank, ("#b58863", "#f0d9b5")[(file + rank) % 2]
        size = f'width="{_SQUARE}" height="{_SQUARE}"'
        parts.append(f'<rect x="{x * _SQUARE:g}" y="{y * _SQUARE}" {size} fill="{fill}"/>')
        if letter != ".":
            ink = f'font-size="34" stroke="#000" fill="{"#fff" if letter.isupper() else "#000"}"'
            write(x + 0.5, y + 0.8, f"{_GLYPHS[letter.lower()]}&#xFE0E;", ink)  # and no emoji
    for n in range(side):
        write(n + 1, side + 0.4, string.ascii_lowercase[n])
        write(0.25, side - n - 0.4, str(n + 1))
    write(side / 2 + 0.5, side + 0.9, caption)
    width, height = (side + 0.5) * _SQUARE, (side + 1.1) * _SQUARE
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height:g}" '
        f'font-family="sans-serif" text-anchor="middle"><rect width="100%" height="100%" '
        f'fill="#fff"/>{"".join(parts)}</svg>'
    )
