"""One position drawn for a person: as text, and as SVG for notebooks."""

from typing import NamedTuple

import numpy as np

from jaxgames.games.cell import Cell
from jaxgames.games.placement.notation import Notation, action_names, axis_labels

BACKGROUNDS = {
    "chess": "#d9b98c",
    "gtp": "#dcb35c",
    "a1": "#5aa469",
    "columns": "#7fa7dd",
    "hex": "#dcb35c",
}

_CELL = 30  # pixels
_ROW = 3**0.5 / 2  # the distance between rows of hexagons
_CORNERS = np.exp(1j * np.radians(np.arange(-90, 270, 60))) / 3**0.5  # clockwise from the top


class Diagram(NamedTuple):
    """What there is to see of a position. Places are complex numbers, x + iy, with y downwards."""

    cells: np.ndarray  # str[rows, columns] of "X", "O" and "."
    notation: Notation
    last: int  # a point
    caption: str

    def text(self) -> str:
        """Draws the board between its labels, and the caption below."""
        rows, columns = self._axes()
        lines = [
            ["", *columns],
            *([row, *cells] for row, cells in zip(rows, self.cells, strict=True)),
        ]
        gap = len(columns[-1])
        return "\n".join(
            [
                " " * n * (self.notation == "hex")
                + f"{label:>2} "
                + " ".join(f"{c:>{gap}}" for c in rest)
                for n, (label, *rest) in enumerate(lines)
            ]
            + [self.caption]
        )

    def svg(self) -> str:
        """Draws stones on crossings, or discs in squares, holes or hexagons."""
        rows, columns = self.cells.shape
        end = self.place(rows - 1, columns - 1)
        board_width, below = (end.real + 3) * _CELL, 3.5 if self.caption else 2.6
        width, height = (
            max(board_width, 8 * len(self.caption)),
            round((end.imag + below) * _CELL, 1),
        )
        labels = [*self.labels(), (end.real / 2 + (end.imag + 1.2) * 1j, self.caption)]
        parts = [
            *(
                f'<path d="M{"L".join(_pixels(z, "{} {}") for z in line)}" fill="none" '
                f'stroke="{colour}" stroke-width="{thickness}" stroke-linejoin="round"/>'
                for line, colour, thickness in self.lines()
            ),
            *(_pixels(z + 1j / 6, '<text x="{}" y="{}">') + f"{text}</text>" for z, text in labels),
            *self._stones(),
        ]
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            'font-family="sans-serif" font-size="13" text-anchor="middle">'
            f'<rect width="{width}" height="{height}" rx="6" fill="{BACKGROUNDS[self.notation]}"/>'
            f'<g transform="translate({(width - board_width) / 2})">{"".join(parts)}</g></svg>'
        )

    def clickable(self) -> list[Cell]:
        """Returns each point as it lies in `svg`, if there is no caption."""
        holds, cells = {"X": "black", "O": "white", ".": ""}, []
        names = action_names(self.notation, self.cells.shape)
        for name, (at, stone) in zip(names, np.ndenumerate(self.cells), strict=False):
            centre, height = (self.place(*at) + 1.5 + 1.5j) * _CELL, self.place(1, 0).imag * _CELL
            cells.append(Cell(name, holds[stone], centre.real, centre.imag, _CELL, height))
        return cells

    def place(self, row: float, column: float) -> complex:
        """Returns the centre of a point."""
        return column + row * (0.5 + _ROW * 1j if self.notation == "hex" else 1j)

    def labels(self) -> list[tuple[complex, str]]:
        """Returns the labels of the rows and the columns, with their places."""
        rows, columns = self._axes()
        above = -1.15 if self.notation == "hex" else -1
        return [
            *((self.place(row, -1), label) for row, label in enumerate(rows) if label),
            *((self.place(above, column), label) for column, label in enumerate(columns)),
        ]

    def lines(self) -> list[tuple[np.ndarray, str, int]]:
        """Returns the empty board, as lines through some places, with their colours and widths."""
        rows, columns = self.cells.shape
        centres = np.array([[self.place(r, c) for c in range(columns)] for r in range(rows)])
        if self.notation == "columns":
            ring = 0.44 * np.exp(2j * np.pi * np.linspace(0, 1, 25))
            return [(centre + ring, "#234", 1) for centre in centres.flat]
        if self.notation == "hex":
            cells = [(centre + _CORNERS[[*range(6), 0]], "#222", 1) for centre in centres.flat]
            edges = [
                (centres[0], [5, 0, 1], "#111"),
                (centres[-1], [4, 3, 2], "#111"),
                (centres[:, 0], [5, 4], "#fff"),
                (centres[:, -1], [1, 2], "#fff"),
            ]
            return cells + [((z[:, None] + _CORNERS[at]).ravel(), ink, 4) for z, at, ink in edges]
        margin = 0.0 if self.notation == "gtp" else 0.5
        ys, xs = (np.arange(-margin, side + margin - 0.5) for side in (rows, columns))
        ends = [xs[[0, -1]] + 1j * y for y in ys] + [x + 1j * ys[[0, -1]] for x in xs]
        return [(line, "#222", 1) for line in ends]

    def _axes(self) -> tuple[list[str], list[str]]:
        rows, columns = self.cells.shape
        if self.notation == "columns":
            return [""] * rows, [str(column + 1) for column in range(columns)]
        return axis_labels(self.notation, self.cells.shape)

    def _stones(self) -> list[str]:
        circles, radius = [], (0.38 if self.notation == "hex" else 0.44) * _CELL
        for point in np.flatnonzero(self.cells != "."):
            row, column = divmod(int(point), self.cells.shape[1])
            circle = _pixels(self.place(row, column), '<circle cx="{}" cy="{}"')
            fill = "#111" if self.cells[row, column] == "X" else "#fff"
            circles.append(f'{circle} r="{radius:.1f}" fill="{fill}" stroke="#111"/>')
            if point == self.last:
                circles.append(f'{circle} r="4" fill="#d33"/>')
        return circles


def _pixels(place: complex, form: str) -> str:
    return form.format(*(round(float(x + 1.5) * _CELL, 1) for x in (place.real, place.imag)))
